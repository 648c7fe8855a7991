#include "search/prove.h"

#include "passes/passes.h"
#include "search/domains.h"
#include "search/ensemble/ensemble.h"
#include "search/execution.h"

// Each is tried if the one before ends without a verdict. Merged scales save time, but add a few
// roundings; and whole trees are far faster than spelled ones, but take fewer questions.
typedef enum { ROUTE_WHOLE_TREES, ROUTE_MERGED, ROUTE_AS_STATED, ROUTE_COUNT } ProofRoute;

static bool search_statement(Problem *problem, ProofRoute route, const SearchSettings *settings,
                             const Job *job, Answer *answer, Error *error) {
    TRY(route != ROUTE_MERGED || pass_fuse(problem, job, error));
    TRY(route == ROUTE_WHOLE_TREES ||
        (pass_sparsify(problem, job, error) && pass_prune(problem, job, error)));
    return bound_within_domains(problem, job, error) &&
           execution_prove(problem, settings, job, answer, error);
}

static bool suits(const Graph *graph, ProofRoute route) {
    if (route == ROUTE_WHOLE_TREES)
        return ensemble_search_suits(graph);
    // A merged layer may lie on a lattice that a checker does not see.
    return route == ROUTE_AS_STATED ||
           (graph_find(graph, OP_AFFINE) && !graph_has_whole_input(graph) && !graph_jumps(graph) &&
            !graph_find(graph, OP_ENSEMBLE));
}

bool search_prove(const Problem *problem, ProofLog *log, size_t index,
                  const SearchSettings *settings, const Job *job, Answer *answer, Error *error) {
    bool ok = false;
    for (ProofRoute route = 0; route < ROUTE_COUNT && !(ok && answer->outcome != OUTCOME_UNKNOWN);
         route++) {
        if (!suits(&problem->graph, route))
            continue;
        Statement statement;
        Prover prover;
        prover_open(&prover, log, &statement, route != ROUTE_WHOLE_TREES);
        ProofScope start = prover.chain;
        *answer = (Answer){.objective = NAN, .bound = NAN};
        ok = statement_make(problem, route != ROUTE_WHOLE_TREES, &statement, error);
        Problem spelled = statement.problem;
        spelled.graph = graph_borrow(&spelled.graph);
        spelled.prover = &prover;
        ok = ok && search_statement(&spelled, route, settings, job, answer, error);
        if (ok && answer->outcome == OUTCOME_INFEASIBLE)
            prover_add_root(&prover, index, start);
        trace_free(&prover.root);
        graph_free(&spelled.graph);
        graph_free(&statement.problem.graph);
    }
    return ok;
}
