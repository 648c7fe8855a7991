// Failures travel as `false`, with their message in an Error that the caller owns.
#ifndef MILPC_SUPPORT_ERROR_H
#define MILPC_SUPPORT_ERROR_H

#include <stdbool.h>

enum { ERROR_CAPACITY = 8192 };

typedef struct {
    char message[ERROR_CAPACITY];
} Error;

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

void error_set(Error *error, const char *format, ...) PRINTF_LIKE(2);
void error_append(Error *error, const char *format, ...) PRINTF_LIKE(2);
// Puts a place, such as "model.onnx: ", before the message.
void error_prefix(Error *error, const char *format, ...) PRINTF_LIKE(2);

// For `return FAIL(error, ...)`. A macro, so that static analysis sees the `false`.
#define FAIL(...) (error_set(__VA_ARGS__), false)
#define FAIL_MEMORY(error) FAIL(error, "out of memory")

// Forwards a failure to the caller.
#define TRY(call)                                                                                  \
    do {                                                                                           \
        if (!(call))                                                                               \
            return false;                                                                          \
    } while (0)

#endif
