// Every cost of a field, as text.
#ifndef MILPC_MRF_DUMP_H
#define MILPC_MRF_DUMP_H

#include "mrf/field.h"

#include <stdio.h>

void dump_field(const Field *field, FILE *stream);

#endif
