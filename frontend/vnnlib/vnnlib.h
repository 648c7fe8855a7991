// VNN-LIB 1.0 and 2.0. Reading a query tells which networks it speaks of; once their models are
// imported, binding checks them against it and yields the property.
#ifndef MILPC_FRONTEND_VNNLIB_VNNLIB_H
#define MILPC_FRONTEND_VNNLIB_VNNLIB_H

#include "frontend/products.h"
#include "ir/property.h"

enum {
    MAX_QUERY_BYTES = 256 << 20,
    MAX_QUERY_NESTING = 5000,      // of parentheses
    MAX_QUERY_TERMS = 1 << 23,     // and as many comparisons
    MAX_QUERY_DECLARATIONS = 1000, // networks and tensors of a 2.0 query
};

typedef struct {
    const char *name;      // letters, digits, '_' and '-'
    const char *onnx_name; // of a hidden tensor, else NULL: untrusted bytes
    const char *type;      // "real", "float16", "float32" or "float64"
    Shape shape;           // also gives the model's symbolic dimensions their values
    Role role;
    size_t first; // its elements are graph->variables[role][first], and on
    size_t line;
} DeclaredTensor;

typedef enum { RELATION_NONE, RELATION_EQUAL, RELATION_ISOMORPHIC } NetworkRelation;

typedef struct {
    const char *name;
    NetworkRelation relation; // an equal network takes the model of the one that it is related to
    size_t related;           // the index of that earlier network
    // As declared. An `initialized` input is left out, since it is a constant of the model.
    const DeclaredTensor *tensors;
    size_t tensor_count;
    size_t line;
} DeclaredNetwork;

typedef struct {
    const char *source;              // the file's name, for messages
    const DeclaredNetwork *networks; // none in a 1.0 query, which speaks of one model
    size_t network_count;
    size_t variable_count[ROLE_COUNT];
    bool over_reals;         // every declared tensor has VNN-LIB 2.0's type `real`
    Formula property;        // take it from `vnnlib_bind`
    StatedProducts products; // that it names; attach them after binding
} Query;

// The network's tensor at `position` among those of its role, or NULL past the last.
const DeclaredTensor *network_tensor(const DeclaredNetwork *network, Role role, size_t position);

// Reads a plain or gzipped file. The query and its property live in `arena`, which is best that of
// the graph to be. Literals and arithmetic have the floating-point type of the variables beside
// them, unless `over_reals` (--real) is set.
bool vnnlib_read(const char *path, bool over_reals, Arena *arena, Query *query, Error *error);
// The same for text with a NUL after its `size` bytes. Messages call it `source`.
bool vnnlib_parse(const char *text, size_t size, const char *source, bool over_reals, Arena *arena,
                  Query *query, Error *error);
// `graph` holds a model for each network (an equal one too), imported in the query's order, with
// its input ports first and a hidden port for each hidden tensor, in the order declared.
bool vnnlib_bind(const Query *query, const Graph *graph, Formula *property, Error *error);

#endif
