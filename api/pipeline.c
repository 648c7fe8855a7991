#include "api/pipeline.h"

#include "checker/pairs/merge.h"
#include "checker/statement/spelling.h"
#include "frontend/objective.h"
#include "ir/link.h"
#include "passes/passes.h"
#include "search/domains.h"
#include "search/ensemble/ensemble.h"
#include "search/ladder.h"

#include <math.h>
#include <string.h>

// A pass that changes the problem has one of the two functions.
typedef struct {
    milpc_entry entry;
    bool (*run)(Problem *problem, const Job *job, Error *error);
    bool (*run_to_level)(Problem *problem, BoundsLevel level, const Job *job, Error *error);
} Pass;

static const Pass PASSES[PASS_COUNT] = {
    [PASS_VALIDATE] = {{"validate", "refuses the nodes that milpc cannot take"}},
    [PASS_FUSE] = {{"fuse", "merges linear nodes where that saves nonzeros"}, .run = pass_fuse},
    [PASS_SPARSIFY] = {{"sparsify", "drops the zeros of layers that have little else"},
                       .run = pass_sparsify},
    [PASS_POOL_FIRST] = {{"pool_first", "moves ReLUs after the maxima that read them"},
                         .run = pass_pool_first},
    [PASS_PRUNE] = {{"prune", "drops the nodes that no output needs"}, .run = pass_prune},
    [PASS_INTERVALS] = {{"intervals", "encloses every tensor by interval arithmetic"},
                        .run = bound_within_domains},
    [PASS_TIGHTEN] = {{"tighten", "narrows those bounds, as far as --bounds says"},
                      .run_to_level = tighten_any_graph},
    [PASS_CIRCUIT] = {{"circuit", "gives the layers of sums and ReLUs that bounds run on"}},
};

static const BoundsLevel LEVELS[] = {
    [MILPC_BOUNDS_AUTO] = LEVEL_AUTO,   [MILPC_BOUNDS_IBP] = LEVEL_IBP,
    [MILPC_BOUNDS_CROWN] = LEVEL_CROWN, [MILPC_BOUNDS_ALPHA] = LEVEL_ALPHA,
    [MILPC_BOUNDS_LP] = LEVEL_LP,       [MILPC_BOUNDS_MILP] = LEVEL_MILP,
};

BoundsLevel bounds_level(const milpc_options *options) {
    return LEVELS[options->bounds];
}

bool milpc_pass(size_t index, milpc_entry *entry) {
    TRY(index < PASS_COUNT);
    *entry = PASSES[index].entry;
    return true;
}

bool pass_find(const char *name, PassId *pass, Error *error) {
    error_set(error, "there is no pass '%s'; the passes are:", name);
    for (*pass = 0; *pass < PASS_COUNT; ++*pass) {
        if (strcmp(PASSES[*pass].entry.name, name) == 0)
            return true;
        error_append(error, " %s", PASSES[*pass].entry.name);
    }
    return false;
}

static bool run_pass(ApiCall *call, PassId id, const Job *job, Problem *problem) {
    const Pass *pass = &PASSES[id];
    Error *error = &call->error;
    job_report(job, (Progress){.phase = pass->entry.name, .bound = NAN, .incumbent = NAN});
    TRY(pass->run ? pass->run(problem, job, error)
                  : pass->run_to_level(problem, bounds_level(&call->options), job, error));
    // The later passes only attach bounds.
    if (id >= PASS_INTERVALS || graph_check(&problem->graph, error))
        return true;
    error_prefix(error, "after the pass '%s': ", pass->entry.name);
    return false;
}

static bool set_objective(Problem *problem, const milpc_objective *objective, Error *error) {
    if (!objective || objective->sense == MILPC_NO_OBJECTIVE)
        return true;
    if (!objective->expression)
        return FAIL(error, "the objective has a sense but no expression");
    problem->sense = objective->sense == MILPC_MAXIMIZE ? SENSE_MAXIMIZE : SENSE_MINIMIZE;
    return objective_parse(objective->expression, &problem->graph, &problem->objective, error);
}

// Then the probabilities end no classifier, and intervals alone would bound what follows them.
static bool tail_is_smooth(const Graph *graph) {
    const Node *link = graph_find(graph, OP_LINK);
    for (const Node *node = link; link && node < graph->nodes + graph->node_count; node++)
        if (node_is_smooth(node))
            return true;
    return false;
}

static bool refuse_smooth(const Graph *graph, bool for_search, Error *error) {
    const Node *node = graph_find_smooth(graph);
    return !node ||
           FAIL(error,
                "the network has no exact MILP as it stands:\n  node '%.80s' (%.40s): it is not "
                "piecewise linear; %s",
                node->name, node->origin,
                for_search ? "the default --method takes it"
                           : "--tolerance T writes a MILP whose outputs are within T");
}

// Twins are found among ReLUs, so maxima and clamps are spelled out in them.
static bool prepare_pair(Problem *problem, Error *error) {
    bool spells = false;
    for (const Node *node = problem->graph.nodes;
         node < problem->graph.nodes + problem->graph.node_count; node++)
        spells |= node->kind == OP_MAX ||
                  (node->kind == OP_ACTIVATION && node->activation.kind == ACTIVATION_CLAMP);
    return pair_merge(problem, error) && (!spells || spell_graph(problem, false, error));
}

bool pipeline_run(ApiCall *call, const milpc_problem *opened, Pipeline pipeline, Problem *problem) {
    if (opened->refusal)
        return FAIL(&call->error, "%s", opened->refusal);
    *problem = opened->problem;
    bool executed = pipeline.as_it_runs && opened->executed.node_count;
    problem->imported = executed ? &opened->executed : &opened->problem.graph;
    problem->typed = opened->executed.node_count ? &opened->executed : NULL;
    problem->graph = graph_borrow(problem->imported);
    if (pipeline.as_it_runs && opened->execution_refusal)
        return FAIL(&call->error, "%s\n--real asks about the real numbers alone",
                    opened->execution_refusal);
    if (pipeline.last >= PASS_INTERVALS && !opened->has_region)
        return FAIL(&call->error, "this needs a region: a VNN-LIB property, a box, or a centre");
    TRY(set_objective(problem, pipeline.objective, &call->error));
    if (pipeline.derivation)
        TRY(classifier_derive(problem, !pipeline.lowers, pipeline.derivation, &call->error));
    else if (pipeline.expands_links || (pipeline.last >= PASS_INTERVALS && !pipeline.lowers &&
                                        tail_is_smooth(&problem->graph)))
        TRY(links_expand(problem, &call->error));
    if (pipeline.lowers && !pipeline.derivation)
        TRY(classifier_refuse(&problem->graph, &call->error));
    TRY(!problem->first_outputs || prepare_pair(problem, &call->error));
    if (pipeline.proves_over_reals)
        TRY(graph_keep_to_reals(&problem->graph, &call->error));
    pipeline.keep_relus |=
        call->options.relu == MILPC_FORM_FULL || call->options.maxpool == MILPC_FORM_FULL;
    Job job = call->job;
    job.deadline -= pipeline.spare_seconds;
    for (PassId id = PASS_VALIDATE + 1; id <= pipeline.last && id < PASS_CIRCUIT; id++) {
        bool skipped =
            (id == PASS_POOL_FIRST && pipeline.keep_relus) ||
            (id == PASS_FUSE && pipeline.keep_layers) ||
            (id == PASS_TIGHTEN && pipeline.lowers && ensemble_search_suits(&problem->graph));
        if (id == PASS_INTERVALS && pipeline.lowers && !pipeline.expands_links)
            TRY(refuse_smooth(&problem->graph, pipeline.derivation, &call->error));
        if (skipped || run_pass(call, id, &job, problem))
            continue;
        if (id == PASS_INTERVALS && opened->query_path)
            error_prefix(&call->error, "%s: ", opened->query_path);
        return false;
    }
    return true;
}
