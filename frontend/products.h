// Products and quotients of variables in an objective or a property. Each becomes a node of the
// graph, and expressions name it as a hidden variable after the model's own.
#ifndef MILPC_FRONTEND_PRODUCTS_H
#define MILPC_FRONTEND_PRODUCTS_H

#include "ir/property.h"

enum { MOST_STATED_PRODUCTS = 1 << 16 };

typedef struct {
    Expression factors[2];
    bool divides;
    // Of a query's typed arithmetic, whose overflow the graph must rule out; else NULL and 0.
    const FloatFormat *format;
    double largest_variable;
} StatedProduct;

typedef struct {
    Arena *arena; // for these, and their factors
    StatedProduct *at;
    size_t count, capacity;
    size_t first_hidden;
} StatedProducts;

// The graph has `first_hidden` hidden variables so far.
bool products_attach(const StatedProducts *products, Graph *graph, Error *error);

#endif
