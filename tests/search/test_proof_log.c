#include "checker/reader.h"

#include "helpers/suite.h"
#include "passes/proof/trace.h"

#include <stdlib.h>

enum { THREADS = 2, RECORDS_EACH = 2000, LONGEST_RECORD = 50 };

typedef struct {
    Prover *prover;
    ProofScope number;
} Writer;

// A record repeats the number of its scope. The threads meet nowhere but in the log.
static void *write_records(void *context) {
    const Writer *writer = context;
    Trace trace = {.prover = writer->prover};
    for (ProofScope k = 0; k < RECORDS_EACH; k++) {
        ProofScope scope = 1 + k * THREADS + writer->number;
        trace_enter(&trace, scope);
        for (size_t repeat = 0; repeat < scope % LONGEST_RECORD; repeat++)
            trace_integer(&trace, scope);
        trace_leave_for(&trace, 0);
    }
    trace_free(&trace);
    return NULL;
}

START_TEST(keeps_the_records_of_all_threads_whole) {
    Error error = {""};
    char *bytes = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&bytes, &size);
    ProofLog log;
    proof_begin(&log, stream, &(Claim){CLAIM_UNSAT, .objective = ""}, 1);
    // Not by a job's pool, whose threads skip work that is over before they wake.
    Prover prover = {.log = &log};
    Writer writers[THREADS] = {{&prover, 0}, {&prover, 1}};
    pthread_t other;
    ck_assert_int_eq(pthread_create(&other, NULL, write_records, &writers[1]), 0);
    write_records(&writers[0]);
    ck_assert_int_eq(pthread_join(other, NULL), 0);
    ASSERT_OK(proof_end(&log, &error), error);
    ck_assert_int_eq(fclose(stream), 0);

    ProofFile file;
    ASSERT_OK(proof_open_bytes(&file, (const uint8_t *)bytes, size, &error) &&
                  proof_list_records(&file, &error),
              error);
    ck_assert_uint_eq(file.record_count, (size_t)THREADS * RECORDS_EACH);
    for (size_t record = 0; record < file.record_count; record++) {
        ProofScope scope = record + 1;
        ProofScope next = 0;
        ProofCursor steps = proof_steps(&file, record, &next);
        size_t repeats = 0;
        while (steps.at < steps.end && read_below(&steps, UINT64_MAX) == scope)
            repeats++;
        ck_assert_uint_eq(repeats, scope % LONGEST_RECORD);
    }
    proof_close(&file);
    free(bytes);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, keeps_the_records_of_all_threads_whole);
}
