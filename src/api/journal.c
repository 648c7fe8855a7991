// The file of a batch's results. They are matched by names and checksum, and not by place, so the
// list may change between runs.
#include "api/call.h"
#include "frontend/table.h"
#include "frontend/text.h"
#include "support/file.h"

#include <csv.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char HEADER[] = "onnx,vnnlib,verdict,seconds,message,checksum\n";

typedef struct {
    milpc_record record;
    size_t place; // in the file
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

static bool take_row(void *context, const TableRow *row, Error *error) {
    milpc_journal *journal = context;
    if (!journal->past_header)
        return journal->past_header = true;
    milpc_record record = {.model = row->cells[0],
                           .property = row->cells[1],
                           .verdict = row->cells[2],
                           .message = row->cells[4],
                           .checksum = (uint32_t)strtoul(row->cells[5], NULL, 10)};
    (void)text_number(row->cells[3], &record.seconds);
    journal->entries = arena_grow(result_arena(journal), journal->entries, &journal->capacity,
                                  journal->count + 1, sizeof(Entry));
    TRY(check_record(&record, error) && arena_ok(result_arena(journal), error));
    journal->entries[journal->count] = (Entry){record, journal->count, false};
    journal->count++;
    return true;
}

static int compare_questions(const milpc_record *a, const milpc_record *b) {
    int order = strcmp(a->model, b->model);
    order = order ? order : strcmp(a->property, b->property);
    return order ? order : (a->checksum > b->checksum) - (a->checksum < b->checksum);
}

static int compare_entries(const void *first, const void *second) {
    const Entry *a = first;
    const Entry *b = second;
    int order = compare_questions(&a->record, &b->record);
    return order ? order : (a->place > b->place) - (a->place < b->place);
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
        return FAIL(error, "%s: exists, and does not hold the results of a batch", journal->path);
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

static bool open_journal(Call *call, const char *path) {
    Error *error = &call->error;
    milpc_journal *journal = call_result(call, sizeof *journal, close_journal);
    TRY(journal);
    journal->path = arena_format(result_arena(journal), "%s", path);
    TRY(arena_ok(result_arena(journal), error));
    journal->stream = fopen(path, "ae");
    if (!journal->stream)
        return fail_system(journal, error);
    // This kind of lock also keeps out the process's other threads.
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (fcntl(fileno(journal->stream), F_OFD_SETLK, &lock) != 0 &&
        (errno == EAGAIN || errno == EACCES))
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

uint32_t milpc_checksum(uint32_t so_far, const char *path) {
    return file_checksum(so_far, path);
}

milpc_status milpc_open_journal(const char *path, milpc_journal **journal, milpc_error *error) {
    Call call;
    bool ok = call_begin(&call, NULL, error) && open_journal(&call, path);
    return call_end(&call, ok, journal);
}

const milpc_record *milpc_take_record(milpc_journal *journal, const milpc_record *wanted) {
    // Of the entries for this question, those that are taken come first.
    size_t low = 0;
    for (size_t high = journal->count; low < high;) {
        const Entry *middle = &journal->entries[(low + high) / 2];
        int order = compare_questions(&middle->record, wanted);
        if (order < 0 || (order == 0 && middle->taken))
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    if (low == journal->count || compare_questions(&journal->entries[low].record, wanted) != 0)
        return NULL;
    journal->entries[low].taken = true;
    return &journal->entries[low].record;
}

static void put_cell(FILE *stream, const char *text, char end) {
    if (strpbrk(text, "\", \t"))
        csv_fwrite(stream, text, strlen(text));
    else
        fputs(text, stream);
    fputc(end, stream);
}

static bool append_record(const milpc_journal *journal, const milpc_record *record, Error *error) {
    TRY(check_record(record, error));
    char *message = strdup(record->message);
    if (!message)
        return FAIL_MEMORY(error);
    for (char *at = message; (at = strpbrk(at, "\r\n"));)
        *at = ' ';
    put_cell(journal->stream, record->model, ',');
    put_cell(journal->stream, record->property, ',');
    fprintf(journal->stream, "%s,%.3f,", record->verdict, record->seconds);
    put_cell(journal->stream, message, ',');
    fprintf(journal->stream, "%" PRIu32 "\n", record->checksum);
    free(message);
    return commit(journal, error);
}

milpc_status milpc_append_record(milpc_journal *journal, const milpc_record *record,
                                 milpc_error *error) {
    Call call;
    bool ok = call_begin(&call, NULL, error) && append_record(journal, record, &call.error);
    return call_end(&call, ok, NULL);
}
