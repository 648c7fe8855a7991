// Memory that is freed all at once. A zeroed Arena is empty and ready; one thread uses it.
#ifndef MILPC_SUPPORT_ARENA_H
#define MILPC_SUPPORT_ARENA_H

#include "support/error.h"

#include <stddef.h>

typedef struct ArenaChunk ArenaChunk;

typedef struct {
    ArenaChunk *chunks;
    bool exhausted; // stays set, so that one `arena_ok` covers a run of allocations
} Arena;

// Zeroed, and aligned for any vector if it can hold one. NULL on failure, never for a zero count.
void *arena_allocate(Arena *arena, size_t count, size_t size);
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size);
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
// Returns `items`, or a copy with room for `needed` of them. NULL on failure.
void *arena_grow(Arena *arena, void *items, size_t *capacity, size_t needed, size_t size);
bool arena_ok(const Arena *arena, Error *error);
// Makes all that `other` holds part of the arena, and leaves it empty.
void arena_take_over(Arena *arena, Arena *other);
void arena_free(Arena *arena);

#define NEW(arena, Type, count) ((Type *)arena_allocate(arena, count, sizeof(Type)))
#define COPY(arena, Type, items, count) ((Type *)arena_copy(arena, items, count, sizeof(Type)))
// Whether the array now has room for `needed`. It is NULL if not.
#define GROW(arena, array, capacity, needed)                                                       \
    (((array) = arena_grow(arena, array, &(capacity), needed, sizeof *(array))) != NULL)

#endif
