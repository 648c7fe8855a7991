// Reading whole files, and writing files that appear whole or not at all.
#ifndef MILPC_SUPPORT_FILE_H
#define MILPC_SUPPORT_FILE_H

#include "support/error.h"

#include <stdint.h>
#include <stdio.h>

typedef struct {
    char *data; // from malloc, with a NUL after the last byte
    size_t size;
} Bytes;

// Reads a plain, gzip or xz file of at most `limit` bytes once unpacked. Messages name the file.
bool file_read(const char *path, size_t limit, Bytes *bytes, Error *error);

// How much of `path` goes before `name`, for a file beside it. None, if the name is absolute.
int file_folder_length(const char *path, const char *name);
bool file_is_regular(const char *path);
// Whether both lead to one regular file, or would once it is created.
bool file_is_same(const char *path, const char *other);
// Holds the file until the stream is closed. False only if another stream, in any thread or
// process, holds it.
bool file_lock(FILE *stream);

// Continues a CRC-32 over the bytes of a regular file, if it can be read.
uint32_t file_checksum(uint32_t so_far, const char *path);
// Calls `fill` on a temporary file, which replaces `path` only if all went well.
bool file_write(const char *path, bool (*fill)(FILE *stream, const void *content, Error *error),
                const void *content, Error *error);

#endif
