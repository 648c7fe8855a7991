// Labelled samples from .npz, .npy and CSV files.
#include "api/problem.h"
#include "frontend/npy.h"
#include "frontend/sheet.h"
#include "support/file.h"

#include <math.h>
#include <minizip/unzip.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { IGNORE_CASE = 2 }; // to minizip

static bool unpack_array(unzFile archive, Arena *arena, Vector *array, Error *error) {
    unz_file_info64 member;
    if (unzGetCurrentFileInfo64(archive, &member, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK)
        return FAIL(error, "the archive is damaged");
    if (member.uncompressed_size > MAX_DATA_BYTES)
        return FAIL(error, "larger than the limit of %d MiB", MAX_DATA_BYTES >> 20);
    Bytes bytes = {calloc(member.uncompressed_size + 1, 1), member.uncompressed_size};
    if (!bytes.data)
        return FAIL_MEMORY(error);
    bool ok = unzOpenCurrentFile(archive) == UNZ_OK &&
              unzReadCurrentFile(archive, bytes.data, bytes.size) == (int)bytes.size &&
              unzCloseCurrentFile(archive) == UNZ_OK && is_npy(bytes.data);
    ok = ok ? npy_parse(bytes.data, bytes.size, MAX_DATA_VALUES, arena, array, error)
            : FAIL(error, "the archive is damaged");
    free(bytes.data);
    return ok;
}

// Takes the first of the names that is there.
static bool find_array(unzFile archive, const char *names, Arena *arena, Vector *array,
                       Error *error) {
    for (const char *at = names; *at; at += strspn(at, ", ")) {
        char member[32];
        int length = (int)strcspn(at, ",");
        (void)snprintf(member, sizeof member, "%.*s.npy", length, at);
        at += length;
        if (unzLocateFile(archive, member, IGNORE_CASE) != UNZ_OK)
            continue;
        if (unpack_array(archive, arena, array, error))
            return true;
        error_prefix(error, "%s: ", member);
        return false;
    }
    return FAIL(error,
                "has no array under any of the names %s; save it by numpy.savez(FILE, x=, y=)",
                names);
}

// `labels` may be NULL.
static bool read_archive(const char *path, Arena *arena, Vector *inputs, Vector *labels,
                         Error *error) {
    unzFile archive = file_is_regular(path) ? unzOpen64(path) : NULL;
    if (!archive)
        return FAIL(error, "the archive is damaged, compressed again or not a regular file");
    // A test set's samples never go with another set's labels.
    bool has_test_set = unzLocateFile(archive, "x_test.npy", IGNORE_CASE) == UNZ_OK ||
                        unzLocateFile(archive, "test_images.npy", IGNORE_CASE) == UNZ_OK;
    bool ok = find_array(archive,
                         has_test_set ? "x_test, test_images"
                                      : "x, images, inputs, data, features, arr_0",
                         arena, inputs, error) &&
              (!labels || find_array(archive,
                                     has_test_set ? "y_test, test_labels"
                                                  : "y, labels, label, targets, target, arr_1",
                                     arena, labels, error));
    unzClose(archive);
    return ok;
}

static bool is_mostly_whole(const Sheet *sheet, size_t column) {
    size_t whole = 0;
    for (size_t r = 0; r < sheet->rows; r++) {
        double value = sheet->values[r * sheet->columns + column];
        whole += value == floor(value);
    }
    return 2 * whole >= sheet->rows;
}

// How many columns have that title, or with NULL a title for labels.
static size_t find_title(const Sheet *sheet, const char *title, size_t *column) {
    size_t found = 0;
    for (size_t c = 0; sheet->titles && c < sheet->columns; c++)
        if (title ? !strcasecmp(sheet->titles[c], title) : sheet_is_label_title(sheet->titles[c])) {
            *column = c;
            found++;
        }
    return found;
}

static bool names_column(const Sheet *sheet, const char *place, size_t *column) {
    *column = strcmp(place, "first") == 0 ? 0 : sheet->columns - 1;
    return find_title(sheet, place, column) == 1 || !strcmp(place, "first") ||
           !strcmp(place, "last");
}

static bool guess_column(const Sheet *sheet, size_t *column, Error *error) {
    size_t last = sheet->columns - 1;
    size_t titled = find_title(sheet, NULL, column);
    if (titled == 1 ||
        (!titled && find_title(sheet, "y", column) == 1 && (*column == 0 || *column == last)))
        return true;
    *column = is_mostly_whole(sheet, 0) ? 0 : last;
    return (!titled && is_mostly_whole(sheet, 0) != is_mostly_whole(sheet, last)) ||
           FAIL(error, "it is not clear which column has the labels; give --labels first, last, a "
                       "column's title or a file");
}

static bool split_column(const Sheet *sheet, size_t column, Arena *arena, Vector *inputs,
                         Vector *labels, Error *error) {
    *labels = (Vector){NEW(arena, double, sheet->rows), .count = sheet->rows};
    TRY(arena_ok(arena, error));
    inputs->count = 0;
    for (size_t i = 0; i < sheet->rows * sheet->columns; i++)
        if (i % sheet->columns == column)
            labels->values[i / sheet->columns] = sheet->values[i];
        else
            inputs->values[inputs->count++] = sheet->values[i];
    inputs->shape.dims[1]--;
    if (sheet->titles)
        memmove((void *)(sheet->titles + column), (const void *)(sheet->titles + column + 1),
                (sheet->columns - column - 1) * sizeof *sheet->titles);
    return true;
}

// A plain list, or a table of one column as pandas writes it, with a header or an index.
static bool read_labels(const char *path, size_t count, Arena *arena, Vector *labels,
                        Error *error) {
    bool is_list = vector_read(path, arena, labels, error);
    Bytes bytes;
    if ((is_list && labels->count == count) ||
        !file_read(path, MAX_DATA_BYTES, &bytes, &(Error){""}))
        return is_list;
    Sheet sheet = {0};
    bool is_column = !is_npy(bytes.data) &&
                     sheet_parse(path, bytes.data, bytes.size, arena, &sheet, &(Error){""}) &&
                     sheet.columns == 1;
    free(bytes.data);
    if (is_column)
        *labels = (Vector){sheet.values, .count = sheet.rows};
    return is_column || is_list;
}

static bool take_labels(const Sheet *sheet, const char *place, Arena *arena, Vector *inputs,
                        Vector *labels, Error *error) {
    size_t column = 0;
    bool is_table = inputs->shape.rank == 2;
    if (place && !(is_table && names_column(sheet, place, &column)))
        return access(place, F_OK) == 0
                   ? read_labels(place, sheet->rows, arena, labels, error)
                   : FAIL(error, "--labels %s names no file, and no single column", place);
    if (!is_table)
        return FAIL(error, "an array of the shape %s has no column of labels; give --labels FILE",
                    shape_text(&inputs->shape).text);
    return (place || guess_column(sheet, &column, error)) &&
           split_column(sheet, column, arena, inputs, labels, error);
}

// `sheet` is empty unless the file is CSV, which has been read already.
static bool read_samples(const char *path, const Bytes *bytes, Sheet sheet, const char *place,
                         milpc_data *data, Error *error) {
    Arena *arena = result_arena(data);
    Vector inputs = {sheet.values, .shape = {2, {(int64_t)sheet.rows, (int64_t)sheet.columns}}};
    Vector labels = {0};
    TRY(sheet.rows ||
        (is_npy(bytes->data)
             ? npy_parse(bytes->data, bytes->size, MAX_DATA_VALUES, arena, &inputs, error)
             : read_archive(path, arena, &inputs, place ? NULL : &labels, error)));
    if (!inputs.shape.rank || !shape_size(&inputs.shape))
        return FAIL(error, "has no samples");
    sheet.values = inputs.values;
    sheet.rows = inputs.shape.dims[0];
    sheet.columns = inputs.shape.dims[1];
    TRY(labels.values || take_labels(&sheet, place, arena, &inputs, &labels, error));
    if (place && labels.count == sheet.rows + 1 && labels.values[0] == 0)
        return FAIL(error,
                    "there are %zu samples, but %zu labels; if the first 0 is pandas' header, "
                    "remove it or write 'label'",
                    sheet.rows, labels.count);
    if (labels.count != sheet.rows)
        return FAIL(error, "there are %zu samples, but %zu labels; give one number for each",
                    sheet.rows, labels.count);
    *data = (milpc_data){inputs.values,
                         labels.values,
                         sheet.rows,
                         {.rank = inputs.shape.rank - 1},
                         inputs.is_bytes,
                         .lines = sheet.lines,
                         .titles = sheet.titles};
    memcpy(data->shape.dims, inputs.shape.dims + 1, data->shape.rank * sizeof(int64_t));
    return true;
}

static bool read_data(ApiCall *call, const char *path, const char *labels) {
    Error *error = &call->error;
    milpc_data *data = call_result(call, sizeof *data, NULL);
    Bytes bytes;
    TRY(data && file_read(path, MAX_DATA_BYTES, &bytes, error));
    Sheet sheet = {0};
    bool ok = is_npy(bytes.data) || strncmp(bytes.data, "PK\3\4", 4) == 0 ||
              sheet_parse(path, bytes.data, bytes.size, result_arena(data), &sheet, error);
    if (ok && !read_samples(path, &bytes, sheet, labels, data, error)) {
        error_prefix(error, "%s: ", path);
        ok = false;
    }
    free(bytes.data);
    return ok;
}

milpc_status milpc_read_data(const char *path, const char *labels, milpc_data **data,
                             milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) && read_data(&call, path, labels);
    return call_end(&call, ok, data);
}
