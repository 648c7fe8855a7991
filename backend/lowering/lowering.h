// What the parts of the lowering share. Failures stick in the program, so most calls return
// nothing.
#ifndef MILPC_BACKEND_LOWERING_LOWERING_H
#define MILPC_BACKEND_LOWERING_LOWERING_H

#include "backend/lower.h"
#include "backend/tolerance/approximation.h"
#include "ir/grid.h"
#include "ir/operator.h"
#include "ir/units/stairs.h"
#include "ir/units/unit.h"

// An element's value as an affine function of columns. Only what must have a column gets one.
typedef struct {
    size_t count;
    double *values; // from malloc, with `columns` in the same allocation
    Column *columns;
    double constant;
} Form;

// The one form that is being built.
typedef struct {
    Form form;

    uint32_t *places; // per column: 1 + its place in the form, or 0
    size_t capacity;
} FormBuilder;

enum { READ_TO_THE_END = INT32_MAX };

// How an element's value in the program may differ from its true one, as bits.
typedef enum { MAY_RISE = 1, MAY_FALL = 2 } Leeway;

typedef struct {
    const Problem *problem;
    const LowerSettings *settings;
    const Job *job;
    const double *lower, *upper;
    // The same for columns and big-Ms, where a range must be wider than a solver's tolerance.
    const double *wide_lower, *wide_upper;
    Lowered *lowered;
    Program *program;
    Arena arena;
    Scratch scratch;
    FormBuilder sum;
    const char *stem; // starts the current names; NULL if there are none
    size_t selector_capacity, threshold_capacity, start_capacity, branch_count, cut_count;
    Grid grid;           // of the trees
    Column *cut_columns; // per axis, the binary of its first cut

    Polyline polyline; // without points, unless it stands for the network
    Column first_corner;

    // Per element.
    Form *forms;
    uint32_t *uses;       // how many rows and forms copy its form; 0 if it is dead
    int32_t *last_reader; // the node after which its form can go
    Column (*sides)[2];   // its binaries for ≥ 0 and > 0, plus one; NULL without staircases
    double *magnitudes;   // NULL if no column will be scaled
    uint8_t *leeways;
    double *at_start; // 0 without a start
    Approximation approximation;
} Lowering;

// sum.c
void sum_clear(Lowering *lowering);
void sum_add_constant(Lowering *lowering, double constant);
void sum_add_column(Lowering *lowering, double weight, Column column);
void sum_add_element(Lowering *lowering, double weight, Element element);
// Adds weight·(1 − binary).
void sum_add_complement(Lowering *lowering, double weight, Column binary);

typedef enum { AT_MOST_ZERO, AT_LEAST_ZERO, EQUAL_TO_ZERO } Relation;
// Writes the sum as a row, and clears it.
void sum_constrain(Lowering *lowering, Relation relation, const char *name);
// Makes the sum the form of `element`, by way of a column if that saves nonzeros, and clears it.
void sum_define(Lowering *lowering, const Node *node, size_t index);
// A column of about the size of `element`, which the sum is about to define.
Column add_continuous(Lowering *lowering, Element element, double lower, double upper,
                      const char *name);
void fit_magnitude(Lowering *lowering, Column column, Element element);
Column add_binary(Lowering *lowering, const char *name);
// Continuous, from 0 to 1.
Column add_fraction(Lowering *lowering, const char *name);
// At least `needed`, for a quantity that ranges over `width`.
double big_m(double needed, double width);

// names.c
// Both set the stem.
void name_after_prefix(Lowering *lowering);
void name_after_node(Lowering *lowering, const Node *node);
// The stem, `role` and `index`.
const char *make_name(Lowering *lowering, const char *role, size_t index);
const char *selector_name(Lowering *lowering, const Node *node, size_t group, uint32_t candidate);

// uses.c
// Fills `uses` and `last_reader`, and refuses a program that would be too large.
bool count_uses(Lowering *lowering, Error *error);
void record_use(Lowering *lowering, Element element, uint32_t count, int32_t reader);

// leeway.c
bool plan_leeways(Lowering *lowering, Error *error);

// start.c
bool run_at_start(Lowering *lowering, Error *error);
// Notes an integer column's value at the start, and returns the column.
Column starting_at(Lowering *lowering, double value, Column column);

// scale.c
// Sets `magnitudes` and the wide bounds.
bool plan_scales(Lowering *lowering, Error *error);
// The power of two by which a file divides something of this magnitude: 1 if that is ordinary.
double magnitude_scale(double magnitude);
// The point of a range that is nearest to 0.
double offset_of(double lower, double upper);
// Whether a range lies so far from 0 that a file measures it from its end.
bool is_remote(double lower, double upper, double unit);

// rescale.c
// Brings the finished program to ordinary sizes, or refuses units that no file can hold.
bool rescale_program(Lowering *lowering, Error *error);

// ports.c
// An old column is origin + unit × `column`.
typedef struct {
    Column column;
    double origin, unit;
} Change;

size_t port_count(const Lowering *lowering);
bool check_units(Lowering *lowering, Error *error);
// Also makes room for the scales and notes of the ports.
bool scale_objective(Lowering *lowering, Error *error);
// Applies the change that a port calls for to a new stand-in, if the port itself may not take it.
Change change_port(Lowering *lowering, Change change);
// Frees the port, and ties it to its stand-in.
void follow_stand_in(Lowering *lowering, size_t port, Change change);

// ensemble.c
void count_ensemble_uses(Lowering *lowering, const Node *node, int32_t reader);
void lower_ensemble(Lowering *lowering, const Node *node);
// Adds to a file's opening comments how it treats a split.
void note_trees(Program *program);

// smooth.c
void lower_smooth(Lowering *lowering, const Node *node, NodeReport *report);
void note_tolerance(Lowering *lowering);
// Lets only the two ends of one piece have weight, of the columns from `first`. The piece at the
// start may be SIZE_MAX. `bits` counts the binaries, for their names.
void choose_piece(Lowering *lowering, size_t pieces, Column first, size_t start, size_t *bits);

// lattice.c
// Each moves the two sides of a boundary apart, to the nearest values on a lattice.
Range sides_of_cut(const Lowering *lowering, const Axis *axis, size_t cut);
Range sides_of_zero(const Lowering *lowering, Element element, bool strict, Range sides);

// segment.c
bool plan_segment(Lowering *lowering, Error *error);
void lower_segment(Lowering *lowering);
void sum_add_corners(Lowering *lowering, double weight, size_t output);

// jump.c
// Makes a column take only the whole numbers of its bounds.
void keep_whole(Lowering *lowering, Column column, Range range);
void lower_stairs(Lowering *lowering, const Node *node, NodeReport *report);
void count_select_uses(Lowering *lowering, const Node *node, int32_t reader);
void lower_select(Lowering *lowering, const Node *node);
void note_jumps(Program *program);

// activation.c, max.c and property.c
// Over its operand's bounds.
Pieces pieces_of(const Lowering *lowering, const Node *node, size_t index);
bool activation_reads_source(const Lowering *lowering, const Node *node, size_t index);
void lower_activation(Lowering *lowering, const Node *node, NodeReport *report);
bool candidate_survives(const Lowering *lowering, const Node *node, uint32_t candidate);
size_t count_survivors(const Lowering *lowering, const Node *node, size_t group);
void lower_max(Lowering *lowering, const Node *node, NodeReport *report);
void plan_property(Lowering *lowering);
void lower_property(Lowering *lowering);
void lower_objective(Lowering *lowering);

#endif
