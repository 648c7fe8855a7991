// Any bytes, read as a vector (.npy or text), a box or an objective, are refused with a message or
// give finite numbers.
#include "frontend/vector.h"
#include "frontend/objective.h"
#include "frontend/region.h"
#include "frontend/text.h"
#include "ir/operator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool vector_is_sound(const char *text, size_t size, Graph *graph) {
    Vector vector;
    Error error = {""};
    if (!vector_parse(text, size, &graph->arena, &vector, &error))
        return error.message[0];
    return shape_size(&vector.shape) == vector.count && all_finite(vector.values, vector.count) &&
           (!vector_fits_inputs(&vector, graph, &error) ||
            vector.count == graph->variable_count[ROLE_INPUT]);
}

static bool box_is_sound(const char *text, Graph *graph) {
    Intervals box;
    Formula property;
    Error error = {""};
    if (!intervals_parse(text, &graph->arena, &box, &error) ||
        !region_box(graph, &box, &property, &error))
        return error.message[0];
    return property.child_count == 2 * graph->variable_count[ROLE_INPUT];
}

static bool objective_is_sound(const char *text, Graph *graph) {
    Expression objective;
    Error error = {""};
    if (!objective_parse(text, graph, &objective, &error))
        return error.message[0];
    for (const Term *term = objective.terms; term < objective.terms + objective.count; term++)
        TRY(isfinite(term->coefficient) && term->index < graph->variable_count[term->role]);
    return isfinite(objective.constant);
}

static bool number_agrees_with_strtod(const char *text) {
    double value = 0;
    const char *end = text_number(text, &value);
    return !end || *end == 'x' || *end == 'X' || value == strtod(text, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Graph graph = {0};
    Error error;
    char *text = calloc(size + 1, 1);
    if (text && graph_add_port(&graph, (Port){ROLE_INPUT, "x", .shape = {2, {2, 3}}}, &error) &&
        graph_add_port(&graph, (Port){ROLE_OUTPUT, "y", .shape = {1, {4}}}, &error)) {
        memcpy(text, data, size);
        if (!vector_is_sound(text, size, &graph) || !box_is_sound(text, &graph) ||
            !objective_is_sound(text, &graph) || !number_agrees_with_strtod(text))
            abort();
    }
    free(text);
    graph_free(&graph);
    return 0;
}
