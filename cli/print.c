#include "cli/print.h"

#include "cli/watch.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdarg.h>

void print_vector(const char *name, milpc_vector vector) {
    if (!vector.values)
        return;
    printf("%s:", name);
    for (size_t i = 0; i < vector.count; i++)
        printf(" %s", number_text(vector.values[i]).text);
    putchar('\n');
}

void print_untrusted(FILE *stream, const char *text) {
    for (; *text; text++)
        fputc(iscntrl((unsigned char)*text) && *text != '\n' ? '?' : *text, stream);
}

json_t *json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_text(const char *text) {
    json_t *string = text ? json_string(text) : NULL;
    return string ? string : json_null();
}

json_t *json_vector(milpc_vector vector) {
    json_t *array = vector.values ? json_array() : json_null();
    for (size_t i = 0; vector.values && i < vector.count; i++)
        if (json_array_append_new(array, json_number(vector.values[i]))) {
            json_decref(array);
            return NULL;
        }
    return array;
}

Status print_json(json_t *object) {
    if (!object)
        return fail("out of memory");
    json_dumpf(object, stdout, JSON_REAL_PRECISION(DBL_DECIMAL_DIG));
    putchar('\n');
    json_decref(object);
    return STATUS_ANSWERED;
}

Status fail(const char *format, ...) {
    watch_end();
    char message[2 * MILPC_MESSAGE_CAPACITY];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    fputs("milpc: ", stderr);
    print_untrusted(stderr, message);
    fputc('\n', stderr);
    return STATUS_FAILED;
}
