// What the phases of one MAP search share: the best labelling and the best bound so far.
#ifndef MILPC_MRF_SEARCH_STATE_H
#define MILPC_MRF_SEARCH_STATE_H

#include "backend/solver/solver.h"
#include "mrf/relaxations/linear.h"
#include "mrf/search/map.h"

typedef struct {
    const Field *given;
    Field field; // the given one, less what is forbidden or cannot improve on the best labelling
    MapSettings settings;
    const Job *job;
    Solver *solver;
    size_t first_cut; // among the rows of the solver's program
    Arena arena;
    double *y;        // per node of `field`
    uint32_t *labels; // per variable, among the labels of `field`
    uint32_t *given_labels, *best_labels;
    double energy, bound; // INFINITY and −INFINITY at first
    const char *method;
} MapSearch;

// The caller ends the search even on failure.
bool map_begin(const Field *field, const MapSettings *settings, const Job *job, MapSearch *search,
               Error *error);
void map_end(MapSearch *search);

// Keeps the local optimum next to `labels` if it is the best so far. They count within `field`,
// which has some of the given labels and ranks labellings as the given one does.
void map_descend(MapSearch *search, const Field *field);
// Offers what simulated annealing finds. Its work is counted in visits to variables and links.
void map_anneal(MapSearch *search, double sweeps, double most_work);
// Offers the rounding of `y`, or of the weights among a model's values.
void map_round(MapSearch *search);
void map_round_values(MapSearch *search, const FieldModel *model, const double *values);
// `bound` holds for `field`.
void map_offer_bound(MapSearch *search, double bound, const char *method);
// Whether a bound meets the best energy, or shows that no labelling is allowed.
bool map_settles(const MapSearch *search, double bound);
static inline bool map_is_closed(const MapSearch *search) {
    return map_settles(search, search->bound);
}
// Whether the bound is within a relaxation's tolerance of this objective value.
bool map_certifies(const MapSearch *search, double objective);

// How the rounds of cuts ended.
typedef struct {
    double bound;   // proven, within the program's current column bounds
    bool converged; // no cut is violated
    // The binary that was furthest from whole, with its value; NO_COLUMN if there was none.
    Column fractional;
    double value;
} Cutting;

// Lowers the field, and solves the LP-S family's relaxation that the settings name by cutting
// planes. Under RELAXATION_NONE it is lp-cycle, for as long as that pays. The caller frees the
// model even on failure.
bool map_cut(MapSearch *search, bool compact, FieldModel *model, Cutting *cutting, Error *error);
// Goes on after a change of column bounds. `elsewhere` bounds the labellings that they exclude.
bool map_cut_again(MapSearch *search, FieldModel *model, double elsewhere, Cutting *cutting,
                   Error *error);

// Beside a larger cost, ordinary ones lose digits that matter: in the compact layout, whose costs
// are differences, and under a solver's tolerances.
#define LARGEST_MODERATE_COST 1e4

bool map_exact(MapSearch *search, Error *error);

#endif
