#include "backend/write.h"

#include "backend/writing/writer.h"
#include "support/decimal.h"
#include "support/file.h"

#include <strings.h>

typedef bool (*Format)(Writer *writer, Error *error);

typedef struct {
    const Program *program;
    const Job *job;
    Format format;
} Order;

void writer_flush(Writer *writer) {
    size_t size = (size_t)(writer->next - writer->buffer);
    writer->stopped = writer->stopped || job_expired(writer->job) ||
                      fwrite(writer->buffer, 1, size, writer->stream) < size;
    writer->next = writer->buffer;
}

void put_number(Writer *writer, double value) {
    if (writer->buffer + WRITER_BUFFER - writer->next < NUMBER_CAPACITY)
        writer_flush(writer);
    writer->next = put_decimal(value, writer->next);
}

void put_notes(Writer *writer, const char *mark) {
    for (size_t i = 0; i < writer->program->note_count; i++) {
        put_text(writer, mark);
        put_text(writer, writer->program->notes[i]);
        put_text(writer, "\n");
    }
}

static WrittenName name_of(const char *text) {
    return (WrittenName){text, text ? strlen(text) : 0};
}

static WrittenName *list_names(Writer *writer, const char *const *given, size_t count,
                               const char *prefix, char letter) {
    WrittenName *names = NEW(&writer->arena, WrittenName, count);
    for (size_t i = 0; names && i < count; i++)
        names[i] = name_of(given[i] ? given[i]
                                    : arena_format(&writer->arena, "%s%c%zu", prefix, letter, i));
    return names;
}

static bool fill(FILE *stream, const void *content, Error *error) {
    const Order *order = content;
    const Program *program = order->program;
    const char *prefix = program->prefix ? program->prefix : "";
    Writer writer = {.program = program, .job = order->job, .stream = stream};
    writer.next = writer.buffer = NEW(&writer.arena, char, WRITER_BUFFER);
    writer.columns = list_names(&writer, program->column_names, program->column_count, prefix, 'C');
    writer.rows = list_names(&writer, program->row_names, program->row_count, prefix, 'R');
    writer.objective = name_of(arena_format(&writer.arena, "%sobjective", prefix));
    writer.one = name_of(arena_format(&writer.arena, "%sONE", prefix));
    bool ok = arena_ok(&writer.arena, error) && order->format(&writer, error);
    if (ok)
        writer_flush(&writer);
    arena_free(&writer.arena);
    // `file_write` reports a failed write itself.
    if (ok && writer.stopped && !ferror(stream))
        return FAIL(error, "stopped before the file was written");
    return ok;
}

static Format format_of(const char *path) {
    const char *extension = strrchr(path, '.');
    if (extension && !strcasecmp(extension, ".mps"))
        return write_mps;
    return extension && !strcasecmp(extension, ".lp") ? write_lp : NULL;
}

bool program_check_path(const char *path, Error *error) {
    return format_of(path) || FAIL(error, "%s: the name must end in .mps or .lp", path);
}

bool program_write(const Program *program, const char *path, const Job *job, Error *error) {
    TRY(program_check_path(path, error));
    TRY(program_ok(program, error));
    return file_write(path, fill, &(Order){program, job, format_of(path)}, error);
}
