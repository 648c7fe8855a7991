#include "passes/bounds/input_set.h"

#include <stdlib.h>

static bool bounds_only(const Formula *formula, const Term **term) {
    if (formula_is_input_bound(formula)) {
        TRY(!*term || (*term)->index == formula->expression.terms->index);
        *term = formula->expression.terms;
        return expression_is_exact(&formula->expression) && fabs((*term)->coefficient) == 1 &&
               formula->kind != FORMULA_BELOW;
    }
    TRY(formula->kind == FORMULA_AND);
    for (size_t i = 0; i < formula->child_count; i++)
        TRY(bounds_only(&formula->children[i], term));
    return true;
}

const Term *levelled_input(const Formula *formula) {
    const Term *term = NULL;
    for (size_t i = 0; formula->kind == FORMULA_OR && i < formula->child_count; i++)
        if (!bounds_only(&formula->children[i], &term))
            return NULL;
    return term;
}

static void narrow_level(const Formula *formula, Range *level) {
    for (size_t i = 0; i < formula->child_count; i++)
        narrow_level(&formula->children[i], level);
    if (!formula_is_comparison(formula))
        return;
    double sign = formula->expression.terms->coefficient;
    double end = -sign * formula->expression.constant;
    if (sign > 0 || formula->kind == FORMULA_EQUAL)
        level->upper = lesser(end, level->upper);
    if (sign < 0 || formula->kind == FORMULA_EQUAL)
        level->lower = greater(end, level->lower);
}

static int compare_levels(const void *a, const void *b) {
    double first = ((const Range *)a)->lower;
    double second = ((const Range *)b)->lower;
    return (first > second) - (first < second);
}

static double as_run(const FloatFormat *format, double value) {
    return !format ? value : fabs(value) < format->smallest ? 0 : format_round(format, value);
}

bool set_take_levels(InputSet *set, const Formula *formula, const FloatFormat *format,
                     Arena *arena) {
    Range *levels = NEW(arena, Range, formula->child_count);
    TRY(levels);
    size_t count = 0;
    for (size_t i = 0; i < formula->child_count; i++) {
        Range level = {-INFINITY, INFINITY};
        narrow_level(&formula->children[i], &level);
        levels[count] = (Range){lesser(as_run(format, level.lower), level.lower),
                                greater(as_run(format, level.upper), level.upper)};
        count += level.lower <= level.upper;
    }
    qsort(levels, count, sizeof *levels, compare_levels);
    size_t kept = 0;
    for (size_t k = 0; k < count; k++)
        if (kept && levels[k].lower <= levels[kept - 1].upper)
            levels[kept - 1].upper = greater(levels[k].upper, levels[kept - 1].upper);
        else
            levels[kept++] = levels[k];
    *set = (InputSet){set->whole, levels, kept, kept ? formula : NULL};
    return true;
}

static Range snap_to_levels(const InputSet *set, Range range) {
    Range hull = {INFINITY, -INFINITY};
    for (const Range *level = set->levels; level < set->levels + set->level_count; level++) {
        Range part = range_snap(
            (Range){greater(level->lower, range.lower), lesser(level->upper, range.upper)},
            set->whole);
        if (part.lower <= part.upper)
            hull = (Range){lesser(part.lower, hull.lower), part.upper};
    }
    return hull;
}

Range set_snap(const InputSet *set, Range range) {
    return set->level_count ? snap_to_levels(set, range) : range_snap(range, set->whole);
}

// The set's values next to a point, or at it.
static Cut neighbours(const InputSet *set, double value) {
    return (Cut){set_snap(set, (Range){-INFINITY, set->whole ? floor(value) : value}).upper,
                 set_snap(set, (Range){set->whole ? ceil(value) : value, INFINITY}).lower};
}

double set_nearest(const InputSet *set, double value) {
    Cut next = neighbours(set, value);
    double nearest = value - next.below <= next.above - value ? next.below : next.above;
    return isfinite(nearest) ? nearest : value;
}

bool set_cut(const InputSet *set, Range range, double near, Cut *cut) {
    if (set->whole) {
        double below = lesser(greater(floor(near), range.lower), range.upper - 1);
        *cut = (Cut){neighbours(set, below).below, neighbours(set, below + 1).above};
        return range.lower < range.upper;
    }
    double distance = INFINITY;
    for (size_t k = 1; k < set->level_count; k++) {
        Cut gap = {set->levels[k - 1].upper, set->levels[k].lower};
        double away = greater(gap.below - near, near - gap.above);
        if (range.lower <= gap.below && gap.above <= range.upper && away < distance) {
            distance = away;
            *cut = gap;
        }
    }
    return distance < INFINITY;
}
