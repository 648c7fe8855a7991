#include "mrf/elimination/table.h"

#include "support/rounding.h"

#include <string.h>

// 0 if the variable is not in the scope.
static uint32_t stride_in(const Field *field, const Factor *factor, uint32_t variable) {
    uint32_t stride = 1;
    for (uint32_t k = factor->arity; k--; stride *= field_labels(field, factor->scope[k]))
        if (factor->scope[k] == variable)
            return stride;
    return 0;
}

void projection_begin(const Field *field, const Factor *whole, const Factor *part,
                      Projection *projection) {
    uint32_t run = 1;
    uint32_t outer = 0;
    projection->offsets[0] = 0;
    for (uint32_t k = whole->arity; k--;) {
        uint32_t labels = field_labels(field, whole->scope[k]);
        uint32_t stride = stride_in(field, part, whole->scope[k]);
        if (outer || run * labels > RUN_CAPACITY) {
            projection->labels[outer] = labels;
            projection->strides[outer++] = stride;
            continue;
        }
        for (uint32_t i = 1; i < labels; i++)
            for (uint32_t j = 0; j < run; j++)
                projection->offsets[i * run + j] = projection->offsets[j] + i * stride;
        run *= labels;
    }
    projection->length = whole->length;
    projection->part_length = part->length;
    projection->run_length = run;
    projection->outer_count = outer;
}

// Where the next run falls in the smaller table.
static uint32_t advance(const Projection *projection, uint32_t *labels, uint32_t base) {
    for (uint32_t k = 0; k < projection->outer_count; k++) {
        base += projection->strides[k];
        if (++labels[k] < projection->labels[k])
            break;
        base -= labels[k] * projection->strides[k];
        labels[k] = 0;
    }
    return base;
}

void table_marginalize(const Projection *projection, const double *whole, double *part) {
    uint32_t labels[MAX_ARITY];
    memset(labels, 0, projection->outer_count * sizeof *labels);
    for (uint32_t k = 0; k < projection->part_length; k++)
        part[k] = INFINITY;
    const double *end = whole + projection->length;
    for (uint32_t base = 0; whole < end; whole += projection->run_length) {
        for (uint32_t j = 0; j < projection->run_length; j++) {
            double *least = part + base + projection->offsets[j];
            *least = lesser(whole[j], *least);
        }
        base = advance(projection, labels, base);
    }
}

void table_add(const Projection *projection, const double *restrict part, double room,
               double *restrict whole) {
    uint32_t labels[MAX_ARITY];
    memset(labels, 0, projection->outer_count * sizeof *labels);
    const double *end = whole + projection->length;
    size_t run = projection->run_length;
    for (uint32_t base = 0; whole < end; whole += run) {
        const double *from = part + base;
        for (size_t j = 0; j < run; j++) {
            double sum = whole[j] + from[projection->offsets[j]];
            whole[j] = sum < room ? sum : INFINITY;
        }
        base = advance(projection, labels, base);
    }
}
