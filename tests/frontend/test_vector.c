#include "frontend/npy.h"
#include "helpers/suite.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static Arena arena;
static Error error;
static Vector vector;

static void release(void) {
    arena_free(&arena);
}

static bool parse(const char *text) {
    return vector_parse(text, strlen(text), &arena, &vector, &error);
}

static void expect_values(const double *values, size_t count) {
    ck_assert_uint_eq(vector.count, count);
    for (size_t i = 0; i < count; i++)
        ck_assert_double_eq(vector.values[i], values[i]);
}

START_TEST(text_reads_the_same_however_it_was_saved) {
    static const char *const TEXTS[] = {"1,-2,30,4",
                                        "1, -2, 30, 4,",
                                        "1;-2;30;4;;\n;;;\n",
                                        "\357\273\2771\r\n-2\r\n30\r\n4\r\n\r\n",
                                        "1\r-2\r30\r4",
                                        "1\t-2\n30\t4",
                                        "# x, y\n1.0e+00,-2.0\n30,4 # last",
                                        "[[1,-2],[30,4]]",
                                        "[[ 1. -2.]\n [30.  4.]]",
                                        "[\n  1,\n  -2,\n  30,\n  4\n]",
                                        "(1, -2, +30, 4)",
                                        "\"1\",\"-2\",\"30\",\"4\"",
                                        "[1 -2; 30 4]"};
    for (size_t i = 0; i < sizeof TEXTS / sizeof *TEXTS; i++) {
        ASSERT_OK(parse(TEXTS[i]), error);
        expect_values((double[]){1, -2, 30, 4}, 4);
    }
    ASSERT_OK(parse("0,5"), error);
    expect_values((double[]){0, 5}, 2);
}

START_TEST(doubtful_text_is_refused) {
    static const char *const CASES[][2] = {
        {"0,5;1,25", "'0,5' could be one number with a decimal comma"},
        {"1\n-0,5\n2", "line 2: '-0,5' could be"},
        {"0,5 1,25e-3", "decimal comma"},
        {"0,5, 1,25", "decimal comma"},
        {"\"0,5\"", "decimal comma"},
        {"1,(0.25)", "could be a spreadsheet's negative"},
        {"1\n#N/A", "line 2: '#N/A' is not"},
        {"−1", "use ASCII"},
        {"1,,2", "missing before '2'"},
        {"1,2,3\n,4", "line 2: a value is missing"},
        {"pixel\n1", "line 1: 'pixel' is not a finite number"},
        {"[1 2 ... 3]", "'...'"},
        {"1 nan", "'nan'"},
        {"1 2-3", "'2-3'"},
        {" \n", "no values"},
        {"PK\3\4", "zip archive"},
        {"\x89PNG", "picture"}};
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++)
        ASSERT_REFUSED(parse(CASES[i][0]), error, CASES[i][1]);
}

static bool parse_npy(const char *type, const char *order, const char *shape, const char *values,
                      size_t size) {
    char file[256] = NPY_MAGIC "\1";
    int length = snprintf(file + 10, 127, "{'descr': %s, 'fortran_order': %s, 'shape': %s, }\n",
                          type, order, shape);
    file[8] = (char)length;
    memcpy(file + 10 + length, values, size);
    return vector_parse(file, 10 + (size_t)length + size, &arena, &vector, &error);
}

START_TEST(npy_arrays_of_each_layout_are_read) {
    ASSERT_OK(parse_npy("'|u1'", "True", "(2, 3)", "\1\4\2\5\3\xff", 6), error);
    expect_values((double[]){1, 2, 3, 4, 5, 255}, 6);
    ASSERT_OK(parse_npy("'>i2'", "False", "(3,)", "\xff\xfe\1\0\x80\0", 6), error);
    expect_values((double[]){-2, 256, -32768}, 3);
    ASSERT_OK(parse_npy("'<f2'", "False", "(3L,)", "\0\xc1\1\0\xff\x7b", 6), error);
    expect_values((double[]){-2.5, 0x1p-24, 65504}, 3);
    ASSERT_OK(parse_npy("'>f4'", "False", "()", "\x3f\xc0\0\0", 4), error);
    expect_values((double[]){1.5}, 1);
}

START_TEST(bad_npy_files_are_refused) {
    ASSERT_REFUSED(parse_npy("'<f4'", "False", "(2,)", "\0\0\0\0", 4), error, "takes 8 bytes");
    ASSERT_REFUSED(parse_npy("'<f2'", "False", "(1,)", "\0\x7c", 2), error, "NaN or infinite");
    ASSERT_REFUSED(parse_npy("'|O'", "False", "(1,)", "", 0), error, "'|O' is not");
    ASSERT_REFUSED(parse_npy("'<c8'", "False", "(1,)", "", 0), error, "'<c8' is not");
    ASSERT_REFUSED(parse_npy("'<f4'", "False", "(-1,)", "", 0), error, "damaged");
    ASSERT_REFUSED(parse_npy("'<f4'", "False", "(4294967296, 4294967296)", "", 0), error, "limit");
    ASSERT_REFUSED(parse_npy("'<f4'", "False", "(0,)", "", 0), error, "no values");
    ASSERT_REFUSED(parse(NPY_MAGIC), error, "version");
    ASSERT_REFUSED(parse(NPY_MAGIC "\2"), error, "ends inside its header");
}

START_TEST(a_written_file_takes_the_narrowest_exact_type) {
    static const struct {
        double value;
        FloatType type;
        size_t width;
    } CASES[] = {{0x1p-24, FLOAT_16, 2}, {-65504, FLOAT_16, 2}, {65536, FLOAT_16, 4},
                 {0.1F, FLOAT_16, 4},    {0.5, FLOAT_32, 4},    {0.1, FLOAT_32, 8},
                 {1e300, FLOAT_16, 8},   {0.5, FLOAT_64, 8}};
    char path[] = "/tmp/milpc-vector-XXXXXX";
    close(mkstemp(path));
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        double values[] = {0, CASES[i].value, -1.5};
        Shape shape = i % 2 ? shape_vector(3) : (Shape){2, {1, 3}};
        ASSERT_OK(vector_write(path, values, &shape, CASES[i].type, &error), error);
        ASSERT_OK(vector_read(path, &arena, &vector, &error), error);
        expect_values(values, 3);
        ck_assert(shape_equal(&vector.shape, &shape));
        struct stat status;
        ck_assert_int_eq(stat(path, &status), 0);
        ck_assert_uint_eq((size_t)status.st_size % 64, 3 * CASES[i].width);
    }
    unlink(path);
    ASSERT_REFUSED(vector_read(path, &arena, &vector, &error), error, path);
}

static bool fits(Shape given, Shape wanted) {
    Graph graph = {0};
    ASSERT_OK(graph_add_port(&graph, (Port){ROLE_INPUT, "x", .shape = wanted}, &error), error);
    bool ok =
        vector_fits_inputs(&(Vector){NULL, shape_size(&given), .shape = given}, &graph, &error);
    graph_free(&graph);
    return ok;
}

START_TEST(axes_may_be_merged_but_not_turned) {
    Shape image = {4, {1, 3, 8, 8}};
    ASSERT_OK(fits((Shape){3, {3, 8, 8}}, image) && fits((Shape){2, {3, 64}}, image), error);
    ASSERT_OK(fits(shape_vector(192), image) && fits(image, shape_vector(192)), error);
    ASSERT_REFUSED(fits((Shape){3, {8, 8, 3}}, image), error, "[8,8,3], but the model takes");
    ASSERT_REFUSED(fits(shape_vector(64), image), error, "64 values, but the model takes 192");
}

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, release);
    tcase_add_test(tests, text_reads_the_same_however_it_was_saved);
    tcase_add_test(tests, doubtful_text_is_refused);
    tcase_add_test(tests, npy_arrays_of_each_layout_are_read);
    tcase_add_test(tests, bad_npy_files_are_refused);
    tcase_add_test(tests, a_written_file_takes_the_narrowest_exact_type);
    tcase_add_test(tests, axes_may_be_merged_but_not_turned);
}
