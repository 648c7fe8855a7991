// Doubles as decimal text that reads back exactly, in any locale. printf would take most of the
// time of writing a program, and Debian's libraries for this have only C++ interfaces.
#ifndef MILPC_SUPPORT_DECIMAL_H
#define MILPC_SUPPORT_DECIMAL_H

enum { NUMBER_CAPACITY = 48 };

// `value` is finite. Returns the end of the text, which has no NUL.
char *put_decimal(double value, char text[NUMBER_CAPACITY]);

typedef struct {
    char text[NUMBER_CAPACITY];
} NumberText;

// The same as a string, which may also be "inf", "-inf" or, for NaN, "none".
NumberText number_text(double value);

#endif
