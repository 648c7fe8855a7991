// The input is a proof, which is held against a property that has a counterexample. Any stored
// proof of tests/checker/stored makes a seed; run it in that folder.
#include "checker/check.h"
#include "frontend/onnx/import.h"
#include "frontend/region.h"

#include <stdlib.h>

static const char *const MODELS[] = {"pieces.onnx", "pool.onnx",  "smooth.onnx",
                                     "jumps.onnx",  "trees.onnx", "spelled_trees.onnx"};
enum { MODEL_COUNT = sizeof MODELS / sizeof *MODELS };

// The stored property's two cases, with the second one made to hold everywhere.
static void open_problem(const char *path, Problem *problem) {
    static const Term ABOVE[] = {{ROLE_OUTPUT, 0, -1}};
    static const Term BELOW[] = {{ROLE_INPUT, 0, 1}, {ROLE_OUTPUT, 0, 1}};
    static const Formula CASES[] = {{FORMULA_AT_MOST, .expression = {ABOVE, 1, .constant = 99}},
                                    {FORMULA_BELOW, .expression = {BELOW, 2, .constant = -99}}};
    Error error;
    if (!onnx_import_file(&problem->graph, path, &(OnnxOptions){0}, &error))
        abort();
    Formula *parts = NEW(&problem->graph.arena, Formula, 2);
    if (!parts ||
        !region_box(&problem->graph, &(Intervals){&(double){-1}, &(double){1}, 1}, parts, &error))
        abort();
    parts[1] = (Formula){FORMULA_OR, .children = CASES, .child_count = 2};
    problem->property = (Formula){FORMULA_AND, .children = parts, .child_count = 2};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static Problem problems[MODEL_COUNT];
    Error error;
    ProofFile file;
    bool listed = proof_open_bytes(&file, data, size, &error) && proof_list_records(&file, &error);
    for (size_t k = 0; listed && k < MODEL_COUNT; k++) {
        if (!problems[k].graph.node_count)
            open_problem(MODELS[k], &problems[k]);
        if (proof_check(&file, 1, &problems[k], &(Job){.deadline = clock_now() + 1, .threads = 1},
                        &error))
            abort();
    }
    proof_close(&file);
    return 0;
}
