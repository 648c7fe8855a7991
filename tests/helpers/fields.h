// Small seeded random fields, and their optimum by enumeration.
#ifndef MILPC_TESTS_FIELDS_H
#define MILPC_TESTS_FIELDS_H

#include "mrf/field.h"

typedef enum { TOPOLOGY_ANY, TOPOLOGY_TREE, TOPOLOGY_BIPARTITE } Topology;

typedef struct {
    uint32_t variables, fewest_labels, most_labels; // at most 16 variables and 4 labels
    Topology topology;
    double density;   // the chance of each edge that the topology allows
    double low, high; // the range of the links' costs; those of nodes lie within ±1
    double repulsion; // added to the links between equal labels
    double zeros;     // the chance that an entry is forbidden
    double penalty;   // if not zero, what such an entry costs instead
} FieldRecipe;

Field random_field(uint64_t seed, FieldRecipe recipe);
// INFINITY if no labelling is allowed.
double least_energy(const Field *field);

#endif
