// The bytes of a proof: its claim, its records, and the integers and numbers in them.
#ifndef MILPC_CHECKER_READER_H
#define MILPC_CHECKER_READER_H

#include "checker/format.h"
#include "support/arena.h"

// Once it is `damaged`, it is at its end and gives zeros.
typedef struct {
    const uint8_t *at, *end;
    bool damaged;
} ProofCursor;

typedef struct {
    ProofScope scope;
    const uint8_t *start; // of what follows that number
} ProofRecord;

typedef struct {
    Arena arena;
    const uint8_t *bytes;
    size_t size;
    bool mapped;

    Claim claim;
    ProofCursor body;
    ProofRecord *records; // by their scopes; from malloc
    size_t record_count;
} ProofFile;

// Both read the claim. Close the file, even after a failure.
bool proof_open(ProofFile *file, const char *path, Error *error);
bool proof_open_bytes(ProofFile *file, const uint8_t *bytes, size_t size, Error *error);
bool proof_list_records(ProofFile *file, Error *error);
void proof_close(ProofFile *file);

// Its place among the records, or `record_count` if the scope has none.
size_t proof_find(const ProofFile *file, ProofScope scope);
// A record's steps, and the scope in which they go on.
ProofCursor proof_steps(const ProofFile *file, size_t record, ProofScope *next);

// Anything from `end` on is damage.
uint64_t read_below(ProofCursor *cursor, uint64_t end);
// Always finite.
double read_double(ProofCursor *cursor);

typedef struct {
    Name name;
    EntryKind kind;
    double number, second;
    Name difference; // of a twin
} ProofEntry;

// Start a list with a zeroed entry, since each name is counted from the one before. Returns false
// at the end of the list.
bool read_entry(ProofCursor *cursor, size_t name_count, ProofEntry *entry);

#endif
