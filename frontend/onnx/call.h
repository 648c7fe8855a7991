// One ONNX node as its operator sees it: inputs, attributes, memory, and ways to say no.
#ifndef MILPC_FRONTEND_ONNX_CALL_H
#define MILPC_FRONTEND_ONNX_CALL_H

#include "frontend/onnx/import.h"
#include "frontend/onnx/limits.h"
#include "frontend/onnx/shapes.h"
#include "frontend/onnx/value.h"

enum { REMEMBERED_DIFFERENCES = 16 };

// a − b, which all comparisons of the two share.
typedef struct {
    Value a, b, difference;
} Difference;

// The state of one import.
typedef struct {
    Graph *graph;
    const Onnx__ModelProto *model;
    const char *path; // NULL for a model in memory
    Arena values;     // lasts for the import
    size_t bytes_spent, stored_elements, nodes_seen;
    int depth;             // of scopes being lowered
    size_t layers_waiting; // nodes with weights that wait for the one being lowered
    bool as_it_runs, rounds_casts, meaning_matters; // as in OnnxMeaning
    bool refused;                                   // some node has been
    bool blamed;                                    // the error names its node already
    Truncations *truncations;                       // may be NULL
    Error *error;
    Difference differences[REMEMBERED_DIFFERENCES]; // the latest
    size_t difference_count;
} Importer;

typedef struct Scope Scope;

typedef struct {
    Importer *importer;
    Error *error;
    Scope *scope;
    const char *name, *op;
    const Onnx__NodeProto *proto; // NULL unless its tensors have names in the main graph
    int opset;
    int variant; // from the operator's row in the table
    Onnx__AttributeProto *attributes;
    size_t attribute_count;
    Value **inputs; // NULL where one is absent
    size_t input_count;
    Value *outputs;
    size_t output_count;
    Arena scratch; // lasts for the call

    bool refused;     // the failure means "no exact encoding", and the import goes on
    bool shape_known; // a refused node's first output still has the shape `known_shape`
    Shape known_shape;
} Call;

// For `return REFUSE(call, reason...)`. A malformed node is a plain FAIL.
#define REFUSE(call, ...) ((call)->refused = true, FAIL((call)->error, __VA_ARGS__))

// Lets the nodes after this one be checked, should it be refused.
void expect_shape(Call *call, const Shape *shape);

// Charges the import's budget. Whatever is allocated or looped over is paid for first.
bool spend(Importer *importer, size_t count, size_t size);
// Zeroed and paid for. NULL, with the error set, on failure.
void *allocate_in(Importer *importer, Arena *arena, size_t count, size_t size);
#define NEW_SCRATCH(call, Type, count)                                                             \
    ((Type *)allocate_in((call)->importer, &(call)->scratch, count, sizeof(Type)))
#define NEW_FOR_VALUE(call, Type, count)                                                           \
    ((Type *)allocate_in((call)->importer, &(call)->importer->values, count, sizeof(Type)))
#define NEW_FOR_GRAPH(call, Type, count)                                                           \
    ((Type *)allocate_in((call)->importer, &(call)->importer->graph->arena, count, sizeof(Type)))

// Integers from a model saturate here, above any dimension, so that two can be multiplied.
enum { LARGEST_INTEGER = 1 << 30 };
int64_t saturate(double number);

typedef struct {
    const int64_t *at;
    size_t count;
    bool given;
} Integers;

// The attributes' types have been checked against the operator's row in the table.
const Onnx__AttributeProto *attribute(const Call *call, const char *name);
int64_t attribute_integer(const Call *call, const char *name, int64_t otherwise);
double attribute_real(const Call *call, const char *name, double otherwise);
// The position of a string attribute in `choices`, which ends with NULL. The first is the default.
bool attribute_choice(Call *call, const char *name, const char *const *choices, int *choice);

enum { NO_INPUT = 1 << 20 };
// NULL if it is absent.
Value *optional_input(const Call *call, size_t index);
bool require_constant(Call *call, const Value *value, const char *name);
// Each reads the attribute `name` or else a constant input, as opsets differ in which they use.
bool read_integers(Call *call, const char *name, size_t index, Integers *integers);
// `reals` becomes a constant, which is empty if neither is given.
bool read_reals(Call *call, const char *name, size_t index, Value *reals);
// Leaves `number` alone if neither is given.
bool read_scalar(Call *call, const char *name, size_t index, double *number);

// Resolves an axis that may count from the end.
bool resolve_axis(Call *call, int64_t axis, int rank, int *resolved);
// Resolves distinct axes. If none are given, they are all axes in order.
bool resolve_axes(Call *call, Integers axes, int rank, int resolved[MAX_RANK], size_t *count);

#endif
