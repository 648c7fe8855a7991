// Feeds, placed programs and the cheapest change, each against a plainer call.
#include "helpers/suite.h"
#include "milpc.h"

#include <math.h>
#include <string.h>

#define EXAMPLE(name) TESTS_FOLDER "/../examples/digits/" name
#define ASSERT_WORKS(call) ck_assert_msg((call) == MILPC_OK, "%s: %s", #call, error.message)

enum { PIXELS = 64, CLASSES = 10, MOVING_PIXEL = 27 };

static const milpc_network DIGITS[] = {{.path = EXAMPLE("digits.onnx")},
                                       {.path = EXAMPLE("digits.onnx")}};

// Every row has one term.
typedef struct {
    uint32_t starts[2 * PIXELS + 1], sources[2 * PIXELS];
    double weights[2 * PIXELS], biases[2 * PIXELS];
} FeedRows;

static milpc_feed copies_of_inputs(FeedRows *rows, uint32_t count, uint32_t inputs) {
    *rows = (FeedRows){0};
    for (uint32_t i = 0; i < count; i++) {
        rows->starts[i + 1] = i + 1;
        rows->sources[i] = i % inputs;
        rows->weights[i] = 1;
    }
    return (milpc_feed){count, rows->starts, rows->sources, rows->weights, rows->biases};
}

static void read_digit(double *pixels) {
    milpc_error error;
    milpc_vector *digit = NULL;
    ASSERT_WORKS(milpc_read_vector(EXAMPLE("digit.txt"), &digit, &error));
    memcpy(pixels, digit->values, PIXELS * sizeof *pixels);
    milpc_free(digit);
}

static milpc_problem *open_region(size_t networks, milpc_region region) {
    milpc_error error;
    milpc_problem *problem = NULL;
    ASSERT_WORKS(milpc_open(DIGITS, networks, &region, &problem, &error));
    return problem;
}

static void run(const milpc_problem *problem, const double *pixels, double *outputs) {
    milpc_error error;
    milpc_vector *y = NULL;
    ASSERT_WORKS(milpc_eval(problem, &(milpc_vector){pixels, .count = PIXELS}, &y, &error));
    memcpy(outputs, y->values, y->count * sizeof *outputs);
    milpc_free(y);
}

START_TEST(a_fed_network_reads_inputs_and_earlier_outputs) {
    FeedRows rows;
    milpc_region region = {
        .real = true, .shared_inputs = PIXELS, .feed = copies_of_inputs(&rows, 2 * PIXELS, PIXELS)};
    rows.sources[PIXELS + MOVING_PIXEL] = PIXELS + 3;
    rows.weights[PIXELS + MOVING_PIXEL] = 0.125;
    milpc_problem *joined = open_region(2, region);
    milpc_problem *alone = open_region(1, (milpc_region){0});
    double pixels[PIXELS];
    double found[2 * CLASSES];
    double wanted[2 * CLASSES];
    read_digit(pixels);
    run(joined, pixels, found);
    run(alone, pixels, wanted);
    pixels[MOVING_PIXEL] = 0.125 * wanted[3];
    run(alone, pixels, wanted + CLASSES);
    for (int j = 0; j < 2 * CLASSES; j++)
        ck_assert_double_eq_tol(found[j], wanted[j], 1e-12);
    milpc_free(joined);
    milpc_free(alone);

    milpc_error error;
    rows.sources[0] = PIXELS;
    ck_assert(milpc_open(DIGITS, 2, &region, &joined, &error) && strstr(error.message, "earlier"));
    region.feed.count--;
    ck_assert(milpc_open(DIGITS, 2, &region, &joined, &error) && strstr(error.message, "127 rows"));
}
END_TEST

static size_t count_binaries(const milpc_problem *problem, milpc_placement placement) {
    milpc_error error;
    milpc_options options;
    milpc_program *program = NULL;
    milpc_default_options(&options);
    options.bounds = MILPC_BOUNDS_CROWN;
    ASSERT_WORKS(milpc_compile_placed(problem, &placement, &options, &program, &error));
    for (size_t j = 0; placement.start.values && j < program->columns; j++)
        ck_assert(program->is_binary[j] == (program->start[j] == 0 || program->start[j] == 1));
    size_t binaries = program->binaries;
    milpc_free(program);
    return binaries;
}

START_TEST(what_is_known_of_a_place_saves_binaries) {
    static const int PUSHES[CLASSES] = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
    double pixels[PIXELS];
    read_digit(pixels);
    milpc_vector digit = {pixels, .count = PIXELS};
    milpc_problem *ball = open_region(1, (milpc_region){.center = digit, .eps = 0.2});
    size_t plain = count_binaries(ball, (milpc_placement){.start = digit});
    ck_assert_uint_le(count_binaries(ball, (milpc_placement){.pushes = PUSHES}), plain);

    // Two variables shift the pixels in turn, and then one shifts them all.
    size_t before = plain;
    for (uint32_t variables = 2; variables > 0; variables--) {
        FeedRows rows;
        milpc_placement placement = {.feed = copies_of_inputs(&rows, PIXELS, variables),
                                     .start = digit};
        memcpy(rows.biases, pixels, sizeof pixels);
        milpc_box shifts = {&(double){-0.2}, &(double){0.2}, 1};
        milpc_problem *context =
            open_region(0, (milpc_region){.real = true, .box = shifts, .shared_inputs = variables});
        placement.context = context;
        size_t binaries = count_binaries(ball, placement);
        ck_assert(0 < binaries && binaries < before);
        before = binaries;
        milpc_free(context);
    }
    milpc_free(ball);
}
END_TEST

START_TEST(the_cheapest_change_at_equal_prices_is_the_l1_radius) {
    double pixels[PIXELS];
    double lower[PIXELS];
    double upper[PIXELS];
    double prices[PIXELS];
    read_digit(pixels);
    for (int i = 0; i < PIXELS; i++) {
        bool moves = i >= MOVING_PIXEL && i < MOVING_PIXEL + 3;
        lower[i] = pixels[i] - 4 * moves;
        upper[i] = pixels[i] + 4 * moves;
        prices[i] = 2;
    }
    milpc_costs costs = {{pixels, .count = PIXELS}, .prices = prices};
    milpc_problem *problem = open_region(1, (milpc_region){.real = true,
                                                           .box = {lower, upper, PIXELS},
                                                           .center = costs.center,
                                                           .eps = INFINITY,
                                                           .labelling = MILPC_LABEL_PREDICTED});
    milpc_error error;
    milpc_answer *cheapest = NULL;
    milpc_answer *radius = NULL;
    ASSERT_WORKS(milpc_cheapest(problem, &costs, NULL, &cheapest, &error));
    ASSERT_WORKS(milpc_radius(problem, MILPC_NORM_1, NULL, &radius, &error));
    ck_assert(cheapest->outcome == MILPC_SOLVED && radius->outcome == MILPC_SOLVED);
    ck_assert_double_eq_tol(cheapest->objective, 2 * radius->objective, 1e-3);
    milpc_free(cheapest);
    milpc_free(radius);
    milpc_free(problem);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_fed_network_reads_inputs_and_earlier_outputs);
    tcase_add_test(tests, what_is_known_of_a_place_saves_binaries);
    tcase_add_test(tests, the_cheapest_change_at_equal_prices_is_the_l1_radius);
}
