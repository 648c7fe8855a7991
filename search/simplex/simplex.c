#include "search/simplex/simplex.h"

#include "ir/kernels/lanes.h"
#include "support/rounding.h"
#include "support/tuning.h"

#include <stdlib.h>
#include <string.h>

enum { VECTOR_BYTES = 64, VECTOR_DOUBLES = 8 };

// Hands out the next piece of `memory`; without memory it only adds up the size.
static void *carve(char *memory, size_t *used, size_t count, size_t size) {
    size_t start = *used;
    *used += (count * size + VECTOR_BYTES - 1) / VECTOR_BYTES * VECTOR_BYTES;
    return memory ? memory + start : NULL;
}

static size_t lay_out(Simplex *s, char *memory) {
    size_t used = 0;
    size_t variables = s->rows + s->columns;
    s->matrix = carve(memory, &used, s->rows * s->stride, sizeof(double));
    s->tableau = carve(memory, &used, (s->rows + 1) * s->stride, sizeof(double));
    s->cost = carve(memory, &used, s->stride, sizeof(double));
    s->resting = carve(memory, &used, s->stride, sizeof(double));
    s->side = carve(memory, &used, s->stride, sizeof(double));
    s->row = carve(memory, &used, 2 * s->stride, sizeof(double));
    s->bounds = carve(memory, &used, variables, sizeof(Range));
    s->values = carve(memory, &used, variables, sizeof(double));
    s->scale = carve(memory, &used, variables, sizeof(double));
    s->duals = carve(memory, &used, s->rows, sizeof(double));
    s->activity = carve(memory, &used, s->rows + 1, sizeof(double));
    s->norm = carve(memory, &used, s->rows + 1, sizeof(double));
    s->basic = carve(memory, &used, s->rows, sizeof(uint32_t));
    s->nonbasic = carve(memory, &used, s->columns, sizeof(uint32_t));
    s->breakpoints = carve(memory, &used, s->columns, sizeof(Breakpoint));
    return used;
}

bool simplex_resize(Simplex *simplex, size_t rows, size_t columns, Error *error) {
    simplex->rows = rows;
    simplex->columns = columns;
    simplex->stride = (columns + VECTOR_DOUBLES - 1) / VECTOR_DOUBLES * VECTOR_DOUBLES;
    size_t bytes = lay_out(simplex, NULL);
    if (bytes > simplex->capacity) {
        free(simplex->memory);
        simplex->memory = aligned_alloc(VECTOR_BYTES, 2 * bytes);
        simplex->capacity = simplex->memory ? 2 * bytes : 0;
    }
    if (!simplex->memory)
        return FAIL_MEMORY(error);
    memset(simplex->memory, 0, bytes);
    lay_out(simplex, simplex->memory);
    return true;
}

void simplex_free(Simplex *simplex) {
    free(simplex->memory);
    *simplex = (Simplex){0};
}

static double *tableau_row(const Simplex *simplex, size_t row) {
    return simplex->tableau + row * simplex->stride;
}

void simplex_start(Simplex *simplex) {
    // A range that is tiny beside the values in it is below what double precision can resolve.
    const double resolution = 1e-5;
    for (size_t j = 0; j < simplex->columns; j++) {
        Range range = simplex->bounds[j];
        simplex->scale[j] =
            greater(range.upper - range.lower, resolution * fabs(range.upper)) + FLT_MIN;
        simplex->nonbasic[j] = (uint32_t)j;
        simplex->side[j] = 1;
    }
    for (size_t i = 0; i < simplex->rows; i++) {
        const double *from = simplex_row(simplex, i);
        double *to = tableau_row(simplex, i);
        double scale = resolution * fabs(simplex->bounds[simplex->columns + i].upper) + FLT_MIN;
        for (size_t j = 0; j < simplex->columns; j++) {
            to[j] = from[j] * simplex->scale[j];
            scale = greater(fabs(to[j]), scale);
        }
        double inverse = 1 / scale;
        for (size_t j = 0; j < simplex->columns; j++)
            to[j] *= inverse;
        simplex->scale[simplex->columns + i] = scale;
        simplex->basic[i] = (uint32_t)(simplex->columns + i);
    }
    simplex_reprice(simplex);
}

VECTORIZED static void add_multiple(double *to, const double *from, double factor, size_t count) {
#pragma omp simd
    for (size_t j = 0; j < count; j++)
        to[j] += factor * from[j];
}

void simplex_reprice(Simplex *simplex) {
    double *reduced = tableau_row(simplex, simplex->rows);
    simplex->cost_scale = FLT_MIN;
    for (size_t j = 0; j < simplex->columns; j++)
        simplex->cost_scale =
            greater(fabs(simplex->cost[j]) * simplex->scale[j], simplex->cost_scale);
    for (size_t j = 0; j < simplex->columns; j++) {
        uint32_t v = simplex->nonbasic[j];
        reduced[j] =
            v < simplex->columns ? simplex->cost[v] * simplex->scale[v] / simplex->cost_scale : 0;
    }
    for (size_t i = 0; i < simplex->rows; i++) {
        uint32_t v = simplex->basic[i];
        if (v < simplex->columns && simplex->cost[v] != 0)
            add_multiple(reduced, tableau_row(simplex, i),
                         simplex->cost[v] * simplex->scale[v] / simplex->cost_scale,
                         simplex->stride);
    }
}

static void rest_at(Simplex *simplex, size_t column, double side) {
    uint32_t v = simplex->nonbasic[column];
    simplex->side[column] = side;
    simplex->resting[column] =
        (side > 0 ? simplex->bounds[v].lower : simplex->bounds[v].upper) / simplex->scale[v];
}

// Adds to each row but `skipped` the scratch row, times its own entry in `column`. The same sweep
// recomputes the basic values, and the exact norms for steepest-edge pricing.
VECTORIZED static void update_rows(Simplex *simplex, size_t skipped, size_t column) {
    const double *change = simplex->row;
    const double *resting = simplex->resting;
    size_t stride = simplex->stride;
    for (size_t i = 0; i <= simplex->rows; i++) {
        double *row = simplex->tableau + i * stride;
        double factor = i == skipped || column == SIZE_MAX ? 0 : row[column];
        double dots[VECTOR_DOUBLES] = {0};
        double squares[VECTOR_DOUBLES] = {0};
        for (size_t first = 0; first < stride; first += VECTOR_DOUBLES) {
#pragma omp simd
            for (size_t k = 0; k < VECTOR_DOUBLES; k++) {
                double entry = row[first + k] + factor * change[first + k];
                row[first + k] = entry;
                dots[k] += entry * resting[first + k];
                squares[k] += entry * entry;
            }
        }
        double dot = 0;
        double square = 0;
#pragma omp simd reduction(+ : dot, square)
        for (size_t k = 0; k < VECTOR_DOUBLES; k++) {
            dot += dots[k];
            square += squares[k];
        }
        simplex->activity[i] = dot;
        simplex->norm[i] = 1 + square;
    }
    simplex->work += simplex->rows * stride;
}

// The row to leave the basis, or `rows`. `shortfall` is how far its variable must rise.
static size_t choose_row(const Simplex *simplex, double *shortfall) {
    size_t chosen = simplex->rows;
    double steepest = 0;
    for (size_t i = 0; i < simplex->rows; i++) {
        uint32_t v = simplex->basic[i];
        double value = simplex->activity[i] * simplex->scale[v];
        double gap =
            lesser(greater(value, simplex->bounds[v].lower), simplex->bounds[v].upper) - value;
        if (fabs(gap) <= SIMPLEX_TOLERANCE * simplex->scale[v])
            continue;
        gap /= simplex->scale[v];
        if (gap * gap > steepest * simplex->norm[i]) {
            steepest = gap * gap / simplex->norm[i];
            chosen = i;
            *shortfall = gap;
        }
    }
    return chosen;
}

static size_t list_breakpoints(Simplex *simplex, size_t row, double direction) {
    const double *entries = tableau_row(simplex, row);
    const double *reduced = tableau_row(simplex, simplex->rows);
    size_t count = 0;
    for (uint32_t j = 0; j < simplex->columns; j++) {
        double pull = direction * simplex->side[j] * entries[j];
        uint32_t v = simplex->nonbasic[j];
        double width = simplex->bounds[v].upper - simplex->bounds[v].lower;
        simplex->breakpoints[count] =
            (Breakpoint){(greater(reduced[j] * simplex->side[j], 0) + PIVOT_TIE_BREAK) / pull,
                         pull * width / simplex->scale[v], j};
        count += pull > SMALLEST_PIVOT && width > SIMPLEX_TOLERANCE * simplex->scale[v];
    }
    return count;
}

static void swap_breakpoints(Breakpoint *a, Breakpoint *b) {
    Breakpoint kept = *a;
    *a = *b;
    *b = kept;
}

// The long-step ratio test: in order of ratio, columns flip to their other bound while that does
// not make up the shortfall. Selection finds the first that does, without sorting. Returns its
// place, with those that flip before it; or `count` if all of them fall short.
static size_t choose_breakpoint(Breakpoint *points, size_t count, double shortfall) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        swap_breakpoints(&points[(low + high) / 2], &points[high - 1]);
        size_t middle = low;
        double reach = 0;
        for (size_t k = low; k + 1 < high; k++)
            if (points[k].ratio < points[high - 1].ratio) {
                reach += points[k].reach;
                swap_breakpoints(&points[k], &points[middle++]);
            }
        swap_breakpoints(&points[middle], &points[high - 1]);
        if (reach >= shortfall) {
            high = middle;
        } else if (reach + points[middle].reach >= shortfall) {
            return middle;
        } else {
            shortfall -= reach + points[middle].reach;
            low = middle + 1;
        }
    }
    return low;
}

static void pivot(Simplex *simplex, size_t row, size_t column, double direction) {
    double *entries = tableau_row(simplex, row);
    double inverse = 1 / entries[column];
    for (size_t j = 0; j < simplex->stride; j++)
        simplex->row[j] = entries[j] *= -inverse;
    entries[column] = inverse;
    simplex->row[column] = inverse - 1;
    uint32_t entering = simplex->nonbasic[column];
    simplex->nonbasic[column] = simplex->basic[row];
    simplex->basic[row] = entering;
    rest_at(simplex, column, direction);
    update_rows(simplex, row, column);
}

// A tableau row is a combination of the program's rows; this reads its multipliers.
static void read_duals(Simplex *simplex, size_t row, double factor) {
    const double *entries = tableau_row(simplex, row);
    memset(simplex->duals, 0, simplex->rows * sizeof *simplex->duals);
    for (size_t j = 0; j < simplex->columns; j++) {
        uint32_t v = simplex->nonbasic[j];
        if (v >= simplex->columns)
            simplex->duals[v - simplex->columns] = factor * entries[j] / simplex->scale[v];
    }
    uint32_t own = row < simplex->rows ? simplex->basic[row] : 0;
    if (own >= simplex->columns)
        simplex->duals[own - simplex->columns] = -factor / simplex->scale[own];
}

static SimplexStatus iterate(Simplex *simplex, double cutoff, const Job *job) {
    size_t limit = PIVOTS_PER_VARIABLE * (simplex->rows + simplex->columns);
    for (size_t pivots = 1; pivots < limit; pivots++) {
        if (simplex->activity[simplex->rows] * simplex->cost_scale > cutoff)
            return SIMPLEX_CUT_OFF;
        double shortfall = 0;
        size_t row = choose_row(simplex, &shortfall);
        if (row == simplex->rows)
            return SIMPLEX_OPTIMAL;
        double direction = shortfall > 0 ? 1 : -1;
        size_t count = list_breakpoints(simplex, row, direction);
        size_t chosen =
            choose_breakpoint(simplex->breakpoints, count, fabs(shortfall) - SIMPLEX_TOLERANCE / 2);
        if (chosen == count) {
            read_duals(simplex, row, -direction);
            return SIMPLEX_INFEASIBLE;
        }
        for (size_t k = 0; k < chosen; k++) {
            size_t column = simplex->breakpoints[k].column;
            rest_at(simplex, column, -simplex->side[column]);
        }
        pivot(simplex, row, simplex->breakpoints[chosen].column, direction);
        if (pivots % PIVOTS_PER_CLOCK == 0 && job_expired(job))
            break;
    }
    return SIMPLEX_STALLED;
}

SimplexStatus simplex_solve(Simplex *simplex, double cutoff, const Job *job) {
    // Every variable has two bounds, so the right one makes any basis dual feasible.
    const double *reduced = tableau_row(simplex, simplex->rows);
    for (size_t j = 0; j < simplex->columns; j++)
        rest_at(simplex, j,
                reduced[j] * simplex->side[j] < -PIVOT_TIE_BREAK ? -simplex->side[j]
                                                                 : simplex->side[j]);
    update_rows(simplex, SIZE_MAX, SIZE_MAX);
    simplex->status = iterate(simplex, cutoff, job);
    if (simplex->status != SIMPLEX_INFEASIBLE)
        read_duals(simplex, simplex->rows, simplex->cost_scale);
    simplex->objective = simplex->activity[simplex->rows] * simplex->cost_scale;
    for (size_t j = 0; j < simplex->columns; j++)
        simplex->values[simplex->nonbasic[j]] =
            simplex->resting[j] * simplex->scale[simplex->nonbasic[j]];
    for (size_t i = 0; i < simplex->rows; i++)
        simplex->values[simplex->basic[i]] =
            simplex->activity[i] * simplex->scale[simplex->basic[i]];
    return simplex->status;
}

VECTORIZED static void subtract_row(double *reduced, double *sizes, const double *row, double dual,
                                    size_t count) {
#pragma omp simd
    for (size_t j = 0; j < count; j++) {
        reduced[j] -= dual * row[j];
        sizes[j] += fabs(dual * row[j]);
    }
}

// cost·z = (cost − Σ dual·row)·z + Σ dual·(row·z), and each term has a least value.
double simplex_proven_bound(Simplex *simplex) {
    bool ray = simplex->status == SIMPLEX_INFEASIBLE;
    double *reduced = simplex->row;
    double *sizes = simplex->row + simplex->stride;
    for (size_t j = 0; j < simplex->stride; j++) {
        reduced[j] = ray ? 0 : simplex->cost[j];
        sizes[j] = fabs(reduced[j]);
    }
    double bound = 0;
    double magnitude = 0;
    double extent = 1; // a reduced cost that underflows still multiplies its column
    for (size_t i = 0; i < simplex->rows; i++) {
        double dual = simplex->duals[i];
        if (dual == 0)
            continue;
        subtract_row(reduced, sizes, simplex_row(simplex, i), dual, simplex->stride);
        Range range = simplex->bounds[simplex->columns + i];
        double term = dual * (dual > 0 ? range.lower : range.upper);
        bound += term;
        magnitude += fabs(term);
    }
    for (size_t j = 0; j < simplex->columns; j++) {
        Range range = simplex->bounds[j];
        bound += reduced[j] * (reduced[j] > 0 ? range.lower : range.upper);
        magnitude += sizes[j] * greater(-range.lower, range.upper);
        extent += greater(-range.lower, range.upper);
    }
    bound -= sum_error(2 * simplex->rows + simplex->columns) * magnitude + UNDERFLOW_SLACK * extent;
    if (ray)
        return bound > 0 ? INFINITY : -INFINITY;
    return greater(bound, -INFINITY);
}
