// What the MPS and LP writers share: buffered output, and a name for everything.
#ifndef MILPC_BACKEND_WRITING_WRITER_H
#define MILPC_BACKEND_WRITING_WRITER_H

#include "backend/program.h"
#include "support/job.h"

#include <stdio.h>
#include <string.h>

enum { WRITER_BUFFER = 1 << 18 };

typedef struct {
    const char *text;
    size_t length;
} WrittenName;

typedef struct {
    const Program *program;
    const Job *job;
    FILE *stream;
    bool stopped; // by the job or a failed write; nothing more need be put
    char *buffer, *next;
    Arena arena;
    WrittenName *columns, *rows, objective;
    // Readers disagree on the constant of an objective, so it is the cost of this
    // column, which is fixed at 1 and written only where it is needed.
    WrittenName one;
} Writer;

void writer_flush(Writer *writer);
void put_number(Writer *writer, double value);
// `mark` starts a comment.
void put_notes(Writer *writer, const char *mark);

static inline void put_name(Writer *writer, WrittenName name) {
    if (name.length > (size_t)(writer->buffer + WRITER_BUFFER - writer->next))
        writer_flush(writer);
    writer->next = mempcpy(writer->next, name.text, name.length);
}

static inline void put_text(Writer *writer, const char *text) {
    put_name(writer, (WrittenName){text, strlen(text)});
}

bool write_mps(Writer *writer, Error *error);
bool write_lp(Writer *writer, Error *error);

#endif
