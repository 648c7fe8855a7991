// Numbers from files and text, and results into files.
#include "api/problem.h"
#include "frontend/onnx/external.h"
#include "frontend/region.h"
#include "frontend/vector.h"
#include "support/file.h"

#include <string.h>

// In a file a comma may be a decimal mark, but in a list it never is. A space after each says so.
static bool parse_list(const char *text, Arena *arena, Vector *vector, Error *error) {
    char *spaced = NEW(arena, char, 2 * strlen(text) + 1);
    TRY(arena_ok(arena, error));
    size_t size = 0;
    for (; *text; text++) {
        spaced[size++] = *text;
        if (*text == ',')
            spaced[size++] = ' ';
    }
    return vector_parse(spaced, size, arena, vector, error);
}

// From the file at `path`, or else from `text`.
static bool load_vector(ApiCall *call, const char *path, const char *text) {
    milpc_vector *result = call_result(call, sizeof *result, NULL);
    TRY(result);
    Arena *arena = result_arena(result);
    Vector vector;
    TRY(text ? parse_list(text, arena, &vector, &call->error)
             : vector_read(path, arena, &vector, &call->error));
    *result = (milpc_vector){vector.values, vector.count, public_shape(&vector.shape)};
    return true;
}

milpc_status milpc_read_vector(const char *path, milpc_vector **vector, milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) && load_vector(&call, path, NULL);
    return call_end(&call, ok, vector);
}

milpc_status milpc_parse_vector(const char *text, milpc_vector **vector, milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) && load_vector(&call, NULL, text);
    return call_end(&call, ok, vector);
}

static bool parse_box(ApiCall *call, const char *text) {
    milpc_box *box = call_result(call, sizeof *box, NULL);
    Intervals intervals;
    TRY(box && intervals_parse(text, result_arena(box), &intervals, &call->error));
    *box = (milpc_box){intervals.lower, intervals.upper, intervals.count};
    return true;
}

milpc_status milpc_parse_box(const char *text, milpc_box **box, milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) && parse_box(&call, text);
    return call_end(&call, ok, box);
}

static bool write_inputs(const Graph *graph, const milpc_vector *x, const char *path,
                         Error *error) {
    TRY(check_inputs(graph, x, error));
    const Port *first = graph->ports;
    bool alone = first->role == ROLE_INPUT && shape_size(&first->shape) == x->count;
    Shape shape = alone ? first->shape : shape_vector(x->count);
    return vector_write(path, x->values, &shape, first->type, error);
}

milpc_status milpc_write_inputs(const milpc_problem *problem, const milpc_vector *x,
                                const char *path, milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) &&
              write_inputs(&problem->problem.graph, x, path, &call.error);
    return call_end(&call, ok, NULL);
}

// `file_write` finds the stream's errors.
static bool fill_with_text(FILE *stream, const void *content, Error *error) {
    (void)error;
    const milpc_text *text = content;
    (void)fwrite(text->data, 1, text->size, stream);
    return true;
}

milpc_status milpc_write_text(const milpc_text *text, const char *path, milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) && file_write(path, fill_with_text, text, &call.error);
    return call_end(&call, ok, NULL);
}

static bool is_another_file(void *output, const char *input, bool is_readable) {
    (void)is_readable;
    return !file_is_same(output, input);
}

static bool check_output(const char *output, const char *input, Error *error) {
    if (file_is_same(output, input))
        return FAIL(error, "%s: is an input, and would be overwritten", output);
    return external_visit(input, is_another_file, (void *)output) ||
           FAIL(error, "%s: is an input, the external data of %s, and would be overwritten", output,
                input);
}

milpc_status milpc_check_output(const char *output, const char *input, milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) && check_output(output, input, &call.error);
    return call_end(&call, ok, NULL);
}
