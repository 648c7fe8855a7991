#include "support/arena.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { VECTOR_ALIGNMENT = 64, SCALAR_ALIGNMENT = 16 };

// Under AddressSanitizer every allocation gets a chunk of its own, so that overruns show.
#ifdef __SANITIZE_ADDRESS__
enum { CHUNK_BYTES = 0 };
#else
enum { CHUNK_BYTES = 64 << 10 };
#endif

struct ArenaChunk {
    ArenaChunk *next;
    char *free, *end;
};

static void *take(ArenaChunk *chunk, size_t bytes) {
    size_t alignment = bytes >= VECTOR_ALIGNMENT ? VECTOR_ALIGNMENT : SCALAR_ALIGNMENT;
    size_t padding = -(uintptr_t)chunk->free & (alignment - 1);
    if (padding + bytes > (size_t)(chunk->end - chunk->free))
        return NULL;
    char *start = chunk->free + padding;
    chunk->free = start + bytes;
    return start;
}

static void *take_from_new_chunk(Arena *arena, size_t bytes) {
    bool large = bytes > CHUNK_BYTES / 4;
    size_t total = sizeof(ArenaChunk) + VECTOR_ALIGNMENT + (large ? bytes : CHUNK_BYTES);
    ArenaChunk *chunk = calloc(1, total);
    if (!chunk)
        return NULL;
    chunk->free = (char *)(chunk + 1);
    chunk->end = (char *)chunk + total;
    // A large allocation goes behind the first chunk, which keeps serving small ones.
    ArenaChunk **link = large && arena->chunks ? &arena->chunks->next : &arena->chunks;
    chunk->next = *link;
    *link = chunk;
    return take(chunk, bytes);
}

void *arena_allocate(Arena *arena, size_t count, size_t size) {
    size_t bytes = 0;
    void *items = NULL;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 4) {
        items = arena->chunks ? take(arena->chunks, bytes) : NULL;
        items = items ? items : take_from_new_chunk(arena, bytes);
    }
    arena->exhausted |= !items;
    return items;
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) {
    void *copy = arena_allocate(arena, count, size);
    return copy && count ? memcpy(copy, items, count * size) : copy;
}

char *arena_format(Arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        arena->exhausted = true;
        return NULL;
    }
    char *copy = COPY(arena, char, text, (size_t)length + 1);
    free(text);
    return copy;
}

void *arena_grow(Arena *arena, void *items, size_t *capacity, size_t needed, size_t size) {
    if (items && needed <= *capacity)
        return items;
    size_t larger = needed > 2 * *capacity ? needed : 2 * *capacity;
    void *grown = arena_allocate(arena, larger, size);
    if (!grown)
        return NULL;
    if (items)
        memcpy(grown, items, *capacity * size);
    *capacity = larger;
    return grown;
}

bool arena_ok(const Arena *arena, Error *error) {
    return !arena->exhausted || FAIL_MEMORY(error);
}

void arena_take_over(Arena *arena, Arena *other) {
    ArenaChunk **last = &arena->chunks;
    while (*last)
        last = &(*last)->next;
    *last = other->chunks;
    arena->exhausted |= other->exhausted;
    *other = (Arena){0};
}

void arena_free(Arena *arena) {
    while (arena->chunks) {
        ArenaChunk *next = arena->chunks->next;
        free(arena->chunks);
        arena->chunks = next;
    }
    arena->exhausted = false;
}
