#include "search/answer.h"

#include <stdarg.h>
#include <stdio.h>

void answer_give_up(Answer *answer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(answer->reason, sizeof answer->reason, format, arguments);
    va_end(arguments);
    answer->outcome = OUTCOME_UNKNOWN;
}
