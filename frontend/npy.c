#include "frontend/npy.h"

#include "frontend/text.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { VERSION_AT = 6, LENGTH_AT = 8, HEADER_ALIGNMENT = 64 };

typedef struct {
    char kind; // NumPy's letter: f, i, u or b
    size_t width;
    bool big_endian, column_major;
    Shape shape;
} NpyHeader;

static uint64_t load_bits(const char *bytes, size_t width, bool big_endian) {
    uint64_t bits = 0;
    for (size_t i = 0; i < width; i++)
        bits = bits << 8U | (unsigned char)bytes[big_endian ? i : width - 1 - i];
    return bits;
}

static void print_bits(FILE *stream, uint64_t bits, size_t width) {
    for (size_t i = 0; i < width; i++)
        fputc((int)(bits >> (8 * i) & 0xffU), stream);
}

// The header is a Python dict. Returns where the value of `key` starts, or "".
static const char *find_value(const char *header, const char *key) {
    const char *at = strstr(header, key);
    if (!at || !at[strlen(key)])
        return "";
    at = text_skip_spaces(at + strlen(key) + 1);
    return *at == ':' ? text_skip_spaces(at + 1) : "";
}

static bool read_type(const char *at, NpyHeader *layout) {
    TRY(strlen(at) > 4 && strchr("'\"", at[0]) && strchr("<>|", at[1]) && at[4] == at[0]);
    layout->big_endian = at[1] == '>';
    layout->kind = at[2];
    layout->width = (size_t)(at[3] - '0');
    if (layout->kind == 'b')
        return layout->width == 1;
    return strchr("fiu", layout->kind) && strchr(layout->kind == 'f' ? "248" : "1248", at[3]);
}

static bool read_shape(const char *at, Shape *shape) {
    TRY(*at == '(');
    for (at = text_skip_spaces(at + 1); *at != ')'; at += strspn(at, "L, ")) {
        TRY(text_is_digit(*at) && shape->rank < MAX_RANK);
        char *end = NULL;
        shape->dims[shape->rank++] = strtoll(at, &end, 10);
        at = end;
    }
    return true;
}

static bool read_header(const char *header, NpyHeader *layout, Error *error) {
    const char *type = find_value(header, "descr");
    const char *order = find_value(header, "fortran_order");
    layout->column_major = *order == 'T';
    if (!*type || (*order != 'T' && *order != 'F') ||
        !read_shape(find_value(header, "shape"), &layout->shape))
        return FAIL(error, "the .npy header is damaged, or has more than %d axes", MAX_RANK);
    return read_type(type, layout) ||
           FAIL(error,
                "the .npy type %s is not a plain float, integer or bool; save the array as "
                "float32 or float64",
                text_excerpt(type, strcspn(type, ",")).text);
}

typedef union {
    uint32_t bits;
    float value;
} Single;

typedef union {
    uint64_t bits;
    double value;
} Double;

static double decode(const NpyHeader *layout, const char *bytes) {
    uint64_t bits = load_bits(bytes, layout->width, layout->big_endian);
    uint64_t sign = (uint64_t)1 << (8 * layout->width - 1);
    if (layout->kind != 'f')
        return layout->kind == 'i' && bits & sign ? -(double)((~bits & (sign - 1)) + 1)
                                                  : (double)bits;
    if (layout->width == 2)
        return half_decode((uint16_t)bits);
    return layout->width == 4 ? (Single){(uint32_t)bits}.value : (Double){bits}.value;
}

static size_t column_major_index(const Shape *shape, size_t row_major_index) {
    int64_t coordinates[MAX_RANK];
    shape_coordinates(shape, row_major_index, coordinates);
    int64_t index = 0;
    for (int axis = shape->rank - 1; axis >= 0; axis--)
        index = index * shape->dims[axis] + coordinates[axis];
    return (size_t)index;
}

static bool read_values(const char *data, size_t size, const NpyHeader *layout, size_t most,
                        Arena *arena, Vector *vector, Error *error) {
    size_t count = shape_size(&layout->shape);
    if (count > most)
        return FAIL(error, "more values than the limit of %zu", most);
    if (size != count * layout->width)
        return FAIL(error, "a .npy array of shape %s takes %zu bytes, but the file has %zu",
                    shape_text(&layout->shape).text, count * layout->width, size);
    *vector = (Vector){NEW(arena, double, count), count, layout->shape,
                       layout->kind == 'u' && layout->width == 1};
    TRY(arena_ok(arena, error));
    for (size_t i = 0; i < count; i++) {
        size_t stored = layout->column_major ? column_major_index(&layout->shape, i) : i;
        vector->values[i] = decode(layout, data + stored * layout->width);
    }
    return true;
}

bool npy_parse(const char *data, size_t size, size_t most, Arena *arena, Vector *vector,
               Error *error) {
    if (data[VERSION_AT] < 1 || data[VERSION_AT] > 3)
        return FAIL(error, "not a .npy file of version 1, 2 or 3");
    size_t header_at = LENGTH_AT + (data[VERSION_AT] == 1 ? 2 : 4);
    size_t length =
        size < header_at ? 0 : load_bits(data + LENGTH_AT, header_at - LENGTH_AT, false);
    if (header_at + length > size)
        return FAIL(error, "the .npy file ends inside its header");
    char *header = strndup(data + header_at, length);
    NpyHeader layout = {0};
    bool ok = header ? read_header(header, &layout, error) : FAIL_MEMORY(error);
    free(header);
    size_t values_at = header_at + length;
    return ok &&
           read_values(data + values_at, size - values_at, &layout, most, arena, vector, error);
}

static size_t exact_width(const double *values, size_t count, FloatType type) {
    static const size_t WIDTHS[] = {[FLOAT_16] = 2, [FLOAT_32] = 4, [FLOAT_64] = 8};
    size_t width = WIDTHS[type];
    for (size_t i = 0; i < count; i++) {
        if (width == 2 && half_decode(half_encode(values[i])) != values[i])
            width = 4;
        if (width == 4 && (fabs(values[i]) > FLT_MAX || (float)values[i] != values[i]))
            width = 8;
    }
    return width;
}

void npy_print(FILE *stream, const double *values, const Shape *shape, FloatType type) {
    size_t count = shape_size(shape);
    size_t width = exact_width(values, count, type);
    ShapeText dims = shape_text(shape);
    char header[HEADER_ALIGNMENT + sizeof dims];
    int length = snprintf(header, sizeof header,
                          "{'descr': '<f%zu', 'fortran_order': False, 'shape': (%.*s%s)}", width,
                          (int)strlen(dims.text) - 2, dims.text + 1, shape->rank == 1 ? "," : "");
    int header_at = LENGTH_AT + 2;
    int padded = ((header_at + length) / HEADER_ALIGNMENT + 1) * HEADER_ALIGNMENT - header_at;
    fputs(NPY_MAGIC, stream);
    print_bits(stream, 1, 2);
    print_bits(stream, (uint64_t)padded, 2);
    fprintf(stream, "%-*s\n", padded - 1, header);
    for (size_t i = 0; i < count; i++) {
        if (width == 2)
            print_bits(stream, half_encode(values[i]), width);
        else if (width == 4)
            print_bits(stream, (Single){.value = (float)values[i]}.bits, width);
        else
            print_bits(stream, (Double){.value = values[i]}.bits, width);
    }
}
