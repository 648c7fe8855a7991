#include "search/loose/loose.h"

#include "search/loose/apart.h"
#include "search/loose/learner.h"

#include <stdlib.h>

struct LooseSearch {
    SparseGoal sparse;
    Learner *learner; // NULL if there is nothing more to try
};

static bool begin(Tree *tree, Brancher *brancher, const Job *job, bool *refuted,
                  ProofScope *scope) {
    LooseSearch *loose = tree->loose = calloc(1, sizeof *loose);
    TRY((loose || FAIL_MEMORY(brancher->error)) &&
        sparse_goal_build(&loose->sparse, brancher, &tree->goal));
    if (!loose->sparse.count)
        return true;
    TRY(solve_apart(&loose->sparse, job, refuted, scope, brancher->error));
    return *refuted || (loose->learner = learner_new(&loose->sparse)) ||
           FAIL_MEMORY(brancher->error);
}

bool loose_take_turn(Tree *tree, Brancher *brancher, double seconds, const Job *job, Error *error) {
    bool refuted = false;
    ProofScope scope = 0;
    LearnerState state = LEARNER_GOES_ON;
    brancher->job = job;
    bool ok = (tree->loose || begin(tree, brancher, job, &refuted, &scope)) &&
              (!tree->loose->learner || learner_run(tree->loose->learner, brancher, &tree->goal,
                                                    clock_now() + seconds, &state, &scope));
    if (!ok) {
        *error = *brancher->error;
        return false;
    }
    if (state != LEARNER_GOES_ON) {
        learner_free(tree->loose->learner);
        tree->loose->learner = NULL;
    }
    if (refuted || state == LEARNER_REFUTES) {
        tree_restart(tree);
        tree->root_bound = INFINITY;
        tree->scope = scope;
    }
    return true;
}

bool loose_is_learning(const LooseSearch *loose) {
    return loose && loose->learner;
}

void loose_free(LooseSearch *loose) {
    if (!loose)
        return;
    learner_free(loose->learner);
    arena_free(&loose->sparse.arena);
    free(loose);
}
