#include "passes/proof/trace.h"

#include "support/tuning.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_FIELD = 10 };

static size_t put_integer(uint8_t *bytes, uint64_t value) {
    size_t size = 0;
    for (; value >= 0x80; value >>= 7U)
        bytes[size++] = (uint8_t)(value | 0x80U);
    bytes[size] = (uint8_t)value;
    return size + 1;
}

// Its bits from the top, without the zeros at the end.
static size_t put_number(uint8_t *bytes, double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    size_t size = 0;
    for (; bits << 7U; bits <<= 7U)
        bytes[size++] = (uint8_t)(bits >> 57U | 0x80U);
    bytes[size] = (uint8_t)(bits >> 57U);
    return size + 1;
}

// `file_write` finds the stream's errors.
static void write_record(ProofLog *log, ProofScope scope, ProofScope next, const uint8_t *steps,
                         size_t size) {
    uint8_t head[3 * LONGEST_FIELD];
    size_t length = put_integer(head, scope);
    length += put_integer(head + length, next);
    length += put_integer(head + length, size);
    pthread_mutex_lock(&log->lock);
    (void)fwrite_unlocked(head, 1, length, log->stream);
    if (size)
        (void)fwrite_unlocked(steps, 1, size, log->stream);
    pthread_mutex_unlock(&log->lock);
}

static void write_integer(FILE *stream, uint64_t value) {
    uint8_t bytes[LONGEST_FIELD];
    (void)fwrite(bytes, 1, put_integer(bytes, value), stream);
}

static void write_relation(FILE *stream, const PairRelation *relation) {
    write_integer(stream, relation->kind);
    write_integer(stream, relation->by_class);
    write_integer(stream, relation->norm);
    const IndexList lists[] = {relation->inputs, relation->falling, relation->outputs};
    for (const IndexList *list = lists; list < lists + sizeof lists / sizeof *lists; list++) {
        write_integer(stream, list->count);
        for (size_t k = 0; k < list->count; k++)
            write_integer(stream, list->values[k]);
    }
}

void proof_begin(ProofLog *log, FILE *stream, const Claim *claim, size_t roots) {
    *log = (ProofLog){stream, PTHREAD_MUTEX_INITIALIZER, .scopes = roots};

    uint8_t head[3 + 2 * LONGEST_FIELD] = {PROOF_VERSION, claim->covers_execution, claim->kind};
    size_t length = 3 + put_number(head + 3, claim->bound);
    length += put_integer(head + length, strlen(claim->objective));
    (void)fputs(PROOF_MAGIC, stream);
    (void)fwrite(head, 1, length, stream);
    (void)fputs(claim->objective, stream);
    write_integer(stream, claim->restatement);
    if (claim->kind == CLAIM_RELATION)
        write_relation(stream, &claim->relation);
}

void prover_open(Prover *prover, ProofLog *log, const Statement *statement, bool spells_trees) {
    *prover = (Prover){log, statement, .root.prover = prover};
    prover->chain = proof_new_scope(prover);
    trace_integer(&prover->root, spells_trees);
}

void prover_add_root(Prover *prover, size_t index, ProofScope start) {
    write_record(prover->log, index + 1, start, prover->root.bytes, prover->root.size);
}

Name prover_define(Prover *prover) {
    trace_end_list(&prover->root);
    return (Name)prover->statement->name_count + prover->defined++;
}

bool proof_end(ProofLog *log, Error *error) {
    (void)fwrite(PROOF_END, 1, sizeof PROOF_END - 1, log->stream);
    if (ftello(log->stream) > (off_t)LARGEST_PROOF)
        return FAIL(error, "the proof passes the limit of %d GiB", (int)(LARGEST_PROOF >> 30U));
    return !log->exhausted || FAIL_MEMORY(error);
}

void trace_enter(Trace *trace, ProofScope scope) {
    trace->scope = scope;
    trace->size = 0;
}

void trace_leave_for(Trace *trace, ProofScope next) {
    write_record(trace->prover->log, trace->scope, next, trace->bytes, trace->size);
    trace_enter(trace, next);
}

ProofScope trace_leave(Trace *trace) {
    if (trace->size)
        trace_leave_for(trace, proof_new_scope(trace->prover));
    return trace->scope;
}

void trace_add_to_chain(Trace *trace) {
    if (!trace->size)
        return;
    ProofScope next = proof_new_scope(trace->prover);
    trace->scope = atomic_exchange(&trace->prover->chain, next);
    trace_leave_for(trace, next);
}

static bool make_room(Trace *trace, size_t more) {
    if (trace->size + more <= trace->capacity)
        return true;
    size_t capacity = 2 * (trace->size + more) + BUFSIZ;
    uint8_t *bytes = realloc(trace->bytes, capacity);
    if (!bytes) {
        trace->prover->log->exhausted = true;
        return false;
    }
    trace->bytes = bytes;
    trace->capacity = capacity;
    return true;
}

void trace_take_over(Trace *trace, Trace *other) {
    if (other->size && make_room(trace, other->size)) {
        memcpy(trace->bytes + trace->size, other->bytes, other->size);
        trace->size += other->size;
    }
    other->size = 0;
}

void trace_free(Trace *trace) {
    free(trace->bytes);
    *trace = (Trace){0};
}

void trace_integer(Trace *trace, uint64_t value) {
    if (make_room(trace, LONGEST_FIELD))
        trace->size += put_integer(trace->bytes + trace->size, value);
}

// What is not finite comes from a pass that proves nothing, and must not damage the file.
void trace_number(Trace *trace, double value) {
    if (make_room(trace, LONGEST_FIELD))
        trace->size += put_number(trace->bytes + trace->size, isfinite(value) ? value + 0.0 : 0);
}

void trace_entry(Trace *trace, Name name, EntryKind kind, double number) {
    if (name == NO_NAME)
        return;
    uint64_t step = name >= trace->last ? 2 * (uint64_t)(name - trace->last)
                                        : 2 * (uint64_t)(trace->last - name) - 1;
    trace->last = name;
    trace_integer(trace, step * ENTRY_KINDS + kind);
    trace_number(trace, number);
}

void trace_slopes(Trace *trace, Name name, double below, double above) {
    trace_entry(trace, name, below == above ? ENTRY_SLOPE : ENTRY_SLOPES, below);
    if (below != above)
        trace_number(trace, above);
}

void trace_end_list(Trace *trace) {
    trace->last = 0;
    trace_integer(trace, 0);
}

void trace_enclose(Trace *trace, Name operand) {
    trace_integer(trace, STEP_ENCLOSE);
    trace_integer(trace, operand == NO_NAME ? 0 : operand);
}

void trace_begin_sum(Trace *trace) {
    trace_integer(trace, STEP_SUMS);
    trace_integer(trace, 1);
}

void trace_limit(Trace *trace, Name name, Limit limit) {
    trace_integer(trace, name);
    trace_integer(trace, 2 * (uint64_t)limit.is_upper + limit.strict);
    trace_number(trace, limit.at);
}

void trace_branch(Trace *trace, Name name, Limit limit, ProofScope scope) {
    trace_integer(trace, STEP_BRANCH);
    trace_limit(trace, name, limit);
    trace_integer(trace, scope);
}

// A riser lies at a multiple of a half, which is one of the two doubles beside it.
void trace_split(Trace *trace, Name name, Cut cut, ProofScope sides[2]) {
    if (!trace->prover)
        return;
    bool at_above =
        cut.above == nextafter(cut.below, INFINITY) && 2 * cut.above == floor(2 * cut.above);
    sides[0] = proof_new_scope(trace->prover);
    trace_branch(trace, name, (Limit){at_above ? cut.above : cut.below, true, at_above}, sides[0]);
    sides[1] = trace_leave(trace);
}

void trace_cases(Trace *trace, const size_t *cases, size_t count, ProofScope scope) {
    trace_integer(trace, STEP_CASES);
    trace_integer(trace, count);
    for (size_t k = 0; k < count; k++)
        trace_integer(trace, cases[k] - (k ? cases[k - 1] + 1 : 0));
    trace_integer(trace, scope);
}

void prover_refute_cases(Prover *prover, const size_t *cases, size_t count, ProofScope scope) {
    Trace trace = {prover, .scope = proof_new_scope(prover)};
    ProofScope inner = trace.scope;
    trace_enclose(&trace, NO_NAME);
    trace_leave_for(&trace, scope);
    trace_cases(&trace, cases, count, inner);
    trace_add_to_chain(&trace);
    trace_free(&trace);
}

static double coarsen_lower(double lower, double grid) {
    double coarse = floor(lower / grid - 0.5) * grid;
    return !(coarse < lower) ? lower : lower < 0 || coarse > 0 ? coarse : lower / 2;
}

Range range_coarsen(Range range) {
    double width = range.upper - range.lower;
    if (!(width > UNDERFLOW_SLACK && width < INFINITY))
        return range;
    double grid = COARSE_SHARE * power_of_two_below(width);
    return (Range){coarsen_lower(range.lower, grid), -coarsen_lower(-range.upper, grid)};
}
