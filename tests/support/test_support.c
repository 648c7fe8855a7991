#include "helpers/suite.h"
#include "support/arena.h"
#include "support/decimal.h"
#include "support/file.h"
#include "support/job.h"
#include "support/random.h"

#include <float.h>
#include <lzma.h>
#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

START_TEST(an_arena_gives_zeroed_aligned_memory_and_remembers_a_failure) {
    Arena arena = {0};
    Error error = {""};
    for (size_t count = 1; count < 100000; count *= 3) {
        double *values = NEW(&arena, double, count);
        ck_assert_uint_eq((uintptr_t)values % (count >= 8 ? 64 : 16), 0);
        ck_assert(values[0] == 0 && values[count - 1] == 0);
        values[0] = values[count - 1] = 1;
    }
    ck_assert(arena_ok(&arena, &error));
    ck_assert_ptr_null(NEW(&arena, double, SIZE_MAX / 4));
    ck_assert_ptr_nonnull(NEW(&arena, double, 0));
    ck_assert(!arena_ok(&arena, &error));
    arena_free(&arena);
}

static bool write_unless_empty(FILE *stream, const void *text, Error *error) {
    fputs("x", stream);
    fputs(text, stream);
    return *(const char *)text || FAIL(error, "nothing to say");
}

START_TEST(a_failed_write_leaves_the_old_file_and_nothing_else) {
    char folder[] = "/tmp/milpc-XXXXXX";
    char path[64];
    snprintf(path, sizeof path, "%s/out", mkdtemp(folder));
    Error error = {""};
    ASSERT_OK(file_write(path, write_unless_empty, "old", &error), error);
    ck_assert(!file_write(path, write_unless_empty, "", &error));
    Bytes bytes;
    ASSERT_OK(file_read(path, 4, &bytes, &error), error);
    ck_assert_str_eq(bytes.data, "xold");
    free(bytes.data);
    ck_assert(unlink(path) == 0 && rmdir(folder) == 0);
    ck_assert(!file_read(path, 4, &bytes, &error) && strstr(error.message, path));
}

START_TEST(gzip_is_unpacked_up_to_the_limit_and_not_when_cut_short) {
    enum { SIZE = 300000 };
    char path[] = "/tmp/milpc-XXXXXX";
    gzFile stream = gzdopen(mkstemp(path), "w");
    for (int i = 0; i < SIZE; i++)
        gzputc(stream, 'a' + i % 7);
    gzclose(stream);
    Error error = {""};
    Bytes bytes;
    ASSERT_OK(file_read(path, SIZE, &bytes, &error), error);
    ck_assert(bytes.size == SIZE && bytes.data[SIZE - 1] == 'a' + (SIZE - 1) % 7);
    free(bytes.data);
    ck_assert(!file_read(path, SIZE - 1, &bytes, &error) && strstr(error.message, "limit"));
    ck_assert_int_eq(truncate(path, 100), 0);
    ck_assert(!file_read(path, SIZE, &bytes, &error) && strstr(error.message, "damaged"));
    unlink(path);
}

START_TEST(xz_is_unpacked_up_to_the_limit_and_not_when_cut_short) {
    enum { SIZE = 300000 };
    static uint8_t plain[SIZE];
    for (int i = 0; i < SIZE; i++)
        plain[i] = 'a' + i % 7;
    uint8_t packed[4096];
    size_t size = 0;
    ck_assert(!lzma_easy_buffer_encode(0, LZMA_CHECK_CRC64, NULL, plain, SIZE, packed, &size,
                                       sizeof packed));
    char path[] = "/tmp/milpc-XXXXXX";
    int file = mkstemp(path);
    ck_assert(write(file, packed, size) == (ssize_t)size && !close(file));
    Error error = {""};
    Bytes bytes;
    ASSERT_OK(file_read(path, SIZE, &bytes, &error), error);
    ck_assert(bytes.size == SIZE && !memcmp(bytes.data, plain, SIZE) && !bytes.data[SIZE]);
    free(bytes.data);
    ck_assert(!file_read(path, SIZE - 1, &bytes, &error) && strstr(error.message, "limit"));
    ck_assert_int_eq(truncate(path, (off_t)size - 1), 0);
    ck_assert(!file_read(path, SIZE, &bytes, &error) && strstr(error.message, "damaged xz"));
    unlink(path);
}

// Waits for all five, so that none can miss the work.
static void sign_in(void *shared, int thread) {
    atomic_uint *seen = shared;
    *seen += 1U << (unsigned)thread;
    while (*seen < 31)
        sched_yield();
}

START_TEST(each_thread_runs_once_whether_it_polls_or_sleeps) {
    ThreadPool *pool = thread_pool_new(5);
    for (int round = 0; round < 20; round++) {
        atomic_uint seen = 0;
        thread_pool_run(pool, sign_in, &seen);
        ck_assert_uint_eq(seen, 31);
        usleep(round % 4 ? 0 : 20000);
    }
    thread_pool_free(pool);
}

typedef struct {
    atomic_int next;
    int done[7];
} Supply;

static void draw(void *shared, int thread) {
    (void)thread;
    Supply *supply = shared;
    for (int task; (task = supply->next++) < 7;)
        supply->done[task]++;
}

START_TEST(a_pool_finishes_each_task_before_it_returns) {
    ThreadPool *pool = thread_pool_new(3);
    int wrong = 0;
    for (int round = 0; round < 20000; round++) {
        Supply supply = {0};
        thread_pool_run(pool, draw, &supply);
        for (int task = 0; task < 7; task++)
            wrong += supply.done[task] != 1;
    }
    thread_pool_free(pool);
    ck_assert_int_eq(wrong, 0);
}

START_TEST(numbers_read_back_exactly) {
    Random random = {1};
    for (int trial = 0; trial < 100000; trial++) {
        uint64_t bits = random_bits(&random);
        double any = 0;
        memcpy(&any, &bits, sizeof any);
        double usual = random_between(&random, -1, 1) * pow(10, random_between(&random, -14, 19));
        double edge = pow(trial % 2 ? 2 : 10, trial % 101 - 50);
        double values[] = {
            isfinite(any) ? any : DBL_MAX, usual, (float)usual, edge, nextafter(edge, 0),
            round(usual * 1000) / 1000};
        for (size_t i = 0; i < sizeof values / sizeof *values; i++)
            if (strtod(number_text(values[i]).text, NULL) != values[i])
                ck_abort_msg("%a is written as %s", values[i], number_text(values[i]).text);
    }
    ck_assert_str_eq(number_text(-0.0).text, "0");
    ck_assert_str_eq(number_text(-1200).text, "-1200");
    ck_assert_str_eq(number_text(0.1).text, "0.1");
    ck_assert_str_eq(number_text(12.75).text, "12.75");
    ck_assert_str_eq(number_text(2.5e-7).text, "2.5e-7");
    ck_assert_str_eq(number_text(1e-20).text, "1e-20");
    ck_assert_str_eq(number_text(-INFINITY).text, "-inf");
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, numbers_read_back_exactly);
    tcase_add_test(tests, an_arena_gives_zeroed_aligned_memory_and_remembers_a_failure);
    tcase_add_test(tests, a_failed_write_leaves_the_old_file_and_nothing_else);
    tcase_add_test(tests, xz_is_unpacked_up_to_the_limit_and_not_when_cut_short);
    tcase_add_test(tests, gzip_is_unpacked_up_to_the_limit_and_not_when_cut_short);
    tcase_add_test(tests, each_thread_runs_once_whether_it_polls_or_sleeps);
    tcase_add_test(tests, a_pool_finishes_each_task_before_it_returns);
}
