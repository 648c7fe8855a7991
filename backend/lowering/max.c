// Maxima: y ≥ x and y ≤ x + M(1 − z) for each candidate x, and one z of each group is 1.
#include "backend/lowering/lowering.h"

#include "support/rounding.h"

// What the surviving candidates of one group have in common.
typedef struct {
    double lower, upper; // the largest of their bounds
    double second_upper; // the largest upper bound but one
    bool constant;       // none depends on a column
    Element best;        // then the largest of them; also a lone survivor
} Survivors;

bool candidate_survives(const Lowering *lowering, const Node *node, uint32_t candidate) {
    return lowering->settings->full_max ||
           !lowering->problem->bounds.dominated[node->max.first_candidate + candidate];
}

size_t count_survivors(const Lowering *lowering, const Node *node, size_t group) {
    size_t count = 0;
    for (uint32_t k = node->max.starts[group]; k < node->max.starts[group + 1]; k++)
        count += candidate_survives(lowering, node, k);
    return count;
}

static Survivors survey(const Lowering *lowering, const Node *node, size_t index) {
    const Form *forms = lowering->forms;
    Survivors group = {-INFINITY, -INFINITY, -INFINITY, .constant = true};
    for (uint32_t k = node->max.starts[index]; k < node->max.starts[index + 1]; k++) {
        if (!candidate_survives(lowering, node, k))
            continue;
        Element x = node->max.candidates[k];
        if (isinf(group.upper) || forms[x].constant > forms[group.best].constant)
            group.best = x;
        group.constant &= forms[x].count == 0;
        group.lower = greater(lowering->wide_lower[x], group.lower);
        group.second_upper =
            greater(lesser(lowering->wide_upper[x], group.upper), group.second_upper);
        group.upper = greater(lowering->wide_upper[x], group.upper);
    }
    return group;
}

static Column add_selector(Lowering *lowering, const Node *node, size_t index, uint32_t candidate) {
    Lowered *lowered = lowering->lowered;
    Selector *selectors =
        arena_grow(&lowering->program->arena, lowered->selectors, &lowering->selector_capacity,
                   lowered->selector_count + 1, sizeof *selectors);
    Column column = add_binary(lowering, selector_name(lowering, node, index, candidate));
    if (!selectors) {
        lowering->program->state = PROGRAM_OUT_OF_MEMORY;
        return column;
    }
    selectors[lowered->selector_count++] =
        (Selector){column, node->first + (Element)index, node->max.candidates[candidate]};
    lowered->selectors = selectors;
    lowered->maxpool_binaries += node->max.pool != NULL;
    return column;
}

static Column add_output(Lowering *lowering, const Node *node, size_t index, Survivors group) {
    Element element = node->first + (Element)index;
    bool full = lowering->settings->full_max;
    // The candidates are summed only to lend the column their size.
    for (uint32_t k = node->max.starts[index]; k < node->max.starts[index + 1]; k++)
        if (lowering->magnitudes && candidate_survives(lowering, node, k))
            sum_add_element(lowering, 1, node->max.candidates[k]);
    Column y = add_continuous(lowering, element, full ? group.lower : lowering->wide_lower[element],
                              full ? group.upper : lowering->wide_upper[element],
                              make_name(lowering, "y", index));
    sum_clear(lowering);
    return y;
}

static uint32_t winner_at_start(const Lowering *lowering, const Node *node, size_t index) {
    uint32_t winner = 0;
    double largest = -INFINITY;
    for (uint32_t k = node->max.starts[index]; k < node->max.starts[index + 1]; k++)
        if (candidate_survives(lowering, node, k) &&
            lowering->at_start[node->max.candidates[k]] > largest) {
            winner = k;
            largest = lowering->at_start[node->max.candidates[k]];
        }
    return winner;
}

static void select_largest(Lowering *lowering, const Node *node, size_t index, Survivors group) {
    Column y = add_output(lowering, node, index, group);
    bool selects = !(lowering->leeways[node->first + index] & MAY_RISE);
    uint32_t winner = winner_at_start(lowering, node, index);
    for (uint32_t k = node->max.starts[index]; k < node->max.starts[index + 1]; k++) {
        if (!candidate_survives(lowering, node, k))
            continue;
        Element x = node->max.candidates[k];
        // While x is not selected, y is one of the others.
        double others = lowering->wide_upper[x] < group.upper ? group.upper : group.second_upper;
        double highest = lowering->settings->full_max
                             ? group.upper
                             : lesser(others, lowering->wide_upper[node->first + index]);
        double limit = big_m(highest - lowering->wide_lower[x], group.upper - group.lower);

        sum_add_column(lowering, 1, y);
        sum_add_element(lowering, -1, x);
        sum_constrain(lowering, AT_LEAST_ZERO, make_name(lowering, "ge", k));
        if (!selects)
            continue;
        Column z = starting_at(lowering, k == winner, add_selector(lowering, node, index, k));
        sum_add_column(lowering, 1, y);
        sum_add_element(lowering, -1, x);
        sum_add_complement(lowering, -limit, z);
        sum_constrain(lowering, AT_MOST_ZERO, make_name(lowering, "le", k));
    }
    sum_add_column(lowering, 1, y);
}

// The block S z = 1, where S is the incidence matrix of outputs and selectors.
static void add_one_hot_rows(Lowering *lowering, const Node *node, const Selector *selectors,
                             size_t count) {
    Program *program = lowering->program;
    int32_t *starts = NEW(&lowering->arena, int32_t, count + 1);
    Column *columns = NEW(&lowering->arena, Column, count);
    double *ones = NEW(&lowering->arena, double, count);
    if (lowering->arena.exhausted) {
        program->state = PROGRAM_OUT_OF_MEMORY;
        return;
    }
    size_t rows = 0;
    for (size_t k = 0; k < count; k++) {
        rows += k == 0 || selectors[k].output != selectors[k - 1].output;
        starts[rows] = (int32_t)k + 1;
        columns[k] = selectors[k].column;
        ones[k] = 1;
    }
    program_add_rows(program, (RowBlock){rows, ones, ones, starts, columns, ones});
    for (size_t i = 0; i < rows && !program->state; i++)
        program->row_names[program->row_count - rows + i] =
            make_name(lowering, "one", selectors[starts[i]].output - node->first);
}

void lower_max(Lowering *lowering, const Node *node, NodeReport *report) {
    const Lowered *lowered = lowering->lowered;
    size_t first_selector = lowered->selector_count;
    for (size_t i = 0; i < node->size; i++) {
        if (!lowering->uses[node->first + i])
            continue;
        Survivors group = survey(lowering, node, i);
        bool lone = count_survivors(lowering, node, i) == 1;
        if (lowering->settings->full_max || !(lone || group.constant))
            select_largest(lowering, node, i, group);
        else
            sum_add_element(lowering, 1, group.best);
        sum_define(lowering, node, i);
    }
    report->choices = node->max.starts[node->size];
    report->open = lowered->selector_count - first_selector;
    if (report->open)
        add_one_hot_rows(lowering, node, lowered->selectors + first_selector, report->open);
}
