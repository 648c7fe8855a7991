// The property and the objective. The tree is encoded as it stands: each branch of a disjunction
// gets an indicator, and what lies below it need hold only where that is 1.
#include "backend/lowering/lowering.h"

#include "support/rounding.h"

typedef enum { NEVER, SOMETIMES, ALWAYS } Truth;

static void plan_expression(Lowering *lowering, const Expression *expression) {
    for (const Term *term = expression->terms; term < expression->terms + expression->count; term++)
        if (term->role == ROLE_HIDDEN)
            record_use(lowering, term_element(&lowering->problem->graph, term), 1, READ_TO_THE_END);
}

static void plan_formula(Lowering *lowering, const Formula *formula) {
    if (formula_is_comparison(formula))
        plan_expression(lowering, &formula->expression);
    else
        for (size_t i = 0; i < formula->child_count; i++)
            plan_formula(lowering, &formula->children[i]);
}

void plan_property(Lowering *lowering) {
    plan_formula(lowering, &lowering->problem->property);
    if (lowering->problem->sense != SENSE_NONE)
        plan_expression(lowering, &lowering->problem->objective);
}

static void sum_add_expression(Lowering *lowering, const Expression *expression) {
    const Graph *graph = &lowering->problem->graph;
    for (const Term *term = expression->terms; term < expression->terms + expression->count;
         term++) {
        size_t offset = term->role == ROLE_OUTPUT ? graph->variable_count[ROLE_INPUT] : 0;
        if (term->role == ROLE_HIDDEN)
            sum_add_element(lowering, term->coefficient, term_element(graph, term));
        else
            sum_add_column(lowering, term->coefficient, (Column)(offset + term->index));
    }
    sum_add_constant(lowering, expression->constant);
}

static void range_of(const Lowering *lowering, const Formula *comparison, double *least,
                     double *greatest) {
    const Expression *expression = &comparison->expression;
    const Graph *graph = &lowering->problem->graph;
    expression_range(graph, expression, lowering->lower, lowering->upper, least, greatest);
    // One rounding keeps the sign, so a bound that the box already has is seen to hold.
    if (expression->count == 1) {
        const Term *term = expression->terms;
        Element element = term_element(graph, term);
        double a = fma(term->coefficient, lowering->lower[element], expression->constant);
        double b = fma(term->coefficient, lowering->upper[element], expression->constant);
        *least = lesser(a, b);
        *greatest = greater(a, b);
    }
}

// What the bounds alone say, of the closure.
static Truth truth_of(const Lowering *lowering, const Formula *formula) {
    if (formula_is_comparison(formula)) {
        double least = 0;
        double greatest = 0;
        range_of(lowering, formula, &least, &greatest);
        bool equation = formula->kind == FORMULA_EQUAL;
        if (least > 0 || (equation && greatest < 0))
            return NEVER;
        return greatest <= 0 && (!equation || least >= 0) ? ALWAYS : SOMETIMES;
    }
    Truth decisive = formula->kind == FORMULA_AND ? NEVER : ALWAYS;
    Truth truth = formula->kind == FORMULA_AND ? ALWAYS : NEVER;
    for (size_t i = 0; i < formula->child_count && truth != decisive; i++) {
        Truth child = truth_of(lowering, &formula->children[i]);
        truth = child == decisive || child == SOMETIMES ? child : truth;
    }
    return truth;
}

static const char *row_name(Lowering *lowering) {
    return make_name(lowering, "property",
                     lowering->program->row_count - lowering->lowered->first_property_row);
}

// NO_COLUMN stands for an indicator that is always 1.
static void lower_comparison(Lowering *lowering, const Formula *formula, Column indicator) {
    bool equation = formula->kind == FORMULA_EQUAL;
    sum_add_expression(lowering, &formula->expression);
    if (indicator == NO_COLUMN) {
        sum_constrain(lowering, equation ? EQUAL_TO_ZERO : AT_MOST_ZERO, row_name(lowering));
        return;
    }
    double least = 0;
    double greatest = 0;
    range_of(lowering, formula, &least, &greatest);
    sum_add_complement(lowering, -big_m(greatest, greatest - least), indicator);
    sum_constrain(lowering, AT_MOST_ZERO, row_name(lowering));
    if (equation) {
        sum_add_expression(lowering, &formula->expression);
        sum_add_complement(lowering, big_m(-least, greatest - least), indicator);
        sum_constrain(lowering, AT_LEAST_ZERO, row_name(lowering));
    }
}

static void lower_formula(Lowering *lowering, const Formula *formula, Column indicator);

static void lower_disjunction(Lowering *lowering, const Formula *formula, Column indicator) {
    const Formula **branches = NEW(&lowering->arena, const Formula *, formula->child_count);
    size_t count = 0;
    for (size_t i = 0; branches && i < formula->child_count; i++)
        if (truth_of(lowering, &formula->children[i]) == SOMETIMES)
            branches[count++] = &formula->children[i];
    if (count == 1) {
        lower_formula(lowering, *branches, indicator);
        return;
    }
    Column first = (Column)lowering->program->column_count;
    for (size_t i = 0; i < count; i++) {
        const char *name = make_name(lowering, "branch", lowering->branch_count++);
        sum_add_column(lowering, 1, add_binary(lowering, name));
    }
    sum_add_column(lowering, -1, indicator);
    sum_add_constant(lowering, indicator == NO_COLUMN ? -1 : 0);
    sum_constrain(lowering, EQUAL_TO_ZERO, row_name(lowering));
    for (size_t i = 0; i < count && !lowering->program->state; i++)
        lower_formula(lowering, branches[i], first + (Column)i);
}

// The formula is true sometimes.
static void lower_formula(Lowering *lowering, const Formula *formula, Column indicator) {
    if (formula_is_comparison(formula))
        lower_comparison(lowering, formula, indicator);
    else if (formula->kind == FORMULA_OR)
        lower_disjunction(lowering, formula, indicator);
    else
        for (size_t i = 0; i < formula->child_count; i++)
            if (truth_of(lowering, &formula->children[i]) == SOMETIMES)
                lower_formula(lowering, &formula->children[i], indicator);
}

void lower_property(Lowering *lowering) {
    const Problem *problem = lowering->problem;
    lowering->lowered->first_property_row = lowering->program->row_count;
    Truth truth = problem->bounds.empty ? NEVER : truth_of(lowering, &problem->property);
    if (truth == SOMETIMES)
        lower_formula(lowering, &problem->property, NO_COLUMN);
    if (truth == NEVER) {
        sum_add_constant(lowering, 1);
        sum_constrain(lowering, AT_MOST_ZERO, make_name(lowering, "impossible", 0));
    }
}

void lower_objective(Lowering *lowering) {
    Program *program = lowering->program;
    if (lowering->problem->sense == SENSE_NONE)
        return;
    const Form *form = &lowering->sum.form;
    sum_add_expression(lowering, &lowering->problem->objective);
    for (size_t k = 0; k < form->count; k++)
        program->cost[form->columns[k]] = form->values[k];
    program->constant = form->constant;

    program->maximize = lowering->problem->sense == SENSE_MAXIMIZE;
    sum_clear(lowering);
}
