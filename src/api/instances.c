// The list of a batch's instances.
#include "api/call.h"
#include "frontend/table.h"
#include "frontend/text.h"
#include "support/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *path;
    Arena *arena;
    milpc_instance *instances;
    size_t count, capacity;
    size_t model_column, property_column, timeout_column;
} Listing;

// The row's last, empty cell if no column has that title.
static size_t find_column(const TableRow *row, const char *title) {
    size_t column = 0;
    while (column < MAX_TABLE_COLUMNS && strcasecmp(row->cells[column], title) != 0)
        column++;
    return column;
}

static const char *beside_list(const Listing *listing, const char *name) {
    const char *slash = strrchr(listing->path, '/');
    int folder = slash && *name != '/' ? (int)(slash + 1 - listing->path) : 0;
    return arena_format(listing->arena, "%.*s%s", folder, listing->path, name);
}

static bool add_instance(Listing *listing, const TableRow *row, Error *error) {
    const char *model = row->cells[listing->model_column];
    const char *property = row->cells[listing->property_column];
    const char *seconds = row->cells[listing->timeout_column];
    if (!*model || !*property || strpbrk(model, "\r\n") || strpbrk(property, "\r\n"))
        return FAIL(error,
                    "expected three cells, MODEL,PROPERTY,SECONDS, in the row that starts '%s'",
                    text_excerpt(row->cells[0], strlen(row->cells[0])).text);
    double timeout = INFINITY;
    if (*seconds && strcasecmp(seconds, "inf") != 0 &&
        (text_number(seconds, &timeout) != strchr(seconds, '\0') || timeout < 0))
        return FAIL(error, "'%s' is not a number of seconds",
                    text_excerpt(seconds, strlen(seconds)).text);
    listing->instances = arena_grow(listing->arena, listing->instances, &listing->capacity,
                                    listing->count + 1, sizeof *listing->instances);
    TRY(arena_ok(listing->arena, error));
    listing->instances[listing->count++] = (milpc_instance){
        model, property, beside_list(listing, model), beside_list(listing, property), timeout};
    return true;
}

static bool take_row(void *context, const TableRow *row, Error *error) {
    Listing *listing = context;
    if (find_column(row, "onnx") == MAX_TABLE_COLUMNS)
        return add_instance(listing, row, error);
    listing->model_column = find_column(row, "onnx");
    listing->property_column = find_column(row, "vnnlib");
    listing->timeout_column = find_column(row, "timeout");
    return true;
}

static bool read_instances(Call *call, const char *path) {
    milpc_instance_list *list = call_result(call, sizeof *list, NULL);
    Bytes bytes;
    TRY(list && file_read(path, MAX_TABLE_BYTES, &bytes, &call->error));
    Listing listing = {path, result_arena(list), .property_column = 1, .timeout_column = 2};
    bool ok =
        table_parse(path, bytes.data, bytes.size, listing.arena, take_row, &listing, &call->error);
    free(bytes.data);
    const char *dot = strrchr(path, '.');
    size_t stem = dot && strcasecmp(dot, ".csv") == 0 ? (size_t)(dot - path) : strlen(path);
    *list = (milpc_instance_list){listing.instances, listing.count,
                                  arena_format(listing.arena, "%.*s.results.csv", (int)stem, path)};
    return ok && (list->count || FAIL(&call->error, "%s: lists no instance", path));
}

milpc_status milpc_read_instances(const char *path, milpc_instance_list **list,
                                  milpc_error *error) {
    Call call;
    bool ok = call_begin(&call, NULL, error) && read_instances(&call, path);
    return call_end(&call, ok, list);
}
