// An open problem, and conversions between the public types and the library's own.
#ifndef MILPC_API_PROBLEM_H
#define MILPC_API_PROBLEM_H

#include "api/call.h"
#include "frontend/vnnlib/vnnlib.h"
#include "ir/problem.h"
#include "search/answer.h"

typedef struct Enumeration Enumeration;

// Validated, and never changed after `milpc_open`. All that it points to is in the graphs' arenas.
struct milpc_problem {
    Problem problem; // over the reals
    // The graph that covers the model's executions too; without nodes if only the reals count.
    Graph executed;
    const char *execution_refusal; // why there is no such graph, if one was wanted; or NULL
    // With a refusal, the graph serves only `milpc_dump`. With an enumeration, verification works
    // too.
    const char *refusal;
    const Enumeration *enumeration;
    milpc_signature signature;
    const char *title;          // the first model's path, or NULL
    const char *query_path;     // NULL unless the region is a VNN-LIB file
    const double *center;       // NULL unless the region is a ball
    const char *center_refusal; // why no radius can be measured from it; or NULL
    // Of a VNN-LIB 2.0 query over several networks: the outputs of the first. Otherwise 0.
    size_t first_outputs;
    bool has_two_copies;         // its networks are two, and one model
    struct milpc_problem *other; // the second model of a comparison, without a region; or NULL
    bool has_region;
    bool real;             // only the real numbers count
    milpc_source *sources; // without their hashes
    size_t source_count, source_capacity;
};

void problem_release(void *opened);
// A copy that shares what `opened` holds. Release it.
milpc_problem problem_borrow(const milpc_problem *opened);
// Gives a model that was opened without a region a box or a ball, under the model's own meaning.
// The result borrows from it. Release that, even after a failure.
bool problem_around(const milpc_problem *model, const milpc_region *region, milpc_problem *opened,
                    Error *error);
bool add_source(milpc_problem *opened, const char *role, const char *path, Error *error);
// Makes those X_i whole numbers in both graphs.
bool mark_integers(milpc_problem *opened, milpc_indices inputs, Error *error);
// Gives both graphs the products that a query names.
bool attach_products(milpc_problem *opened, const Query *query, Error *error);
// Checks that `x` has a finite value per input.
bool check_inputs(const Graph *graph, const milpc_vector *x, Error *error);
// Copies the entries of one role's variables out of `values`, which has one per element.
milpc_vector gather_role(const Graph *graph, Role role, const double *values, Arena *arena);
// Runs the graph on `x`, which has passed `check_inputs`.
bool evaluate_outputs(const Graph *graph, const double *x, Arena *arena, milpc_vector *y,
                      Error *error);
// Checks that it has a row for each input of `fed`.
bool read_feed(const milpc_feed *feed, const Graph *fed, Affine *rows, Error *error);
milpc_shape public_shape(const Shape *shape);
milpc_outcome public_outcome(Outcome outcome);

#endif
