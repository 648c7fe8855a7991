// milpc compiles ONNX networks to exact mixed-integer linear programs, verifies and optimizes them.
//
// Conventions
// - A call returns MILPC_OK if it worked, whatever it found: a timeout is an outcome, not an error.
//   On MILPC_FAILED the cause is in `error`, and the result is NULL.
// - Arguments are borrowed for the call. Every result, the problem too, is released by
//   `milpc_free`, together with all that it points to. Results outlive their problem.
// - X_i and Y_j number the elements of all inputs and all outputs, row-major, in graph order.
// - An open problem never changes. It takes any number of questions, from any threads at once.
// - The library never prints, exits or installs signal handlers, and ignores the host's locale.
// - Enumerations have the size of an int. Messages and tensors' names may hold a model's own
//   bytes, which are not always UTF-8.
#ifndef MILPC_H
#define MILPC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

// ---- Basics -----------------------------------------------------------------------------------

typedef enum { MILPC_OK, MILPC_FAILED } milpc_status;

enum { MILPC_MESSAGE_CAPACITY = 8192, MILPC_MAX_RANK = 8 };

typedef struct {
    char message[MILPC_MESSAGE_CAPACITY];
} milpc_error;

typedef struct {
    int rank;
    int64_t dims[MILPC_MAX_RANK];
} milpc_shape;

typedef struct {
    const double *values; // in row-major order
    size_t count;
    milpc_shape shape; // may stay zero; lets an image with its axes in the wrong order be refused
} milpc_vector;

// One interval for all inputs, or one for each. An infinite side constrains nothing.
typedef struct {
    const double *lower, *upper;
    size_t count;
} milpc_box;

typedef struct {
    const char *data; // with a NUL after the last byte
    size_t size;
} milpc_text;

// As in "0.1.0".
const char *milpc_version(void);
// Releases anything that a call returned through a pointer to a pointer. NULL is allowed.
void milpc_free(void *result);

// ---- Options ----------------------------------------------------------------------------------

// How hard bounds are tightened. Each level includes those before it.
typedef enum {
    MILPC_BOUNDS_AUTO, // chosen from the network's size
    MILPC_BOUNDS_IBP,
    MILPC_BOUNDS_CROWN,
    MILPC_BOUNDS_ALPHA,
    MILPC_BOUNDS_LP,
    MILPC_BOUNDS_MILP,
} milpc_bounds_level;

typedef enum {
    MILPC_FORM_REDUCED, // binaries only where the bounds leave a choice
    MILPC_FORM_FULL,    // a binary for every ReLU, or every candidate of a MaxPool
} milpc_form;

typedef enum {
    MILPC_METHOD_AUTO, // branch and bound over the network
    MILPC_METHOD_MILP, // the whole MILP, solved by CBC
} milpc_method;

typedef struct {
    const char *phase;
    size_t done, total;      // steps of the phase; `total` is 0 where it is not known
    size_t open;             // subproblems waiting
    double bound, incumbent; // NaN where there is none; a verification bounds its margin
    size_t cases;            // of the property, still open; 0 before the search has split it
} milpc_progress;

// Start from `milpc_default_options`. Passing NULL for options means those defaults.
typedef struct {
    milpc_bounds_level bounds;
    milpc_form relu, maxpool;
    milpc_method method;
    bool attack;        // also look for points by gradients and sampling
    double gap;         // `optimal` allows this share of the objective's spread
    double timeout;     // wall seconds from the start of the call; INFINITY for none
    int threads;        // 0 for the cores available
    const char *prefix; // goes before every row's and column's name; may be NULL
    // May be NULL. Called often, on the caller's thread.
    void (*progress)(void *listener, const milpc_progress *progress);
    void *listener;
    // May be NULL. Making it nonzero, from a signal handler or any thread, acts like the timeout.
    const int *cancel;
    // A program may hold an X_i or Y_j of extreme size, and its objective, in other units.
    bool scaled;
    // If positive, a program may relax smooth units: it keeps every true point, and no output in it
    // is further than this from the network's. With 0, `milpc_compile` refuses them.
    double tolerance;
    // May be NULL. `milpc_verify`, `milpc_optimize`, `milpc_radius` and `milpc_relate` write here a
    // proof of their unsat or their bound. It appears whole or not at all, and an earlier proof
    // there is removed.
    const char *proof;
} milpc_options;

void milpc_default_options(milpc_options *options);

// ---- Opening a problem ------------------------------------------------------------------------

// An ONNX model. Fields that are not needed stay zero.
typedef struct {
    const char *name; // its name in a VNN-LIB 2.0 query; not needed for a lone network
    // A plain or gzipped file, or else a serialized ModelProto.
    const char *path;
    const void *bytes;
    size_t byte_count;
    // "height=32" sets a symbolic dimension, and "image=1,3,32,32" the shape of an input.
    const char *const *shapes;
    size_t shape_count;
    // Tensors that replace the model's outputs, as to cut off a Softmax.
    const char *const *outputs;
    size_t output_count;
    // The model reads (X − mean) / std. Each is empty, or has a value for all inputs, for each
    // channel or for each input.
    milpc_vector mean, std;
} milpc_network;

typedef enum {
    MILPC_LABEL_NONE,
    MILPC_LABEL_GIVEN,     // asserts that some other class scores at least as high as `label`
    MILPC_LABEL_PREDICTED, // the same, of the class that the network gives the centre
} milpc_labelling;

typedef enum { MILPC_NORM_INF, MILPC_NORM_1, MILPC_NORM_2 } milpc_norm;

// Inputs by their numbers: the i of each X_i.
typedef struct {
    const size_t *values;
    size_t count;
} milpc_indices;

// Gives networks their inputs. Input i is biases[i], plus weights[k] times source sources[k] for
// starts[i] ≤ k < starts[i + 1]. The sources are the X_i, and then the Y_j of earlier networks.
typedef struct {
    size_t count;
    const uint32_t *starts, *sources;
    const double *weights, *biases;
} milpc_feed;

// Where the inputs lie, and what is asserted: a VNN-LIB property, or a box, or a ball. A zeroed
// region is none, which serves `milpc_eval` and `milpc_dump`.
typedef struct {
    const char *vnnlib_path, *vnnlib_text;
    // Verdicts, bounds and radii speak of the real numbers alone, and not also of every execution
    // in the model's own types.
    bool real;
    milpc_box box; // with a centre, it clips the ball
    // A ball, in `norm`. `eps` may be INFINITY for `milpc_radius`.
    milpc_vector center;
    double eps;
    milpc_labelling labelling;
    size_t label;
    milpc_indices integers;       // are whole numbers, as are inputs of an integer type
    const milpc_indices *one_hot; // in each group, one input is 1 and the others are 0
    size_t one_hot_count;
    // A model with refused nodes opens too. `milpc_dump` shows it as imported, with those nodes
    // marked and without the region, and every other question gives the refusal.
    bool admit_refused;
    // If positive, the problem has so many X_i, and any number of networks, whose inputs in turn
    // come from `feed`. It needs `real`.
    size_t shared_inputs;
    milpc_feed feed;
    milpc_norm norm;
    // There are two networks. The problem is the first's, and `milpc_relate` compares the second
    // with it.
    bool compares;
} milpc_region;

typedef struct milpc_problem milpc_problem;

// Reads the networks and the region, which may be NULL, and refuses what has no exact encoding.
// Only a VNN-LIB 2.0 query, a feed or a comparison takes more than one network.
milpc_status milpc_open(const milpc_network *networks, size_t network_count,
                        const milpc_region *region, milpc_problem **problem, milpc_error *error);

typedef enum { MILPC_INPUT, MILPC_OUTPUT, MILPC_HIDDEN } milpc_role;

// A tensor that the property may speak of, as a VNN-LIB 2.0 query declares it or the model has it.
typedef struct {
    const char *name;
    const char *type; // "float32", "float64", "float16" or "real"
    milpc_role role;
    milpc_shape shape;
    size_t first, size; // its place among the elements of its role: in x, y or hidden
} milpc_tensor;

typedef struct {
    size_t input_count, output_count, hidden_count; // of elements
    const milpc_tensor *tensors;
    size_t tensor_count;
    bool declared; // the tensors are those of a VNN-LIB 2.0 query, in its order
    int64_t label; // the class that the region defends, or −1
} milpc_signature;

// Lives as long as the problem.
const milpc_signature *milpc_describe(const milpc_problem *problem);

// ---- Looking at it ----------------------------------------------------------------------------

milpc_status milpc_eval(const milpc_problem *problem, const milpc_vector *x, milpc_vector **y,
                        milpc_error *error);

typedef enum {
    MILPC_FORMAT_TEXT,
    MILPC_FORMAT_JSON,
    MILPC_FORMAT_DOT,
    MILPC_FORMAT_HTML,
} milpc_format;

// Renders the lowered graph, with its bounds if there is a region. `after` names the last pass to
// run, or is NULL for all. HTML also draws `counterexample`, a value per input, unless it is NULL.
milpc_status milpc_dump(const milpc_problem *problem, milpc_format format, const char *after,
                        const milpc_vector *counterexample, const milpc_options *options,
                        milpc_text **text, milpc_error *error);

typedef struct {
    milpc_vector lower, upper; // of the outputs
    size_t unstable;           // the model's own ReLUs whose sign is still open
    bool empty;                // no input lies in the region, so any bounds hold
} milpc_enclosure;

// Encloses the outputs. At the timeout it succeeds with the bounds so far.
milpc_status milpc_bounds(const milpc_problem *problem, const milpc_options *options,
                          milpc_enclosure **enclosure, milpc_error *error);

// ---- Compiling --------------------------------------------------------------------------------

typedef enum { MILPC_NO_OBJECTIVE, MILPC_MINIMIZE, MILPC_MAXIMIZE } milpc_sense;

typedef struct {
    milpc_sense sense;
    const char *expression; // in X and Y, as in "Y_3 - 0.5*X_0" or "X_0*Y_0"
} milpc_objective;

// What is left open in one activation, maximum or smooth layer.
typedef struct {
    const char *name, *origin; // the ONNX node and its operator, escaped into printable UTF-8
    bool is_maximum;
    size_t total;    // its neurons, or its candidates
    size_t settled;  // those of them that the bounds decide
    size_t binaries; // what it costs in the program
} milpc_layer;

// A binary that picks the winner of a MaxPool window. Coordinates have the layer's rank, batch
// and channel first.
typedef struct {
    size_t column;
    size_t layer; // in `milpc_program.layers`
    int rank;
    int64_t output[MILPC_MAX_RANK], input[MILPC_MAX_RANK];
} milpc_selector;

// A threshold of trees on X_`input`. The binary `column` is 1 where that is at most `below`, and 0
// where it is at least `above`.
typedef struct {
    size_t column, input;
    double below, above;
} milpc_threshold;

// Optimizes objective·v + objective_constant, subject to row_lower ≤ A v ≤ row_upper and
// column_lower ≤ v ≤ column_upper. A missing bound is infinite.
typedef struct {
    size_t columns, rows, nonzeros, binaries, maxpool_binaries;
    milpc_sense sense;
    const double *objective;
    double objective_constant;
    const double *column_lower, *column_upper;
    const bool *is_binary, *is_integer; // the integers are the binaries and the integer inputs
    const double *row_lower, *row_upper;
    // A by rows (CSR): row r has the entries from row_starts[r] up to row_starts[r + 1].
    const int32_t *row_starts, *entry_columns;
    const double *entry_values;
    // The column of each X_i and Y_j.
    const int32_t *x_columns, *y_columns;
    size_t input_count, output_count;
    const milpc_layer *layers;
    size_t layer_count;
    // Powers of two, and all 1 without the option `scaled`. X_i is its column times x_scales[i],
    // Y_j likewise, and the user's objective is the program's times objective_scale.
    const double *x_scales, *y_scales;
    double objective_scale;
    // Under a tolerance: how far an output is proven to stay from the network's, and the binaries
    // that smooth units took. Both are 0 in an exact program.
    double error;
    size_t smooth_binaries;
    milpc_box y_bounds; // in the user's units
    const milpc_threshold *thresholds;
    size_t threshold_count;
    // The integer columns' values at a placement's start, and NaN for other columns; or NULL.
    const double *start;
} milpc_program;

// The program is feasible at just the points that meet every assertion. `objective` may be NULL.
// Tightening stops in time to build and write the program with the bounds so far. If building it
// still takes half a second past the timeout, the call fails.
milpc_status milpc_compile(const milpc_problem *problem, const milpc_objective *objective,
                           const milpc_options *options, milpc_program **program,
                           milpc_error *error);

// What is known of a network's place in a larger model. Fields that are not needed stay zero.
typedef struct {
    // The network's inputs are always `feed` of this problem, at some point of its region. The
    // program is exact at those points, and has no more binaries than they need.
    const milpc_problem *context;
    milpc_feed feed;
    // Per output: −1 if the larger model gains nothing by raising it, 1 if by lowering it, or 0.
    // The program may then let it stray in that useless direction, where that saves binaries.
    const int *pushes;
    // Per input: the larger model keeps it a whole number of such steps above its lower bound; or
    // 0. No solver's tolerance then takes it across a threshold.
    const double *steps;
    milpc_vector start; // a point of the region
} milpc_placement;

// As `milpc_compile`, for a program that is to be part of another. It has no names.
milpc_status milpc_compile_placed(const milpc_problem *problem, const milpc_placement *placement,
                                  const milpc_options *options, milpc_program **program,
                                  milpc_error *error);

// Refuses a path that ends in neither .mps nor .lp, so that a caller can do so before any work.
milpc_status milpc_check_program_path(const char *path, milpc_error *error);
// Writes free MPS or LP, by the extension. The file appears whole or not at all: at the timeout
// the call fails.
milpc_status milpc_write_program(const milpc_program *program, const char *path,
                                 const milpc_options *options, milpc_error *error);

// What a large program is spared until it is asked for.
typedef struct {
    const char *const *column_names, *const *row_names; // as in the written file
    const milpc_selector *selectors;
    size_t selector_count;
} milpc_legend;

milpc_status milpc_program_legend(const milpc_program *program, milpc_legend **legend,
                                  milpc_error *error);

// ---- Solving ----------------------------------------------------------------------------------

typedef enum {
    MILPC_UNKNOWN,    // a boundary case that rounding keeps the search from deciding
    MILPC_TIMED_OUT,  // or cancelled; the best point and bound so far are reported
    MILPC_INFEASIBLE, // unsat
    MILPC_SOLVED,     // sat, or optimal within the gap
} milpc_outcome;

typedef struct {
    milpc_outcome outcome;
    const char *method;        // what the outcome rests on
    double objective, bound;   // NaN where there is none
    milpc_vector x, y, hidden; // the best point, replayed on the graph; `values` is NULL if none
    size_t subproblems;
    const char *reason; // why the outcome is unknown, or how far a timeout got; else NULL
    bool has_proof;     // it has been written to `options.proof`
    milpc_vector other_x,
        other_y; // of `milpc_relate`: the second point, or the second model's outputs
} milpc_answer;

// Decides whether any input meets every assertion.
milpc_status milpc_verify(const milpc_problem *problem, const milpc_options *options,
                          milpc_answer **answer, milpc_error *error);

// Finds the global optimum among the inputs that meet every assertion.
milpc_status milpc_optimize(const milpc_problem *problem, const milpc_objective *objective,
                            const milpc_options *options, milpc_answer **answer,
                            milpc_error *error);

// Finds the smallest change to the region's centre that loses it its label. The objective is the
// size of that change, and no change smaller than the bound does so. The norm is L∞ or L1, and
// the region's own is L∞.
milpc_status milpc_radius(const milpc_problem *problem, milpc_norm norm,
                          const milpc_options *options, milpc_answer **answer, milpc_error *error);

// A change to X_i costs prices[i] for each unit, or that much in all if it is a category, which is
// a whole number.
typedef struct {
    milpc_vector center;
    const double *prices;
    const bool *is_category; // may be NULL
} milpc_costs;

// Finds the cheapest change to the centre that meets every assertion, over the real numbers.
milpc_status milpc_cheapest(const milpc_problem *problem, const milpc_costs *costs,
                            const milpc_options *options, milpc_answer **answer,
                            milpc_error *error);

// ---- Two models, or two points ------------------------------------------------------------------

typedef enum {
    MILPC_COMPARISON, // how far two models' outputs differ at one point
    MILPC_MONOTONE,   // whether the outputs never fall as `inputs` rise and `falling` fall
    MILPC_LIPSCHITZ,  // how far they change for each unit of a move of `inputs`, by default of all
    MILPC_FAIRNESS,   // how far they differ at two points that differ only in `inputs`
} milpc_relation_kind;

// Fields that are not needed stay zero.
typedef struct {
    milpc_relation_kind kind;
    bool by_class;   // a comparison, or fairness, asks whether the class can differ
    milpc_norm norm; // of a move
    milpc_indices inputs, falling;
    milpc_indices outputs; // the j of each Y_j that counts; by default all but a label
} milpc_relation;

// Asks about the points that meet the region's assertions on inputs. An answer's `y` has just the
// outputs that count.
// - Of monotonicity, of classes, or with a `limit` on the difference or the constant, it is
//   MILPC_INFEASIBLE if the relation holds, and MILPC_SOLVED with the points at which it fails.
//   Monotone means so over the reals, and no execution goes the wrong way by more than `bound`.
// - With the limit NaN, `objective` is reached at the points and nothing passes `bound`, which is
//   infinite at a jump. MILPC_SOLVED says that they are within the gap, as a share of `objective`.
//   Without a timeout, a finite bound is narrowed for ten seconds.
milpc_status milpc_relate(const milpc_problem *problem, const milpc_relation *relation,
                          double limit, const milpc_options *options, milpc_answer **answer,
                          milpc_error *error);

// ---- Proofs and provenance ---------------------------------------------------------------------

typedef enum {
    MILPC_CLAIM_UNSAT,      // no input meets every assertion
    MILPC_CLAIM_MINIMUM,    // wherever they are met, the objective is above the bound
    MILPC_CLAIM_MAXIMUM,    // or below it
    MILPC_CLAIM_RADIUS_INF, // none within the bound of the centre meets them
    MILPC_CLAIM_RADIUS_1,
    MILPC_CLAIM_RELATION, // it holds, with the bound as its limit
} milpc_claim_kind;

typedef struct {
    milpc_claim_kind kind;
    bool real;             // it speaks of the real numbers alone
    double bound;          // the strongest double, ±DBL_MAX, says that no input meets them at all
    const char *objective; // empty unless it is about one
    milpc_relation relation;
} milpc_claim;

// What a proof says, whether or not it is valid.
milpc_status milpc_read_claim(const char *path, milpc_claim **claim, milpc_error *error);

// Succeeds only if the proof shows its claim of this problem, and else names the first step that
// fails. A proof of unsat or of a radius that is about the reals needs a problem opened for them.
milpc_status milpc_check_proof(const milpc_problem *problem, const char *path,
                               const milpc_options *options, milpc_claim **claim,
                               milpc_error *error);

typedef struct {
    const char *role; // "model", "external data" or "property"
    const char *path;
    const char *sha256; // of the file as it is stored now, in hexadecimal; NULL for a pipe
} milpc_source;

typedef struct {
    bool real; // the problem's verdicts, bounds and radii speak of the real numbers alone
    const milpc_source *sources;
    size_t source_count;
    const char *center_sha256; // of a ball's centre, as an array of doubles; or NULL
} milpc_provenance;

// Lists the files that the problem was read from.
milpc_status milpc_trace_sources(const milpc_problem *problem, milpc_provenance **provenance,
                                 milpc_error *error);

// ---- Random fields ----------------------------------------------------------------------------

typedef struct milpc_field milpc_field;

// Whether the name ends in .uai or .LG, in any case, perhaps followed by .gz or .xz.
bool milpc_is_field_path(const char *path);
// Reads a Markov random field or Bayesian network in UAI format, plain, gzip or xz. Its entries are
// logarithms if the name ends in .LG. `evidence_path` may be NULL. An open field never changes.
milpc_status milpc_open_field(const char *path, const char *evidence_path, milpc_field **field,
                              milpc_error *error);
// Renders the cost of every label, and every entry of the other tables.
milpc_status milpc_dump_field(const milpc_field *field, milpc_text **text, milpc_error *error);

typedef enum {
    MILPC_EXACT,
    MILPC_QP_RL,
    MILPC_SOCP_MS,
    MILPC_SDP_L,
    MILPC_LP_S,
    MILPC_SOCP_C,
    MILPC_LP_CYCLE,
    MILPC_SOCP_Q,
} milpc_relaxation;

typedef struct {
    milpc_outcome outcome;  // under a relaxation it speaks of the bound alone
    const char *method;     // what the bound rests on
    double bound, energy;   // NaN where there is none
    const uint32_t *labels; // the best allowed labelling; NULL if none was found
    size_t variable_count;
    const char *reason; // if infeasible, names a variable that has no label left; may be NULL
} milpc_map_answer;

// Finds the labelling of least energy, or a relaxation's bound and a labelling rounded from it.
// SOCP-Q takes cliques of up to `clique` variables, from 4 to 10; 0 means 4. With a factor of three
// or more variables, every relaxation but MILPC_LP_S is refused.
milpc_status milpc_map(const milpc_field *field, milpc_relaxation relaxation, int clique,
                       const milpc_options *options, milpc_map_answer **answer, milpc_error *error);

// The integer program, or with MILPC_LP_S or MILPC_LP_CYCLE that linear relaxation. The column
// y_A_I is 1 where variable A has label I.
milpc_status milpc_compile_field(const milpc_field *field, milpc_relaxation relaxation,
                                 const milpc_options *options, milpc_program **program,
                                 milpc_error *error);

// ---- Batches ----------------------------------------------------------------------------------

typedef struct {
    const char *model, *property;           // as the list spells them
    const char *model_path, *property_path; // the same, from the list's folder
    double timeout;                         // INFINITY for none
    // For `milpc_open`. They have names if the list gives several, as in "[('f', 'a.onnx'), ('g',
    // 'b.onnx')]"; `model_path` is then the first one's. A network that the query declares equal to
    // another, and that has the same model, is left out.
    const milpc_network *networks;
    size_t network_count;
    const char *expected; // "sat" or "unsat", if its row says so; else NULL
    size_t line;          // in the list, from 1
} milpc_instance;

typedef struct {
    const milpc_instance *instances;
    size_t count;
    const char *journal_path; // where its results go by default
} milpc_instance_list;

// Reads a CSV list in VNN-COMP's format. A path gains ".gz" if only that file exists.
milpc_status milpc_read_instances(const char *path, milpc_instance_list **list, milpc_error *error);

// The same for one row's cells, with paths from the current folder. `property` may be NULL.
milpc_status milpc_make_instance(const char *model, const char *property, milpc_instance **instance,
                                 milpc_error *error);

// Continues a CRC-32 over the file's bytes, and those of its external data if it is a model.
// Anything but a readable, regular file leaves it as it is.
uint32_t milpc_checksum(uint32_t so_far, const char *path);
// Continues it over the options that bear on a verdict, other than time. Defaults leave it as it
// is.
uint32_t milpc_checksum_options(uint32_t so_far, const milpc_options *options);

// One line of a batch's results.
typedef struct {
    const char *model, *property;
    uint32_t checksum;   // tells it from another question under the same names
    const char *verdict; // "sat", "unsat", "unknown", "timed-out" or "error"
    double seconds;
    const char *message;
    bool real;      // as in the region
    double timeout; // the seconds that it was given
} milpc_record;

// A CSV file of results, which stays locked until this is freed. One thread at a time uses it.
typedef struct milpc_journal milpc_journal;

// Creates the file, or reads it and drops a last line that a kill left unfinished.
milpc_status milpc_open_journal(const char *path, milpc_journal **journal, milpc_error *error);

// The newest record that the file held when it was opened, with the names, the checksum and the
// `real` of `wanted`; or NULL. Errors are passed over, and so are undecided records that had less
// time. Each is given out once, and lives as long as the journal. If another question has had these
// names since, the record is appended again, so that an instance's last line is its current result.
const milpc_record *milpc_take_record(milpc_journal *journal, const milpc_record *wanted);

// Returns once the line is on disk. Line breaks in the message become spaces, and a cell that a
// spreadsheet would take for a formula is written after an apostrophe.
milpc_status milpc_append_record(milpc_journal *journal, const milpc_record *record,
                                 milpc_error *error);

// ---- Certified accuracy -----------------------------------------------------------------------

// Labelled samples. A label is the place of a score, from 0. Where the model has its own label in
// Y_0, it is one of that output's values.
typedef struct {
    const double *inputs; // of one sample after another
    const double *labels;
    size_t count;
    milpc_shape shape;   // of one sample
    bool is_bytes;       // they were stored as uint8, so only a clip shows what their units are
    size_t first;        // the first sample's number, where these are part of a larger set
    const size_t *lines; // of each in its file, for messages; may be NULL
    // Of a sample's values; may be NULL. If they name the model's inputs, they decide the order.
    const char *const *titles;
} milpc_data;

// Reads .npz, .npy or CSV. `labels` is "first", "last", a column's title or a file of labels. With
// NULL, the data must leave no doubt.
milpc_status milpc_read_data(const char *path, const char *labels, milpc_data **data,
                             milpc_error *error);

// Fields that are not needed stay zero.
typedef struct {
    milpc_region region; // without the centre, eps and label, which each question adds
    milpc_vector radii;  // rising
    double seconds;      // if positive, the most for one sample at one radius
    bool no_branching;   // only the cheap work is done
    // Answers are appended to this file, and those to the same questions are taken from it.
    const char *results;
    // Folders, which are made if need be. A file that is missing there is worked out again.
    const char *counterexamples, *proofs;
    // An earlier certification's `identity`, for a copy of its model that is stored another way.
    const char *identity;
} milpc_plan;

// Counts of samples at one radius.
typedef struct {
    double eps;
    size_t attacked;  // are correct, and have no known counterexample
    size_t certified; // are correct throughout the ball
    size_t unknown;   // of the rest of `attacked`, those that more time would not decide
} milpc_accuracy;

typedef struct {
    size_t label;                  // the place of its score, as in a region
    bool correct;                  // at the sample, that score is above all others
    const milpc_outcome *outcomes; // at each radius, as from `milpc_verify`
    double safe, broken;           // unsat up to this radius, and sat from that one; or NaN
    milpc_vector x;                // the counterexample, if this call found it
    // Files, or NULL. The proof is at the largest certified one of the plan's radii.
    const char *counterexample, *proof, *center;
} milpc_sample;

typedef struct {
    const milpc_sample *samples;
    size_t count, clean; // of all samples, and the correct ones
    const milpc_accuracy *accuracies;
    size_t radius_count;
    size_t missing_proofs; // that the plan asks for, and that time did not allow
    const char *identity;  // a hash of the model, the region and the options
} milpc_certification;

// Verifies each sample's ball at each radius. At the timeout it succeeds with the answers so far.
milpc_status milpc_certify(const milpc_network *network, const milpc_data *data,
                           const milpc_plan *plan, const milpc_options *options,
                           milpc_certification **certification, milpc_error *error);
// Draws the three accuracies against the radius, as SVG.
milpc_status milpc_plot_accuracy(const milpc_certification *certification, milpc_text **svg,
                                 milpc_error *error);

// ---- Files and text ---------------------------------------------------------------------------

// Reads numbers from a .npy or text file.
milpc_status milpc_read_vector(const char *path, milpc_vector **vector, milpc_error *error);
// Reads "V,V,…".
milpc_status milpc_parse_vector(const char *text, milpc_vector **vector, milpc_error *error);
// Reads "LO:HI" or "LO:HI,LO:HI,…".
milpc_status milpc_parse_box(const char *text, milpc_box **box, milpc_error *error);
// Saves a value per input as .npy: in the input's shape and type, or flat if there are several.
milpc_status milpc_write_inputs(const milpc_problem *problem, const milpc_vector *x,
                                const char *path, milpc_error *error);
// The file appears whole or not at all.
milpc_status milpc_write_text(const milpc_text *text, const char *path, milpc_error *error);
// The name in `folder` for the proof of a batch's instance: its files' names and its checksum.
milpc_status milpc_name_proof(const char *folder, const milpc_record *record, milpc_text **path,
                              milpc_error *error);

// Refuses an `output` that is, under any name, the file `input` or its external data.
milpc_status milpc_check_output(const char *output, const char *input, milpc_error *error);

// ---- What is supported ------------------------------------------------------------------------

typedef struct {
    const char *name, *summary;
} milpc_entry;

// Each fills `entry` with static strings, or returns false if `index` is past the end.
bool milpc_operator(size_t index, milpc_entry *entry); // ONNX operators that may read the input
bool milpc_pass(size_t index, milpc_entry *entry);     // passes, in the order in which they run

void milpc_opsets(int *oldest, int *newest);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
