#include "backend/write.h"
#include "helpers/networks.h"
#include "helpers/suite.h"
#include "support/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Every kind of row and bound, each one binding. The maximum is 37.5.
static Program program_of_every_kind(void) {
    static const struct {
        double lower, upper, cost, row_lower, row_upper;
        bool integer;
    } parts[] = {
        {-INFINITY, INFINITY, -1, -3, INFINITY, false}, // 3
        {-INFINITY, -2, 1, -INFINITY, INFINITY, false}, // −2
        {-5, -1, -1, -INFINITY, 0, false},              // 5
        {0, INFINITY, 1, 1.5, 7.5, true},               // 7
        {0, 9, -1, 1.5, 7.5, true},                     // −2
        {0, 1, 4, -INFINITY, INFINITY, true},           // 4
        {2.5, 2.5, 1, -INFINITY, INFINITY, false},      // 2.5
        {1, INFINITY, 5, 2, 2, false},                  // 10
        {0, 1, 0, -INFINITY, INFINITY, false},
    };
    Program program = {.maximize = true, .constant = 10};
    for (size_t j = 0; j < sizeof parts / sizeof *parts; j++) {
        Column column =
            program_add_column(&program, parts[j].lower, parts[j].upper, parts[j].integer, NULL);
        program.cost[j] = parts[j].cost;
        program_add_row(&program, parts[j].row_lower, parts[j].row_upper, 1, &column, &(double){1},
                        NULL);
    }
    program_add_row(&program, -INFINITY, 1, 0, NULL, NULL, NULL);
    return program;
}

static double number_after(const char *command, const char *label) {
    FILE *output = popen(command, "r"); // NOLINT(cert-env33-c)
    ck_assert_ptr_nonnull(output);
    double number = NAN;
    for (char line[256]; fgets(line, sizeof line, output);)
        if (strstr(line, label))
            number = strtod(strstr(line, label) + strlen(label), NULL);
    pclose(output);
    return number;
}

static void enter_new_folder(char *pattern) {
    ck_assert(mkdtemp(pattern) && chdir(pattern) == 0);
}

START_TEST(other_solvers_read_every_kind_of_row_and_bound) {
    char folder[] = "/tmp/milpc-XXXXXX";
    enter_new_folder(folder);
    Program program = program_of_every_kind();
    Job job = unlimited_job(1);
    Error error = {""};
    ASSERT_OK(program_write(&program, "a.mps", &job, &error), error);
    ASSERT_OK(program_write(&program, "a.lp", &job, &error), error);
    ck_assert_double_eq(number_after("cbc a.mps solve", "Objective value:"), -37.5);
    ck_assert_double_eq(number_after("cbc a.lp solve", "Objective value:"), 37.5);
    ck_assert_double_eq(number_after("glpsol --freemps a.mps -o /dev/stdout", "objective ="),
                        -37.5);
    ck_assert_double_eq(number_after("glpsol --lp a.lp -o /dev/stdout", "objective ="), 37.5);
    ck_assert(unlink("a.mps") == 0 && unlink("a.lp") == 0 && rmdir(folder) == 0);
    program_free(&program);
}

START_TEST(a_cancelled_write_leaves_the_old_file) {
    char folder[] = "/tmp/milpc-XXXXXX";
    enter_new_folder(folder);
    Program program = program_of_every_kind();
    Job job = unlimited_job(1);
    Error error = {""};
    ASSERT_OK(program_write(&program, "a.lp", &job, &error), error);
    ck_assert(!program_write(&program, "a.txt", &job, &error) && strstr(error.message, ".mps"));
    program.maximize = false;
    job.cancelled = &(int){1};
    ck_assert(!program_write(&program, "a.lp", &job, &error));
    Bytes bytes;
    ASSERT_OK(file_read("a.lp", SIZE_MAX / 2, &bytes, &error), error);
    ck_assert(strstr(bytes.data, "Maximize") && strstr(bytes.data, "End\n"));
    ck_assert(unlink("a.lp") == 0 && rmdir(folder) == 0);
    free(bytes.data);
    program_free(&program);
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, other_solvers_read_every_kind_of_row_and_bound);
    tcase_add_test(tests, a_cancelled_write_leaves_the_old_file);
}
