// Random formulas are evaluated as they are written out, by the rules of SMT-LIB; what the reader
// makes of the text must have the same truth value. Small integers keep both exact, and ties
// common.
#include "frontend/vnnlib/vnnlib.h"
#include "helpers/suite.h"
#include "support/random.h"

#include <stdio.h>
#include <stdlib.h>

enum { VARIABLES = 2, MOST_ARGUMENTS = 4, TRIALS = 4000 };

typedef struct {
    FILE *text;
    Random random;
    double point[ROLE_COUNT][VARIABLES];
} Writer;

static size_t choose(Writer *writer, size_t count) {
    return random_below(&writer->random, count);
}

static double write_sum(Writer *writer, int depth) {
    size_t choice = choose(writer, depth ? 7 : 3);
    if (choice == 0) {
        double value = (double)choose(writer, 5) - 2;
        fprintf(writer->text, " %g", value);
        return value;
    }
    if (choice < 3) {
        size_t index = choose(writer, VARIABLES);
        fprintf(writer->text, " %c_%zu", "XY"[choice - 1], index);
        return writer->point[choice - 1][index];
    }
    if (choice < 5) {
        fputs(choice == 3 ? "(* -2" : "(/", writer->text);
        double value = write_sum(writer, depth - 1);
        fputs(choice == 3 ? " 0.5)" : " 2 -1)", writer->text);
        return choice == 3 ? -value : -value / 2;
    }
    fputs(choice == 5 ? "(+" : "(-", writer->text);
    double sign = choice == 5 ? 1 : -1;
    double value = write_sum(writer, depth - 1);
    size_t more = choose(writer, 3);
    for (size_t i = 0; i < more; i++)
        value += sign * write_sum(writer, depth - 1);
    fputc(')', writer->text);
    return more ? value : sign * value;
}

static bool write_comparison(Writer *writer) {
    static const char *const SYMBOLS[] = {"<=", ">=", "<", ">", "=", "==", "!=", "distinct"};
    size_t choice = choose(writer, sizeof SYMBOLS / sizeof *SYMBOLS);
    size_t count = choose(writer, 3) ? 2 : 3 + choose(writer, 2);
    double values[MOST_ARGUMENTS];
    bool truth = true;
    fprintf(writer->text, "(%s", SYMBOLS[choice]);
    for (size_t i = 0; i < count; i++) {
        double b = values[i] = write_sum(writer, (int)choose(writer, 3));
        for (size_t j = 0; j < i; j++) {
            double a = values[j];
            bool results[] = {a <= b, a >= b, b > a, b < a, a == b, a == b, a != b, a != b};
            truth = truth && results[choice];
        }
    }
    fputc(')', writer->text);
    return truth;
}

static bool write_formula(Writer *writer, int depth) {
    enum { AND, OR, IMPLIES, NOT, LITERAL, CHOICES = LITERAL + 3 };
    static const char *const OPENINGS[] = {"(and", "(or", "(=>", "(not"};
    size_t choice = depth ? choose(writer, CHOICES) : CHOICES;
    if (choice > LITERAL)
        return write_comparison(writer);
    if (choice == LITERAL) {
        bool truth = choose(writer, 2);
        fputs(truth ? " true " : " false ", writer->text);
        return truth;
    }
    fputs(OPENINGS[choice], writer->text);
    size_t count = choice == IMPLIES ? 2 : choose(writer, MOST_ARGUMENTS);
    count = choice == NOT ? 1 : count;
    bool all = true;
    bool any = false;
    bool implied = true;
    for (size_t i = 0; i < count; i++) {
        bool truth = write_formula(writer, depth - 1);
        implied = !all || truth;
        all = all && truth;
        any = any || truth;
    }
    fputc(')', writer->text);
    return (bool[]){all, any, implied, !all}[choice];
}

static bool holds(const Formula *formula, const Writer *writer) {
    double value = formula->expression.constant;
    for (size_t k = 0; k < formula->expression.count; k++) {
        const Term *term = &formula->expression.terms[k];
        value += term->coefficient * writer->point[term->role][term->index];
    }
    size_t true_children = 0;
    for (size_t c = 0; c < formula->child_count; c++)
        true_children += holds(&formula->children[c], writer);
    return (bool[]){
        [FORMULA_AT_MOST] = value <= 0,
        [FORMULA_BELOW] = value<
            0, [FORMULA_EQUAL] = value == 0, [FORMULA_AND] = true_children == formula->child_count,
            [FORMULA_OR] = true_children> 0}[formula->kind];
}

START_TEST(a_formula_keeps_its_truth_value) {
    Writer writer = {.random = {7}};
    size_t true_count = 0;
    size_t refused = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        char *text = NULL;
        size_t size = 0;
        writer.text = open_memstream(&text, &size);
        for (size_t i = 0; i < VARIABLES; i++) {
            fprintf(writer.text, "(declare-const X_%zu Real)(declare-const Y_%zu Real)", i, i);
            writer.point[ROLE_INPUT][i] = (double)choose(&writer, 3) - 1;
            writer.point[ROLE_OUTPUT][i] = (double)choose(&writer, 3) - 1;
        }
        fputs("(assert", writer.text);
        bool truth = write_formula(&writer, trial % 6);
        fputc(')', writer.text);
        fclose(writer.text);
        Arena arena = {0};
        Query query;
        Error error = {""};
        bool read = vnnlib_parse(text, size, "random", false, &arena, &query, &error);
        ASSERT_OK(read || strstr(error.message, "the bounds leave X_"), error);
        ck_assert_msg(!read || holds(&query.property, &writer) == truth, "trial %d: %.900s", trial,
                      text);
        true_count += read && truth;
        refused += !read;
        arena_free(&arena);
        free(text);
    }
    ck_assert(true_count > TRIALS / 4 && true_count < TRIALS * 3 / 4 && refused < TRIALS / 10);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_formula_keeps_its_truth_value);
}
