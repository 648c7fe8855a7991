#include "api/classifier.h"

#include "ir/box.h"
#include "ir/link.h"
#include "ir/replay.h"
#include "passes/passes.h"

#include <stdlib.h>
#include <string.h>

static void suggest_scores(const Node *node, Error *error) {
    static const char SHELL_SAFE[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:";
    const char *name = node->kind == OP_LINK ? node->link.scores : node->label.scores;
    const char *quote = name && name[strspn(name, SHELL_SAFE)] ? "'" : "";
    if (name)
        error_append(error, "; --output %s%s%s cuts the network before it", quote, name, quote);
}

bool classifier_refuse(const Graph *graph, Error *error) {
    const Node *node = NULL;
    TRY(tail_find(graph, &node, error));
    if (!node)
        return true;
    error_set(
        error, "the network has no exact MILP as it stands:\n  node '%.80s' (%.40s): %s",
        node->name, node->origin,
        node->kind == OP_LINK
            ? "it is not piecewise linear; --tolerance T writes a MILP whose outputs are within T"
            : "its label is not written to a program");
    suggest_scores(node, error);
    return false;
}

bool classifier_derive(Problem *problem, bool may_stay, Derivation *derivation, Error *error) {
    const Node *node = NULL;
    TRY(tail_find(&problem->graph, &node, error));
    if (!node)
        return true;
    derivation->stated = *problem;
    derivation->stated.graph = graph_borrow(&problem->graph);
    TRY(scores_derive(problem, &derivation->link, &derivation->derived, error));
    if (!derivation->derived && graph_find(&problem->graph, OP_LINK) &&
        !graph_has_trees(&problem->graph))
        return links_expand(problem, error) &&
               classifier_derive(problem, may_stay, derivation, error);
    if (!derivation->derived) {
        suggest_scores(node, error);
        return may_stay && graph_find(&problem->graph, OP_ENSEMBLE);
    }
    Graph imported = graph_borrow(&problem->graph);
    problem->imported = COPY(&problem->graph.arena, Graph, &imported, 1);
    return arena_ok(&problem->graph.arena, error);
}

static bool replay_stated(const Problem *problem, const Problem *stated, const Answer *answer,
                          double *values, bool *holds, Error *error) {
    size_t inputs = problem->graph.variable_count[ROLE_INPUT];
    Arena arena = {0};
    Box box;
    double *x = (double *)gather_role(&problem->graph, ROLE_INPUT, answer->values, &arena).values;
    bool ok = box_inside_formula(&box, &stated->property, inputs, &arena, error) &&
              replay_point(stated, box.lower, box.upper, x, values, holds, error);
    arena_free(&arena);
    return ok;
}

bool classifier_restore(const Problem *problem, const Derivation *derivation, Answer *answer,
                        Error *error) {
    const Problem *stated = &derivation->stated;
    if (!derivation->derived)
        return true;
    answer->bound = objective_link_bound(&derivation->link, stated->sense, answer->bound);
    if (!answer->values)
        return true;
    double *values = calloc(stated->graph.element_count, sizeof *values);
    bool holds = false;
    bool ok =
        values ? replay_stated(problem, stated, answer, values, &holds, error) : FAIL_MEMORY(error);
    free(answer->values);
    answer->values = values;
    if (ok && holds && stated->sense != SENSE_NONE)
        answer->objective = expression_value(&stated->graph, &stated->objective, values);
    if (!ok || holds)
        return ok;
    free(values);
    answer->values = NULL;
    answer->objective = NAN;
    answer_give_up(answer, "at one point the scores meet the property, or saturate, but rounding "
                           "decides whether the label or the probabilities do; --real asks about "
                           "the real numbers alone");
    return true;
}
