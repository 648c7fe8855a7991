// The UAI competition's formats for a random field and for evidence on it.
#ifndef MILPC_MRF_UAI_H
#define MILPC_MRF_UAI_H

#include "mrf/field.h"

// Whether the name ends in .uai or .LG, in any case, perhaps followed by .gz or .xz.
bool uai_is_field_path(const char *path);

// Entries are logarithms if the name ends in .LG. The caller frees `field` even on failure.
bool uai_read(const char *path, Field *field, Error *error);
bool uai_read_evidence(const char *path, Field *field, Error *error);

// The same from memory. `data` has a NUL after its `size` bytes.
bool uai_parse(const char *data, size_t size, bool logarithms, Field *field, Error *error);
bool uai_parse_evidence(const char *data, size_t size, Field *field, Error *error);

#endif
