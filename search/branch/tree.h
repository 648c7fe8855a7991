// The branch-and-bound tree of one goal. It can be run in turns with others.
#ifndef MILPC_SEARCH_BRANCH_TREE_H
#define MILPC_SEARCH_BRANCH_TREE_H

#include "search/branch/brancher.h"

typedef struct {
    Goal goal;
    Frontier frontier;
    bool started;
    double root_bound;
    double unresolved; // as in a Brancher
    size_t processed, work;
    bool cbc_is_hopeless;
    ProofScope scope;          // of its root, once it has started
    struct LooseSearch *loose; // the portfolio's; NULL until it has looked at the goal's structure
} Tree;

// How long a turn lasts. Subproblems in hand are finished, unless the job itself ends.
typedef struct {
    double until; // on `clock_now`
    size_t work;  // a limit on the tree's total
} Turn;

Tree tree_new(Goal goal, double bound, size_t byte_limit);
// Uses a brancher for each of the job's threads.
bool tree_run(Tree *tree, Brancher *branchers, Turn turn, const Job *job, Error *error);
// Starts the tree at the domain in hand, and not at the whole region.
bool tree_plant_domain(Tree *tree, Brancher *brancher);
// Gives the first layer planes that suit the worst subproblems. They live in the arena.
bool tree_fit_facets(Tree *tree, Brancher *brancher, const Job *job, Arena *arena, Error *error);
// Lets CBC look for points in the whole tree until the job ends.
bool tree_try_cbc(Tree *tree, Brancher *brancher, const Job *job, Error *error);
// Whether subproblems that may beat the cutoff are waiting.
bool tree_is_open(const Tree *tree);
// No point that the tree has not ruled out by the cutoff is better than this.
double tree_bound(const Tree *tree);
// How a tree over the circuit branches at first.
const char *tree_method(const Circuit *circuit);
// Drops all subproblems, as it must when the circuit's ranges change.
void tree_restart(Tree *tree);
void tree_free(Tree *tree);

#endif
