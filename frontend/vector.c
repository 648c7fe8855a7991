#include "frontend/vector.h"

#include "frontend/npy.h"
#include "frontend/text.h"
#include "support/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// These part values, as commas and semicolons do, but may stand anywhere.
#define BLANKS " \t\v\f[]()\""
#define ENDS_VALUE BLANKS ",;\r\n"

typedef struct {
    const char *start;
    const char *at; // the place of any error
    Arena *arena;
    Vector *vector;
    size_t capacity;
    // What tells the "0,5" of a decimal comma from the "0,5" of two integers.
    const char *pair; // the first run of just two numbers with only a comma between them
    size_t runs;      // of numbers with only commas between them
    bool commas_part; // a decimal point, a run of three or nested brackets show that they do
    Error *error;
} VectorParser;

static const char *advice(const VectorParser *parser, size_t length) {
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)parser->at[i] > '~')
            return "; use ASCII digits, signs and spaces";
    return parser->vector->count ? "" : "; give only the values, with no header";
}

static bool read_value(VectorParser *parser) {
    Vector *vector = parser->vector;
    size_t length = strcspn(parser->at, ENDS_VALUE);
    double value = 0;
    if (text_number(parser->at, &value) != parser->at + length)
        return FAIL(parser->error, "'%s' is not a finite number%s",
                    text_excerpt(parser->at, length).text, advice(parser, length));
    if (parser->at > parser->start && parser->at[-1] == '(' && parser->at[length] == ')')
        return FAIL(parser->error,
                    "'(%s)' could be a spreadsheet's negative number; drop the parentheses, and "
                    "write a minus sign if it is",
                    text_excerpt(parser->at, length).text);
    if (vector->count == MAX_VECTOR_VALUES)
        return FAIL(parser->error, "more values than the limit of %d", MAX_VECTOR_VALUES);
    vector->values = arena_grow(parser->arena, vector->values, &parser->capacity, vector->count + 1,
                                sizeof value);
    TRY(arena_ok(parser->arena, parser->error));
    vector->values[vector->count++] = value;
    parser->commas_part |= memchr(parser->at, '.', length) != NULL;
    parser->at += length;
    return true;
}

static bool read_run(VectorParser *parser) {
    const char *first = parser->at;
    size_t count = 1;
    TRY(read_value(parser));
    for (; parser->at[0] == ',' && text_is_digit(parser->at[1]); count++) {
        parser->at++;
        TRY(read_value(parser));
    }
    // Quotes or a semicolon around a run make it one cell.
    parser->runs += 1 + (*parser->at == '"' || *parser->at == ';');
    parser->commas_part |= count > 2;
    if (count == 2 && !parser->pair)
        parser->pair = first;
    return true;
}

// A '#' starts a comment, unless it is a spreadsheet's error, such as #N/A.
static bool ends_line(const char *at) {
    return *at == '#' ? at[1] < 'A' || at[1] > 'Z' : !*at || *at == '\r' || *at == '\n';
}

// Spreadsheets pad a line with empty cells, but an empty cell before a value stands for one.
static bool read_line(VectorParser *parser) {
    size_t count_before = parser->vector->count;
    size_t separators = 0;
    for (;;) {
        parser->commas_part |= strncmp(parser->at, "[[", 2) == 0;
        parser->at += strspn(parser->at, BLANKS);
        if (ends_line(parser->at))
            break;
        if (*parser->at == ',' || *parser->at == ';') {
            separators++;
            parser->at++;
            continue;
        }
        if (separators > (parser->vector->count > count_before ? 1U : 0U))
            return FAIL(parser->error, "a value is missing before '%s'",
                        text_excerpt(parser->at, strcspn(parser->at, ENDS_VALUE)).text);
        separators = 0;
        TRY(read_run(parser));
    }
    parser->at += strcspn(parser->at, "\r\n");
    parser->at += strspn(parser->at, "\r\n");
    return true;
}

static bool read_lines(VectorParser *parser) {
    while (*parser->at)
        TRY(read_line(parser));
    if (!parser->pair || parser->runs == 1 || parser->commas_part)
        return true;
    parser->at = parser->pair;
    return FAIL(parser->error,
                "'%s' could be one number with a decimal comma, or two; write a decimal point, or "
                "a space after the comma",
                text_excerpt(parser->at, strcspn(parser->at, BLANKS ";\r\n")).text);
}

static bool parse_text(const char *data, size_t size, Arena *arena, Vector *vector, Error *error) {
    const char *start = NULL;
    TRY(text_begin(data, size, &start, error));
    VectorParser parser = {start, start, arena, vector, .error = error};
    if (!read_lines(&parser)) {
        if (strpbrk(start, "\r\n"))
            error_prefix(error, "line %zu: ", text_line(start, parser.at));
        return false;
    }
    vector->shape = shape_vector(vector->count);
    return true;
}

bool vector_parse(const char *data, size_t size, Arena *arena, Vector *vector, Error *error) {
    *vector = (Vector){0};
    if (strncmp(data, "PK\3\4", 4) == 0)
        return FAIL(error, "this is a zip archive, such as .npz, .pt or .xlsx; save the values as "
                           ".npy or as text");
    if (strncmp(data, "\x89PNG", 4) == 0 || strncmp(data, "\xff\xd8\xff", 3) == 0)
        return FAIL(error, "this is a picture; save its values, as the model takes them, as .npy");
    TRY(is_npy(data) ? npy_parse(data, size, MAX_VECTOR_VALUES, arena, vector, error)
                     : parse_text(data, size, arena, vector, error));
    for (size_t i = 0; i < vector->count; i++)
        if (!isfinite(vector->values[i]))
            return FAIL(error, "the value at index %zu is NaN or infinite", i);
    return vector->count || FAIL(error, "there are no values");
}

bool vector_read(const char *path, Arena *arena, Vector *vector, Error *error) {
    Bytes bytes;
    TRY(file_read(path, MAX_VECTOR_BYTES, &bytes, error));
    bool ok = vector_parse(bytes.data, bytes.size, arena, vector, error);
    free(bytes.data);
    if (!ok)
        error_prefix(error, "%s: ", path);
    return ok;
}

// Whether `fine` comes from `coarse` by splitting axes, as a picture does from its flat form.
static bool splits_axes(const Shape *fine, const Shape *coarse) {
    int axis = 0;
    for (int whole = 0; whole < coarse->rank; whole++) {
        int64_t length = 1;
        while (axis < fine->rank && length < coarse->dims[whole])
            length *= fine->dims[axis++];
        TRY(length == coarse->dims[whole]);
    }
    return true;
}

bool vector_fits_inputs(const Vector *vector, const Graph *graph, Error *error) {
    size_t inputs = graph->variable_count[ROLE_INPUT];
    if (vector->count != inputs)
        return FAIL(error, "found %zu value%s, but the model takes %zu", vector->count,
                    vector->count == 1 ? "" : "s", inputs);
    Shape given = shape_squeeze(&vector->shape);
    for (const Port *port = graph->ports; port < graph->ports + graph->port_count; port++) {
        Shape wanted = shape_squeeze(&port->shape);
        if (port->role == ROLE_INPUT && shape_size(&wanted) == inputs &&
            !splits_axes(&given, &wanted) && !splits_axes(&wanted, &given))
            return FAIL(error,
                        "the array has the shape %s, but the model takes %s; put its axes in that "
                        "order",
                        shape_text(&vector->shape).text, shape_text(&port->shape).text);
    }
    return true;
}

typedef struct {
    const double *values;
    const Shape *shape;
    FloatType type;
} Array;

static bool fill_npy(FILE *stream, const void *content, Error *error) {
    (void)error;
    const Array *array = content;
    npy_print(stream, array->values, array->shape, array->type);
    return true;
}

bool vector_write(const char *path, const double *values, const Shape *shape, FloatType type,
                  Error *error) {
    return file_write(path, fill_npy, &(Array){values, shape, type}, error);
}
