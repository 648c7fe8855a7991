// The file of a batch's results. They are matched by names and checksum, and not by place, so the
// list may change between runs.
//
// Each line has its own version, so that the file is only ever appended to. In version 2 the last
// cell is v2/MEANING/TIMEOUT/CRC. In version 1 it is the CRC alone, and the verdict is of the
// reals.
#include "api/call.h"
#include "frontend/table.h"
#include "frontend/text.h"
#include "support/decimal.h"
#include "support/file.h"

#include <csv.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char HEADER[] = "onnx,vnnlib,verdict,seconds,message,checksum\n";
static const char *const MEANINGS[] = {[false] = "v2/default/", [true] = "v2/real/"};

typedef struct {
    milpc_record record;
    size_t place; // in the file
    int version;  // 0 if it is not known
    bool taken;
} Entry;

struct milpc_journal {
    const char *path;
    FILE *stream;
    Entry *entries; // sorted, once all are read
    size_t count, capacity;
    bool past_header;
};

static bool check_record(const milpc_record *record, Error *error) {
    static const char *const VERDICTS[] = {"sat", "unsat", "unknown", "timed-out", "error"};
    if (strpbrk(record->model, "\r\n") || strpbrk(record->property, "\r\n"))
        return FAIL(error, "the name of a model or a property has a line break");
    for (size_t i = 0; i < sizeof VERDICTS / sizeof *VERDICTS; i++)
        if (strcmp(record->verdict, VERDICTS[i]) == 0)
            return true;
    return FAIL(error, "'%s' is not a verdict",
                text_excerpt(record->verdict, strlen(record->verdict)).text);
}

static bool read_checksum(const char *text, milpc_record *record) {
    char *end = NULL;
    unsigned long long checksum = strtoull(text, &end, 10);
    record->checksum = (uint32_t)checksum;
    return text_is_digit(*text) && !*end && checksum <= UINT32_MAX;
}

// Returns the line's version.
static int read_question(const char *cell, milpc_record *record) {
    for (int real = 0; real < 2; real++)
        if (strncmp(cell, MEANINGS[real], strlen(MEANINGS[real])) == 0) {
            char *end = NULL;
            record->real = real;
            record->timeout = strtod(cell + strlen(MEANINGS[real]), &end);
            return *end == '/' && read_checksum(end + 1, record) ? 2 : 0;
        }
    record->real = true;
    return read_checksum(cell, record) ? 1 : 0;
}

static bool take_row(void *context, const TableRow *row, Error *error) {
    milpc_journal *journal = context;
    if (!journal->past_header)
        return journal->past_header = true;
    milpc_record record = {.model = row->cells[0],
                           .property = row->cells[1],
                           .verdict = row->cells[2],
                           .message = row->cells[4]};
    int version = read_question(row->cells[5], &record);
    if (version != 1) {
        record.model = table_unescape(record.model);
        record.property = table_unescape(record.property);
        record.message = table_unescape(record.message);
    }
    (void)text_number(row->cells[3], &record.seconds);
    journal->entries = arena_grow(result_arena(journal), journal->entries, &journal->capacity,
                                  journal->count + 1, sizeof(Entry));
    TRY(check_record(&record, error) && arena_ok(result_arena(journal), error));
    journal->entries[journal->count] = (Entry){record, journal->count, version, false};
    journal->count++;
    return true;
}

static int compare_names(const milpc_record *a, const milpc_record *b) {
    int order = strcmp(a->model, b->model);
    return order ? order : strcmp(a->property, b->property);
}

// The newest comes first.
static int compare_entries(const void *first, const void *second) {
    const Entry *a = first;
    const Entry *b = second;
    int order = compare_names(&a->record, &b->record);
    return order ? order : (a->place < b->place) - (a->place > b->place);
}

static bool fail_system(const milpc_journal *journal, Error *error) {
    return FAIL(error, "%s: %s", journal->path, strerror(errno));
}

static bool commit(const milpc_journal *journal, Error *error) {
    return (fflush(journal->stream) == 0 && fdatasync(fileno(journal->stream)) == 0) ||
           fail_system(journal, error);
}

// An editor may have saved the file with a byte-order mark, or other line ends.
static bool starts_with_header(const Bytes *bytes) {
    const char *start = text_skip_mark(bytes->data);
    size_t length = strcspn(start, "\r\n");
    return strncmp(start, HEADER, length) == 0 && (!start[length] || length == strlen(HEADER) - 1);
}

static bool resume(milpc_journal *journal, Bytes *bytes, Error *error) {
    size_t whole = bytes->size;
    while (whole && bytes->data[whole - 1] != '\n' && bytes->data[whole - 1] != '\r')
        whole--;
    if (!starts_with_header(bytes) || (!whole && strlen(bytes->data) < bytes->size))
        return FAIL(
            error, "%s: exists, and does not hold the results of a batch, whose first line is %.*s",
            journal->path, (int)strlen(HEADER) - 1, HEADER);
    bytes->data[whole] = '\0';
    TRY(table_parse(journal->path, bytes->data, whole, result_arena(journal), take_row, journal,
                    error));
    if (journal->count)
        qsort(journal->entries, journal->count, sizeof(Entry), compare_entries);
    if (ftruncate(fileno(journal->stream), (off_t)whole) != 0)
        return fail_system(journal, error);
    fputs(whole ? "" : HEADER, journal->stream);
    return commit(journal, error);
}

static void close_journal(void *journal) {
    if (((milpc_journal *)journal)->stream)
        (void)fclose(((milpc_journal *)journal)->stream);
}

static bool open_journal(ApiCall *call, const char *path) {
    Error *error = &call->error;
    milpc_journal *journal = call_result(call, sizeof *journal, close_journal);
    TRY(journal);
    journal->path = arena_format(result_arena(journal), "%s", path);
    TRY(arena_ok(result_arena(journal), error));
    journal->stream = fopen(path, "ae");
    if (!journal->stream)
        return fail_system(journal, error);
    if (!file_lock(journal->stream))
        return FAIL(error, "%s: another batch is writing to it", path);
    off_t size = lseek(fileno(journal->stream), 0, SEEK_END);
    if (size < 0)
        return fail_system(journal, error);
    Bytes bytes;
    TRY(file_read(path, MAX_TABLE_BYTES, &bytes, error));
    bool ok = bytes.size == (size_t)size
                  ? resume(journal, &bytes, error)
                  : FAIL(error, "%s: is compressed, so results cannot be appended", path);
    free(bytes.data);
    return ok;
}

milpc_status milpc_open_journal(const char *path, milpc_journal **journal, milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) && open_journal(&call, path);
    return call_end(&call, ok, journal);
}

static size_t find_names(const milpc_journal *journal, const milpc_record *wanted) {
    size_t low = 0;
    for (size_t high = journal->count; low < high;)
        if (compare_names(&journal->entries[(low + high) / 2].record, wanted) < 0)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    return low;
}

static bool asks_the_same(const Entry *entry, const milpc_record *wanted) {
    return entry->version && entry->record.checksum == wanted->checksum &&
           entry->record.real == wanted->real;
}

static bool is_worth_keeping(const Entry *entry, double timeout) {
    const char *verdict = entry->record.verdict;
    if (strcmp(verdict, "sat") == 0 || strcmp(verdict, "unsat") == 0)
        return true;
    return strcmp(verdict, "error") != 0 && entry->version > 1 && entry->record.timeout >= timeout;
}

const milpc_record *milpc_take_record(milpc_journal *journal, const milpc_record *wanted) {
    size_t newest = find_names(journal, wanted);
    for (size_t i = newest; i < journal->count; i++) {
        Entry *entry = &journal->entries[i];
        if (entry->taken)
            continue;
        if (compare_names(&entry->record, wanted) != 0)
            break;
        if (!asks_the_same(entry, wanted) || !is_worth_keeping(entry, wanted->timeout))
            continue;
        entry->taken = true;
        // A copy of an older version's line would pass for this version's work.
        bool is_last = asks_the_same(&journal->entries[newest], wanted) ||
                       (entry->version > 1 && !milpc_append_record(journal, &entry->record, NULL));
        return is_last ? &entry->record : NULL;
    }
    return NULL;
}

// Some spreadsheets also part cells at semicolons.
static void put_cell(FILE *stream, const char *text) {
    if (strpbrk(text, "\",; \t"))
        csv_fwrite(stream, text, strlen(text));
    else
        fputs(text, stream);
    fputc(',', stream);
}

static char *escape(Arena *arena, const char *text) {
    char *cell = arena_format(arena, "'%s", text);
    if (!cell)
        return NULL;
    for (char *at = cell; (at = strpbrk(at, "\r\n"));)
        *at = ' ';
    return cell + !table_is_formula(cell);
}

static bool append_record(const milpc_journal *journal, const milpc_record *record, Error *error) {
    TRY(check_record(record, error));
    Arena arena = {0};
    const char *model = escape(&arena, record->model);
    const char *property = escape(&arena, record->property);
    const char *message = escape(&arena, record->message);
    bool ok = (model && property && message) || FAIL_MEMORY(error);
    if (ok) {
        put_cell(journal->stream, model);
        put_cell(journal->stream, property);
        fprintf(journal->stream, "%s,%.3f,", record->verdict, record->seconds);
        put_cell(journal->stream, message);
        fprintf(journal->stream, "%s%s/%" PRIu32 "\n", MEANINGS[record->real],
                number_text(record->timeout).text, record->checksum);
    }
    arena_free(&arena);
    return ok && commit(journal, error);
}

milpc_status milpc_append_record(milpc_journal *journal, const milpc_record *record,
                                 milpc_error *error) {
    ApiCall call;
    bool ok = call_begin(&call, NULL, error) && append_record(journal, record, &call.error);
    return call_end(&call, ok, NULL);
}
