// Names that every solver reads, from node names that may hold anything.
#include "backend/lowering/lowering.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_NODE_NAME = 20, COORDINATES_CAPACITY = MAX_RANK * 21 + 1 };

void name_after_prefix(Lowering *lowering) {
    const char *prefix = lowering->program->prefix;
    if (lowering->settings->named)
        lowering->stem = prefix ? prefix : "";
}

// The node's number makes the stem unique. Exporters put what tells nodes apart last in a name.
void name_after_node(Lowering *lowering, const Node *node) {
    name_after_prefix(lowering);
    if (!lowering->stem)
        return;
    char tail[LONGEST_NODE_NAME + 2] = "";
    char *start = tail + LONGEST_NODE_NAME;
    *start = '_';
    for (size_t i = strlen(node->name); i > 0 && start > tail; i--)
        if (strchr(NAME_LETTERS NAME_DIGITS, node->name[i - 1]))
            *--start = node->name[i - 1];
        else if (*start != '_')
            *--start = '_';
    lowering->stem = arena_format(&lowering->program->arena, "%sn%td_%s", lowering->stem,
                                  node - lowering->problem->graph.nodes, start + (*start == '_'));
}

const char *make_name(Lowering *lowering, const char *role, size_t index) {
    if (!lowering->stem)
        return NULL;
    return arena_format(&lowering->program->arena, "%s%s%zu", lowering->stem, role, index);
}

// As in "_2_0_1", without a batch axis of size 1.
static void write_coordinates(const Shape *shape, size_t index, char text[COORDINATES_CAPACITY]) {
    int64_t coordinates[MAX_RANK];
    shape_coordinates(shape, index, coordinates);
    *text = '\0';
    for (int axis = shape->rank > 1 && shape->dims[0] == 1; axis < shape->rank; axis++) {
        size_t length = strlen(text);
        (void)snprintf(text + length, COORDINATES_CAPACITY - length, "_%" PRId64,
                       coordinates[axis]);
    }
}

const char *selector_name(Lowering *lowering, const Node *node, size_t group, uint32_t candidate) {
    const Max *max = &node->max;
    if (!lowering->stem)
        return NULL;
    Shape row = shape_vector(max->starts[group + 1] - max->starts[group]);
    char output[COORDINATES_CAPACITY];
    char input[COORDINATES_CAPACITY];
    write_coordinates(&node->shape, group, output);
    if (max->pool)
        write_coordinates(&max->pool->input_shape, max->candidates[candidate] - max->pool->source,
                          input);
    else
        write_coordinates(&row, candidate - max->starts[group], input);
    return arena_format(&lowering->program->arena, "%sz%s_from%s", lowering->stem, output, input);
}
