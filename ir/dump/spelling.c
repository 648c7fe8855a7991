#include "ir/dump/spelling.h"

#include <math.h>
#include <string.h>

// Controls, invisible and directional marks, line separators, surrogates and non-characters.
static bool is_unprintable(uint32_t code) {
    static const uint32_t RANGES[][2] = {
        {0, 0x1f},        {0x7f, 0x9f},          {0x61c, 0x61c},   {0x200b, 0x200f},
        {0x2028, 0x202e}, {0x2060, 0x206f},      {0xd800, 0xdfff}, {0xfeff, 0xfeff},
        {0xfffe, 0xffff}, {0x110000, UINT32_MAX}};
    for (size_t i = 0; i < sizeof RANGES / sizeof *RANGES; i++)
        if (RANGES[i][0] <= code && code <= RANGES[i][1])
            return true;
    return false;
}

static bool continues_character(unsigned char byte) {
    return (byte & 0xc0U) == 0x80;
}

// The bytes of the printable UTF-8 character at `at`, or 0.
static size_t printable_length(const unsigned char *at) {
    static const uint32_t LEAST_CODE[] = {0, 0, 0x80, 0x800, 0x10000};
    if (continues_character(*at) || *at >= 0xf8)
        return 0;
    size_t length = 1U + (*at >= 0xc0) + (*at >= 0xe0) + (*at >= 0xf0);
    uint32_t code = *at & 0xffU >> length;
    for (size_t i = 1; i < length; i++) {
        if (!continues_character(at[i]))
            return 0;
        code = code << 6U | (at[i] & 0x3fU);
    }
    return code < LEAST_CODE[length] || is_unprintable(code) ? 0 : length;
}

const char *printable(Arena *arena, const char *bytes) {
    char *text = NEW(arena, char, 4 * strlen(bytes) + 1);
    char *out = text;
    for (const unsigned char *at = (const unsigned char *)bytes; text && *at;) {
        size_t length = printable_length(at);
        if (*at == '\\' || *at == '"')
            *out++ = '\\';
        if (length)
            out = mempcpy(out, at, length);
        else
            out += snprintf(out, sizeof "\\xff", "\\x%02x", *at);
        at += length ? length : 1;
    }
    return text;
}

void print_escaped(FILE *stream, Syntax syntax, const char *text, size_t limit) {
    for (size_t count = 0; *text; text++) {
        if (!continues_character((unsigned char)*text) && count++ == limit) {
            fputs("…", stream);
            return;
        }
        // Graphviz also reads entities, and then backslashes.
        if (syntax != SYNTAX_PLAIN && strchr("&<>\"'", *text))
            fprintf(stream, "&#%d;", *text);
        else if (syntax == SYNTAX_DOT && *text == '\\')
            fputs("\\\\", stream);
        else
            fputc(*text, stream);
    }
}

char role_letter(Role role) {
    static const char LETTERS[] = {[ROLE_INPUT] = 'X', [ROLE_OUTPUT] = 'Y', [ROLE_HIDDEN] = 'H'};
    return LETTERS[role];
}

static void print_sign(FILE *stream, double value, bool first) {
    if (!first)
        fputs(value < 0 ? " - " : " + ", stream);
    else if (value < 0)
        fputc('-', stream);
}

static void print_terms(FILE *stream, const Expression *expression, double sign) {
    for (size_t k = 0; k < expression->count; k++) {
        const Term *term = &expression->terms[k];
        print_sign(stream, sign * term->coefficient, k == 0);
        if (fabs(term->coefficient) != 1)
            fprintf(stream, "%s*", number_text(fabs(term->coefficient)).text);
        fprintf(stream, "%c_%u", role_letter(term->role), term->index);
    }
}

// Turned so that its first coefficient is positive: Y_0 >= 3, and not -Y_0 <= -3.
static void print_comparison(FILE *stream, Syntax syntax, const Formula *formula) {
    static const char *const SYMBOLS[][2] = {[FORMULA_AT_MOST] = {"<=", ">="},
                                             [FORMULA_BELOW] = {"<", ">"},
                                             [FORMULA_EQUAL] = {"=", "="}};
    const Expression *expression = &formula->expression;
    bool turned = expression->count && expression->terms->coefficient < 0;
    print_terms(stream, expression, turned ? -1 : 1);
    fputs(expression->count ? " " : "0 ", stream);
    print_escaped(stream, syntax, SYMBOLS[formula->kind][turned], SIZE_MAX);
    fprintf(stream, " %s", number_text(turned ? expression->constant : -expression->constant).text);
}

static void print_formula(FILE *stream, Syntax syntax, const Formula *formula, bool outermost) {
    bool conjunction = formula->kind == FORMULA_AND;
    if (formula_is_comparison(formula))
        print_comparison(stream, syntax, formula);
    else if (!formula->child_count)
        fputs(conjunction ? "true" : "false", stream);
    for (size_t c = 0; c < formula->child_count; c++) {
        if (c)
            fprintf(stream, "%s %s ", outermost ? "\n    " : "", conjunction ? "and" : "or");
        bool nested = formula->children[c].child_count > 0;
        fputs(nested ? "(" : "", stream);
        print_formula(stream, syntax, &formula->children[c], false);
        fputs(nested ? ")" : "", stream);
    }
}

// Returns the number of input bounds, which it leaves out.
static size_t print_constraints(FILE *stream, Syntax syntax, const Formula *formula) {
    if (formula_is_input_bound(formula))
        return 1;
    size_t bounds = 0;
    if (formula->kind == FORMULA_AND) {
        for (size_t c = 0; c < formula->child_count; c++)
            bounds += print_constraints(stream, syntax, &formula->children[c]);
    } else {
        fputs("assert ", stream);
        print_formula(stream, syntax, formula, true);
        fputc('\n', stream);
    }
    return bounds;
}

void print_property(FILE *stream, Syntax syntax, const Problem *problem) {
    size_t bounds = print_constraints(stream, syntax, &problem->property);
    if (bounds)
        fprintf(stream, "assert %zu bound%s on single inputs\n", bounds, bounds == 1 ? "" : "s");
    if (problem->bounds.empty)
        fputs("no input meets these constraints, so the bounds say nothing\n", stream);
}
