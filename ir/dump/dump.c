#include "ir/dump/view.h"

bool dump_write(FILE *stream, const Dump *dump, Error *error) {
    static bool (*const WRITERS[])(FILE *, View *, Error *) = {[DUMP_TEXT] = write_text,
                                                               [DUMP_JSON] = write_json,
                                                               [DUMP_DOT] = write_dot,
                                                               [DUMP_HTML] = write_html};
    View view;
    bool ok = view_build(dump, &view, error) && WRITERS[dump->format](stream, &view, error);
    arena_free(&view.arena);
    return ok;
}
