// The list of a batch's instances.
#include "api/call.h"
#include "frontend/pairs.h"
#include "frontend/table.h"
#include "frontend/text.h"
#include "frontend/vnnlib/vnnlib.h"
#include "support/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

typedef struct {
    const char *path;
    Arena *arena;
    milpc_instance *instances;
    size_t count, capacity;
    size_t model_column, property_column, timeout_column, expected_column;
    // Without a header, a fourth column may hold anything, unless it holds a verdict somewhere.
    bool has_expectations;
    const char *stray; // the first cell there that is no verdict
    size_t stray_line;
    bool escaped; // it is a file of results
} Listing;

// The row's last, empty cell if no column has that title.
static size_t find_column(const TableRow *row, const char *title) {
    size_t column = 0;
    while (column < MAX_TABLE_COLUMNS && strcasecmp(row->cells[column], title) != 0)
        column++;
    return column;
}

// VNN-COMP stores its files gzipped, under lists that leave out the ending.
static const char *find_file(const Listing *listing, const char *name) {
    int folder = file_folder_length(listing->path, name);
    const char *plain = arena_format(listing->arena, "%.*s%s", folder, listing->path, name);
    if (!plain || access(plain, F_OK) == 0)
        return plain;
    const char *packed = arena_format(listing->arena, "%s.gz", plain);
    return packed && access(packed, F_OK) == 0 ? packed : plain;
}

// NULL unless the query declares this network equal to another.
static const char *equal_network(const Query *query, const char *name) {
    for (size_t n = 0; n < query->network_count; n++)
        if (query->networks[n].relation == RELATION_EQUAL &&
            strcmp(query->networks[n].name, name) == 0)
            return query->networks[query->networks[n].related].name;
    return NULL;
}

static bool repeats_a_model(const Query *query, const milpc_instance *instance,
                            const milpc_network *network) {
    const char *equal = equal_network(query, network->name);
    for (size_t i = 0; equal && i < instance->network_count; i++) {
        const milpc_network *other = &instance->networks[i];
        if (strcmp(other->name, equal) == 0)
            return file_is_same(other->path, network->path) ||
                   milpc_checksum(0, other->path) == milpc_checksum(0, network->path);
    }
    return false;
}

// A list gives every network a model, while one that is equal to another takes none. Whatever else
// is wrong is left for `milpc_open` to say.
static bool drop_repeated_models(Arena *arena, milpc_instance *instance, Error *error) {
    milpc_network *kept = NEW(arena, milpc_network, instance->network_count);
    TRY(arena_ok(arena, error));
    Arena scratch = {0};
    Query query = {0};
    Error ignored;
    if (file_is_regular(instance->property_path) &&
        vnnlib_read(instance->property_path, true, &scratch, &query, &ignored)) {
        size_t count = 0;
        for (size_t i = 0; i < instance->network_count; i++)
            if (!repeats_a_model(&query, instance, &instance->networks[i]))
                kept[count++] = instance->networks[i];
        instance->networks = kept;
        instance->network_count = count;
    }
    arena_free(&scratch);
    return true;
}

// Fills in the paths and the networks, from the cells.
static bool find_files(const Listing *listing, milpc_instance *instance, Error *error) {
    Pair lone = {.file = instance->model};
    Pair *pairs = &lone;
    size_t count = 1;
    if (looks_like_pairs(instance->model))
        TRY(pairs_parse(instance->model, listing->arena, &pairs, &count, error));
    milpc_network *networks = NEW(listing->arena, milpc_network, count);
    TRY(arena_ok(listing->arena, error));
    for (size_t i = 0; i < count; i++)
        networks[i] =
            (milpc_network){.name = pairs[i].name, .path = find_file(listing, pairs[i].file)};
    instance->networks = networks;
    instance->network_count = count;
    instance->model_path = networks->path;
    instance->property_path = instance->property ? find_file(listing, instance->property) : NULL;
    TRY(arena_ok(listing->arena, error));
    return count == 1 || !instance->property ||
           drop_repeated_models(listing->arena, instance, error);
}

static const char *name_in(const Listing *listing, const char *cell) {
    return listing->escaped ? table_unescape(cell) : cell;
}

static bool read_expectation(Listing *listing, const TableRow *row, milpc_instance *instance,
                             Error *error) {
    const char *cell = row->cells[listing->expected_column];
    if (strcasecmp(cell, "sat") == 0 || strcasecmp(cell, "unsat") == 0) {
        instance->expected = strcasecmp(cell, "sat") == 0 ? "sat" : "unsat";
        listing->has_expectations = true;
    } else if (*cell && strcasecmp(cell, "unknown") != 0 && !listing->stray) {
        listing->stray = cell;
        listing->stray_line = row->line;
    }
    return !listing->has_expectations || !listing->stray ||
           FAIL(error, "an expected verdict is sat, unsat, unknown or empty, but line %zu has '%s'",
                listing->stray_line, text_excerpt(listing->stray, strlen(listing->stray)).text);
}

static bool add_instance(Listing *listing, const TableRow *row, Error *error) {
    const char *model = name_in(listing, row->cells[listing->model_column]);
    const char *property = name_in(listing, row->cells[listing->property_column]);
    const char *seconds = row->cells[listing->timeout_column];
    if (!*model || !*property || strpbrk(model, "\r\n") || strpbrk(property, "\r\n"))
        return FAIL(error,
                    "expected three cells, MODEL,PROPERTY,SECONDS, in the row that starts '%s'",
                    text_excerpt(row->cells[0], strlen(row->cells[0])).text);
    milpc_instance instance = {model, property, .timeout = INFINITY, .line = row->line};
    TRY(find_files(listing, &instance, error) && read_expectation(listing, row, &instance, error));
    if (*seconds && strcasecmp(seconds, "inf") != 0 &&
        (text_number(seconds, &instance.timeout) != strchr(seconds, '\0') || instance.timeout < 0))
        return FAIL(error, "'%s' is not a number of seconds",
                    text_excerpt(seconds, strlen(seconds)).text);
    listing->instances = arena_grow(listing->arena, listing->instances, &listing->capacity,
                                    listing->count + 1, sizeof *listing->instances);
    TRY(arena_ok(listing->arena, error));
    listing->instances[listing->count++] = instance;
    return true;
}

static bool take_row(void *context, const TableRow *row, Error *error) {
    Listing *listing = context;
    if (find_column(row, "onnx") == MAX_TABLE_COLUMNS)
        return add_instance(listing, row, error);
    listing->model_column = find_column(row, "onnx");
    listing->property_column = find_column(row, "vnnlib");
    listing->timeout_column = find_column(row, "timeout");
    listing->expected_column = find_column(row, "expected");
    if (listing->expected_column == MAX_TABLE_COLUMNS)
        listing->expected_column = find_column(row, "expect");
    listing->has_expectations = listing->expected_column < MAX_TABLE_COLUMNS;
    listing->escaped = find_column(row, "checksum") < MAX_TABLE_COLUMNS;
    return true;
}

static bool read_instances(ApiCall *call, const char *path) {
    milpc_instance_list *list = call_result(call, sizeof *list, NULL);
    Bytes bytes;
    TRY(list && file_read(path, MAX_TABLE_BYTES, &bytes, &call->error));
    Listing listing = {path, result_arena(list), .property_column = 1, .timeout_column = 2,
                       .expected_column = 3};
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
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) && read_instances(&call, path);
    return call_end(&call, ok, list);
}

static bool make_instance(ApiCall *call, const char *model, const char *property) {
    milpc_instance *instance = call_result(call, sizeof *instance, NULL);
    TRY(instance);
    Arena *arena = result_arena(instance);
    *instance = (milpc_instance){arena_format(arena, "%s", model),
                                 property ? arena_format(arena, "%s", property) : NULL,
                                 .timeout = INFINITY};
    return arena_ok(arena, &call->error) &&
           find_files(&(Listing){.path = "", .arena = arena}, instance, &call->error);
}

milpc_status milpc_make_instance(const char *model, const char *property, milpc_instance **instance,
                                 milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) && make_instance(&call, model, property);
    return call_end(&call, ok, instance);
}
