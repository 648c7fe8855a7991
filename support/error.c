#include "support/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void write_at(Error *error, size_t at, const char *format, va_list arguments) {
    (void)vsnprintf(error->message + at, sizeof error->message - at, format, arguments);
}

void error_set(Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_at(error, 0, format, arguments);
    va_end(arguments);
}

void error_append(Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    write_at(error, strlen(error->message), format, arguments);
    va_end(arguments);
}

void error_prefix(Error *error, const char *format, ...) {
    Error cause = *error;
    va_list arguments;
    va_start(arguments, format);
    write_at(error, 0, format, arguments);
    va_end(arguments);
    error_append(error, "%s", cause.message);
}
