// The cases of a property, in groups that share a box and so a circuit.
#ifndef MILPC_SEARCH_GROUPS_H
#define MILPC_SEARCH_GROUPS_H

#include "search/cases.h"

typedef struct {
    const size_t *members; // indices of cases, ascending
    size_t count;
    // For the search: no point in it has a smaller value, and so many members are open.
    double bound;
    size_t open_count;
} Group;

// Leaves out the cases whose box is empty. The groups live in the cases' arena, in the order of
// their first members. `scratch` has the size of the inputs.
bool groups_find(Cases *cases, const Box *region, Box *scratch, Group **groups, size_t *count,
                 Error *error);
bool group_box(const Cases *cases, const Group *group, const Box *region, Box *box, Box *scratch,
               Error *error);

#endif
