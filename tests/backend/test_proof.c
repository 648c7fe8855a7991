// Each case loses something to one kind of rounding, which only one error term of the proof covers.
#include "backend/solver/proof.h"
#include "helpers/suite.h"

#include <float.h>
#include <math.h>

enum { MANY = 1000 };
// ROOT² is SQUARE + LOST, and rounds to SQUARE.
#define ROOT (1 + 0x1p-30)
#define SQUARE (1 + 0x1p-29)
#define LOST 0x1p-60
// Adding it to 1, or taking it away, changes nothing.
#define CRUMB 0x1p-55

// Equal columns, and equal rows that say value·(the first column) ≥ side.
typedef struct {
    const char *loss;
    double exact; // what the multipliers prove in exact arithmetic, rounded down
    double constant, objective_error;
    int columns, rows;
    double cost, lower, upper;
    double multiplier, value, side, row_error;
} Case;

static const Case CASES[] = {
    {"multiplier times side", -LOST, SQUARE, .rows = 1, .multiplier = ROOT, .side = -ROOT},
    {"sum over rows", 1 - (MANY * CRUMB), 1, .rows = MANY, .multiplier = 1, .side = -CRUMB},
    {"multiplier times entry", -LOST, .columns = 1, .rows = 1, .cost = SQUARE, .upper = 1,
     .multiplier = ROOT, .value = ROOT},
    {"sum in a reduced cost", 1 - (MANY * CRUMB), .columns = 1, .rows = MANY, .cost = 1, .lower = 1,
     .upper = 1, .multiplier = 1, .value = CRUMB},
    {"reduced cost times bound", -LOST, SQUARE, .columns = 1, .cost = -ROOT, .upper = ROOT},
    {"sum over columns", 1 - (MANY * CRUMB), 1, .columns = MANY, .cost = -CRUMB, .upper = 1},
    {"underflow in a reduced cost", -0x1p-200, .columns = 1, .rows = 1, .upper = 0x1p1000,
     .multiplier = 0x1p-600, .value = 0x1p-600},
    {"underflow in the sum", -DBL_TRUE_MIN, .rows = 1, .multiplier = 0x1p-600, .side = -0x1p-600},
    {"a row's error", -1, .rows = 1, .multiplier = 2, .row_error = 0.5},
    {"the objective's error", -1, .objective_error = 1},
    {"sum of errors", -1 - (MANY * CRUMB), .objective_error = 1, .rows = MANY, .multiplier = 1,
     .row_error = CRUMB},
};

START_TEST(a_bound_stays_just_below_its_exact_value) {
    const Case *given = &CASES[_i];
    Program program = {.constant = given->constant, .objective_error = given->objective_error};
    double multipliers[MANY] = {0};
    double scratch[MANY];
    for (int j = 0; j < given->columns; j++) {
        program_add_column(&program, given->lower, given->upper, false, NULL);
        program.cost[j] = given->cost;
    }
    for (int i = 0; i < given->rows; i++) {
        program_add_row(&program, given->side, INFINITY, given->columns > 0, &(Column){0},
                        &given->value, NULL);
        program.row_error[i] = given->row_error;
        multipliers[i] = given->multiplier;
    }
    double bound = proven_bound(&program, multipliers, scratch);
    ck_assert_msg(bound <= given->exact, "%s: %a is above %a", given->loss, bound, given->exact);
    ck_assert_double_gt(bound, given->exact - 1e-4);
    program_free(&program);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_bound_stays_just_below_its_exact_value, 0,
                        sizeof CASES / sizeof *CASES);
}
