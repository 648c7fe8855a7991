#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { FIRST_READ = 1 << 16, LARGEST_READ = 1 << 30, MAX_LINKS = 40 };

static bool fail_too_large(size_t limit, Error *error) {
    return FAIL(error, "larger than the limit of %zu MiB", limit >> 20U);
}

static bool read_stream(gzFile stream, size_t expected, size_t limit, Bytes *bytes, Error *error) {
    for (size_t step = expected + FIRST_READ;; step = bytes->size) {
        step = step < LARGEST_READ ? step : LARGEST_READ;
        step = step <= limit - bytes->size ? step : limit - bytes->size + 1;
        char *grown = realloc(bytes->data, bytes->size + step + 1);
        if (!grown)
            return FAIL_MEMORY(error);
        bytes->data = grown;
        int count = gzread(stream, grown + bytes->size, (unsigned)step);
        int status = Z_OK;
        gzerror(stream, &status);
        if (count < 0 || status != Z_OK)
            return FAIL(error, "%s", status == Z_ERRNO ? strerror(errno) : "damaged gzip data");
        bytes->size += (size_t)count;
        grown[bytes->size] = '\0';
        if (bytes->size > limit)
            return fail_too_large(limit, error);
        if ((size_t)count < step)
            return true;
    }
}

static bool decode_xz(lzma_stream *stream, size_t limit, Bytes *bytes, Error *error) {
    lzma_ret status = lzma_stream_decoder(stream, LARGEST_READ, LZMA_CONCATENATED);
    while (status == LZMA_OK && bytes->size <= limit) {
        size_t step = bytes->size + FIRST_READ;
        step = step <= limit - bytes->size ? step : limit - bytes->size + 1;
        char *grown = realloc(bytes->data, bytes->size + step + 1);
        if (!grown)
            return FAIL_MEMORY(error);
        bytes->data = grown;
        stream->next_out = (uint8_t *)grown + bytes->size;
        stream->avail_out = step;
        status = lzma_code(stream, LZMA_FINISH);
        bytes->size = stream->total_out;
        grown[bytes->size] = '\0';
    }
    if (bytes->size > limit)
        return fail_too_large(limit, error);
    if (status == LZMA_MEM_ERROR || status == LZMA_MEMLIMIT_ERROR)
        return FAIL_MEMORY(error);
    return status == LZMA_STREAM_END || FAIL(error, "damaged xz data");
}

// Leaves anything else as it is, as zlib does.
static bool unpack_xz(size_t limit, Bytes *bytes, Error *error) {
    static const char MAGIC[] = "\3757zXZ";
    if (bytes->size < sizeof MAGIC || memcmp(bytes->data, MAGIC, sizeof MAGIC) != 0)
        return true;
    Bytes packed = *bytes;
    *bytes = (Bytes){0};
    lzma_stream stream = {.next_in = (uint8_t *)packed.data, .avail_in = packed.size};
    bool ok = decode_xz(&stream, limit, bytes, error);
    lzma_end(&stream);
    free(packed.data);
    return ok;
}

bool file_read(const char *path, size_t limit, Bytes *bytes, Error *error) {
    *bytes = (Bytes){0};
    struct stat status;
    gzFile stream = stat(path, &status) ? NULL : gzopen(path, "rbe");
    if (!stream)
        return FAIL(error, "%s: %s", path, strerror(errno));
    size_t size = (size_t)status.st_size;
    bool ok = size <= limit ? read_stream(stream, size, limit, bytes, error)
                            : fail_too_large(limit, error);
    gzclose(stream);
    ok = ok && unpack_xz(limit, bytes, error);
    if (!ok) {
        error_prefix(error, "%s: ", path);
        free(bytes->data);
        *bytes = (Bytes){0};
    }
    return ok;
}

int file_folder_length(const char *path, const char *name) {
    const char *slash = strrchr(path, '/');
    return slash && *name != '/' ? (int)(slash + 1 - path) : 0;
}

bool file_is_regular(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

// Where a write to `path` lands. Unlike `realpath`, it also follows links to a missing file.
static bool find_target(const char *path, char target[PATH_MAX]) {
    if (realpath(path, target))
        return true;
    char copy[PATH_MAX];
    char folder[PATH_MAX];
    char name[PATH_MAX];
    TRY(snprintf(target, PATH_MAX, "%s", path) < PATH_MAX);
    for (int links = 0; links < MAX_LINKS; links++) {
        memcpy(copy, target, strlen(target) + 1);
        TRY(realpath(dirname(copy), folder));
        ssize_t length = readlink(target, name, sizeof name - 1);
        const char *slash = strrchr(target, '/');
        if (length < 0)
            (void)snprintf(name, sizeof name, "%s", slash ? slash + 1 : target);
        else
            name[length] = '\0';
        TRY(*name && (*name == '/' ? snprintf(target, PATH_MAX, "%s", name)
                                   : snprintf(target, PATH_MAX, "%s/%s", folder, name)) < PATH_MAX);
        if (length < 0)
            return true;
    }
    return false;
}

bool file_is_same(const char *path, const char *other) {
    struct stat a;
    struct stat b;
    if (stat(path, &a) == 0)
        return S_ISREG(a.st_mode) && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
               a.st_ino == b.st_ino;
    char first[PATH_MAX];
    char second[PATH_MAX];
    return find_target(path, first) && find_target(other, second) && strcmp(first, second) == 0;
}

bool file_lock(FILE *stream) {
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(fileno(stream), F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

uint32_t file_checksum(uint32_t so_far, const char *path) {
    FILE *stream = file_is_regular(path) ? fopen(path, "rbe") : NULL;
    if (!stream)
        return so_far;
    unsigned char piece[FIRST_READ];
    for (size_t size; (size = fread(piece, 1, sizeof piece, stream)) > 0;)
        so_far = (uint32_t)crc32_z(so_far, piece, size);
    (void)fclose(stream);
    return so_far;
}

bool file_write(const char *path, bool (*fill)(FILE *stream, const void *content, Error *error),
                const void *content, Error *error) {
    // A link keeps pointing at its file, and a device or pipe is written in place.
    char resolved[PATH_MAX];
    struct stat old;
    bool exists = stat(path, &old) == 0;
    bool in_place = exists && !S_ISREG(old.st_mode);
    const char *target = !in_place && find_target(path, resolved) ? resolved : path;
    char temporary[PATH_MAX + 32];
    (void)snprintf(temporary, sizeof temporary, "%s.%d.part", target, (int)gettid());

    FILE *stream = in_place ? fopen(target, "we") : fopen(temporary, "wxe");
    if (!stream)
        return FAIL(error, "%s: %s", path, strerror(errno));
    if (exists && !in_place)
        (void)fchmod(fileno(stream), old.st_mode & ACCESSPERMS);
    bool filled = fill(stream, content, error);
    bool written = !ferror(stream);
    written &= fclose(stream) == 0;
    if (filled && written && (in_place || rename(temporary, target) == 0))
        return true;
    if (filled)
        error_set(error, "%s: %s", path, strerror(errno));
    if (!in_place)
        (void)unlink(temporary);
    return false;
}
