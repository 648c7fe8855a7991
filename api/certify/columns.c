// Puts a table's columns in the model's order, where its header tells.
#include "api/certify/survey.h"

#include <ctype.h>
#include <string.h>

#define BY_POSITION "to go by position, remove the header"

static const char *skip_punctuation(const char *name) {
    return name + strspn(name, " _-.,:/()[]%");
}

// Exporters turn "Weight (kg)" into "Weight__kg_".
static bool are_alike(const char *a, const char *b) {
    for (;; a++, b++) {
        a = skip_punctuation(a);
        b = skip_punctuation(b);
        if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return !*a && !*b;
    }
}

// Returns `count` if no single column has that name.
static size_t find_column(const char *const *titles, size_t count, const char *name) {
    size_t found = count;
    size_t alike = 0;
    for (size_t c = 0; c < count; c++) {
        if (strcmp(titles[c], name) == 0)
            return c;
        if (are_alike(titles[c], name)) {
            found = c;
            alike++;
        }
    }
    return alike == 1 ? found : count;
}

// As with p0, p1, p10, p2: the model may have been trained in either order.
static bool check_numbering(const char *const *titles, size_t count, Error *error) {
    size_t stem = strcspn(titles[0], "0123456789");
    size_t fall = 0;
    double last = -1;
    for (size_t c = 0; c < count; c++) {
        if (strncmp(titles[c], titles[0], stem) != 0 || !titles[c][stem])
            return true;
        double number = 0;
        for (const char *digit = titles[c] + stem; *digit; digit++) {
            if (!isdigit((unsigned char)*digit))
                return true;
            number = 10 * number + (*digit - '0');
        }
        fall = !fall && number < last ? c : fall;
        last = number;
    }
    return !fall || FAIL(error,
                         "the data's column '%.100s' comes after '%.100s', so the order is not "
                         "clear; sort the columns or, " BY_POSITION,
                         titles[fall], titles[fall - 1]);
}

static bool reorder(Survey *survey, const size_t *column_of, Error *error) {
    size_t total = survey->data->count * survey->size;
    double *inputs = NEW(&survey->arena, double, total);
    TRY(arena_ok(&survey->arena, error));
    for (size_t row = 0; row < total; row += survey->size)
        for (size_t i = 0; i < survey->size; i++)
            inputs[row + i] = survey->inputs[row + column_of[i]];
    survey->inputs = inputs;
    return true;
}

bool survey_match_columns(Survey *survey, Error *error) {
    const Graph *graph = &survey->model->problem.graph;
    const char *const *titles = survey->data->titles;
    size_t count = survey->size;
    survey->inputs = survey->data->inputs;
    // A wrong size is refused with its row.
    if (!titles || !count || count != graph->variable_count[ROLE_INPUT])
        return true;
    size_t *column_of = NEW(&survey->arena, size_t, count);
    bool *taken = NEW(&survey->arena, bool, count);
    TRY(arena_ok(&survey->arena, error));
    const char *unmatched = NULL;
    const char *moved = NULL;
    size_t i = 0;
    for (const Port *port = graph->ports; port < graph->ports + graph->port_count; port++) {
        size_t size = port->role == ROLE_INPUT ? shape_size(&port->shape) : 0;
        size_t column = size == 1 ? find_column(titles, count, port->name) : count;
        if (column < count && !taken[column]) {
            taken[column] = true;
            column_of[i] = column;
            moved = column != i ? titles[column] : moved;
        } else if (size) {
            unmatched = port->name;
        }
        i += size;
    }
    if (!unmatched)
        return !moved || reorder(survey, column_of, error);
    return moved ? FAIL(error,
                        "the data's column '%.100s' is not in the place of that input, and no "
                        "column stands for all of '%.100s'; rename the columns or, " BY_POSITION,
                        moved, unmatched)
                 : check_numbering(titles, count, error);
}
