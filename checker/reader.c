#include "checker/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t damage(ProofCursor *cursor) {
    cursor->damaged = true;
    cursor->at = cursor->end;
    return 0;
}

uint64_t read_below(ProofCursor *cursor, uint64_t end) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 63 && cursor->at < cursor->end; shift += 7) {
        value |= (uint64_t)(*cursor->at & 0x7fU) << shift;
        if (*cursor->at++ < 0x80)
            return value < end ? value : damage(cursor);
    }
    return damage(cursor);
}

double read_double(ProofCursor *cursor) {
    uint64_t bits = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        bits |= (uint64_t)*cursor->at << 57U >> shift;
        if (*cursor->at++ < 0x80) {
            double value = 0;
            memcpy(&value, &bits, sizeof value);
            return isfinite(value) ? value : (double)damage(cursor);
        }
    }
    return (double)damage(cursor);
}

bool read_entry(ProofCursor *cursor, size_t name_count, ProofEntry *entry) {
    uint64_t word = read_below(cursor, UINT64_MAX);
    TRY(word != 0);
    uint64_t step = word / ENTRY_KINDS;
    uint64_t name = step % 2 ? entry->name - (step + 1) / 2 : entry->name + step / 2;
    *entry = (ProofEntry){(Name)name, (EntryKind)(word % ENTRY_KINDS), read_double(cursor), 0, 0};
    entry->second = entry->kind >= ENTRY_SLOPES ? read_double(cursor) : entry->number;
    entry->difference = entry->kind == ENTRY_TWIN ? (Name)read_below(cursor, name_count) : NO_NAME;
    if (name >= name_count || entry->kind < ENTRY_LOWER)
        damage(cursor);
    return !cursor->damaged;
}

// The next bytes, which their count comes before.
static ProofCursor read_run(ProofCursor *cursor) {
    uint64_t length = read_below(cursor, UINT64_MAX);
    length = length <= (uint64_t)(cursor->end - cursor->at) ? length : damage(cursor);
    cursor->at += length;
    return (ProofCursor){cursor->at - length, cursor->at, false};
}

static IndexList read_indices(ProofCursor *cursor, Arena *arena) {
    size_t count = read_below(cursor, (uint64_t)(cursor->end - cursor->at) + 1);
    size_t *values = NEW(arena, size_t, count);
    for (size_t k = 0; values && k < count; k++)
        values[k] = read_below(cursor, UINT32_MAX);
    return (IndexList){values, count};
}

static void read_relation(ProofCursor *cursor, Arena *arena, PairRelation *relation) {
    relation->kind = (RelationKind)read_below(cursor, ASK_KIND_COUNT);
    relation->by_class =
        read_below(cursor, relation_compares(relation) || relation->kind == ASK_FAIRNESS ? 2 : 1);
    relation->norm = (unsigned)read_below(cursor, 3);
    relation->inputs = read_indices(cursor, arena);
    relation->falling = read_indices(cursor, arena);
    relation->outputs = read_indices(cursor, arena);
}

static bool read_claim(ProofFile *file, Error *error) {
    size_t head = sizeof PROOF_MAGIC - 1;
    size_t tail = sizeof PROOF_END - 1;
    if (file->size < head || memcmp(file->bytes, PROOF_MAGIC, head) != 0)
        return FAIL(error, "this is not a proof as milpc writes it");
    ProofCursor *cursor = &file->body;
    *cursor = (ProofCursor){file->bytes + head, file->bytes + file->size, false};
    uint64_t version = read_below(cursor, UINT64_MAX);
    if (!cursor->damaged && (version < FIRST_PROOF_VERSION || version > PROOF_VERSION))
        return FAIL(error, "the proof has format %" PRIu64 ", and this milpc reads up to format %d",
                    version, PROOF_VERSION);
    if ((size_t)(cursor->end - cursor->at) < tail ||
        memcmp(cursor->end - tail, PROOF_END, tail) != 0)
        return FAIL(error, "the proof is cut short, or has more after its end");
    cursor->end -= tail;

    Claim *claim = &file->claim;
    claim->covers_execution = read_below(cursor, 2);
    claim->kind = (ClaimKind)read_below(cursor, CLAIM_KIND_COUNT);
    claim->bound = read_double(cursor);
    ProofCursor text = read_run(cursor);
    if (version > FIRST_PROOF_VERSION)
        claim->restatement = (Restatement)read_below(
            cursor,
            claim->kind == CLAIM_UNSAT || claim->kind == CLAIM_RELATION ? RESTATEMENT_COUNT : 1);
    if (claim->kind == CLAIM_RELATION)
        read_relation(cursor, &file->arena, &claim->relation);
    size_t length = (size_t)(text.end - text.at);
    bool optimizes = claim->kind == CLAIM_MINIMUM || claim->kind == CLAIM_MAXIMUM;
    if (cursor->damaged || length > LONGEST_OBJECTIVE || memchr(text.at, 0, length) ||
        (claim_is_of_reals(claim) && claim->covers_execution) || (!optimizes && claim->bound < 0))
        return FAIL(error, "the proof's claim is damaged");
    claim->objective = arena_format(&file->arena, "%.*s", (int)length, (const char *)text.at);
    return arena_ok(&file->arena, error);
}

bool proof_open_bytes(ProofFile *file, const uint8_t *bytes, size_t size, Error *error) {
    *file = (ProofFile){.bytes = bytes, .size = size};
    return read_claim(file, error);
}

static bool map(ProofFile *file, int descriptor, Error *error) {
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status))
        return FAIL(error, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return FAIL(error, "a proof must be a regular file");
    if ((uint64_t)status.st_size > LARGEST_PROOF)
        return FAIL(error, "larger than the limit of %" PRIu64 " GiB", LARGEST_PROOF >> 30U);
    file->size = (size_t)status.st_size;
    file->bytes = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    file->mapped = file->bytes != MAP_FAILED;
    return file->mapped || FAIL(error, "%s", file->size ? strerror(errno) : "the file is empty");
}

bool proof_open(ProofFile *file, const char *path, Error *error) {
    *file = (ProofFile){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool ok = map(file, descriptor, error) && read_claim(file, error);
    if (descriptor >= 0)
        close(descriptor);
    return ok;
}

static int compare_records(const void *first, const void *second) {
    ProofScope a = ((const ProofRecord *)first)->scope;
    ProofScope b = ((const ProofRecord *)second)->scope;
    return (a > b) - (a < b);
}

// Counts them, and notes them too once there is room.
static bool scan_records(ProofFile *file, Error *error) {
    ProofScope last = 0;
    file->record_count = 0;
    for (ProofCursor cursor = file->body; cursor.at < cursor.end; file->record_count++) {
        size_t offset = (size_t)(cursor.at - file->bytes);
        ProofRecord record = {read_below(&cursor, UINT64_MAX), NULL};
        record.start = cursor.at;
        read_below(&cursor, UINT64_MAX);
        read_run(&cursor);
        if (cursor.damaged || record.scope == 0 || record.scope == last)
            return FAIL(error, "the record at byte %zu is damaged", offset);
        if (file->records)
            file->records[file->record_count] = record;
        last = record.scope;
    }
    return true;
}

bool proof_list_records(ProofFile *file, Error *error) {
    TRY(scan_records(file, error));
    file->records = calloc(file->record_count + 1, sizeof *file->records);
    TRY(file->records ? scan_records(file, error) : FAIL_MEMORY(error));
    qsort(file->records, file->record_count, sizeof *file->records, compare_records);
    for (size_t r = 1; r < file->record_count; r++)
        if (file->records[r].scope == file->records[r - 1].scope)
            return FAIL(error, "scope %" PRIu64 " has two records", file->records[r].scope);
    return true;
}

size_t proof_find(const ProofFile *file, ProofScope scope) {
    const ProofRecord *found = bsearch(&(ProofRecord){scope, NULL}, file->records,
                                       file->record_count, sizeof *found, compare_records);
    return found ? (size_t)(found - file->records) : file->record_count;
}

ProofCursor proof_steps(const ProofFile *file, size_t record, ProofScope *next) {
    ProofCursor cursor = {file->records[record].start, file->body.end, false};
    *next = read_below(&cursor, UINT64_MAX);
    return read_run(&cursor);
}

void proof_close(ProofFile *file) {
    if (file->mapped)
        munmap((void *)file->bytes, file->size);
    free(file->records);
    arena_free(&file->arena);
}
