#include "mrf/relaxations/linear.h"

#include "support/rounding.h"

// A smaller coefficient only troubles the solver, so it becomes part of its row's error.
#define NEGLIGIBLE_COEFFICIENT 1e-10

static bool has_one_weight(const FieldModel *model, uint32_t variable) {
    return model->compact && field_labels(model->field, variable) == 2;
}

static bool has_one_link(const FieldModel *model, const Edge *edge) {
    return has_one_weight(model, edge->a) && has_one_weight(model, edge->b);
}

static Column product_column(const FieldModel *model, Link link) {
    const Edge *edge = &model->field->edges[link.edge];
    return model->edge_column[link.edge] +
           (Column)(edge_link(model->field, edge, link.i, link.j) - edge->first_link);
}

static double link_cost(const FieldModel *model, Link link) {
    const Field *field = model->field;
    return field->link_cost[edge_link(field, &field->edges[link.edge], link.i, link.j)];
}

// Adds coefficient·x, or coefficient·(1 − x).
static void sum_column(FieldModel *model, Column column, bool complement, double coefficient) {
    if (!model->is_touched[column])
        model->touched[model->touched_count++] = column;
    model->is_touched[column] = true;
    model->coefficient[column] += complement ? -coefficient : coefficient;
    model->constant += complement ? coefficient : 0;
    model->magnitude += 2 * fabs(coefficient);
    model->term_count++;
}

void model_sum_node(FieldModel *model, uint32_t variable, uint32_t i, double coefficient) {
    bool shared = has_one_weight(model, variable);
    sum_column(model, model->variable_column[variable] + (Column)(shared ? 0 : i), shared && i,
               coefficient);
}

void model_sum_disagreement(FieldModel *model, Link link, double coefficient) {
    const Edge *edge = &model->field->edges[link.edge];
    if (has_one_link(model, edge)) {
        sum_column(model, model->edge_column[link.edge], link.i != link.j, coefficient);
        return;
    }
    model_sum_node(model, edge->a, link.i, coefficient);
    model_sum_node(model, edge->b, link.j, coefficient);
    sum_column(model, product_column(model, link), false, -2 * coefficient);
}

static void sum_product(FieldModel *model, Link link, double coefficient) {
    const Edge *edge = &model->field->edges[link.edge];
    if (!has_one_link(model, edge)) {
        sum_column(model, product_column(model, link), false, coefficient);
        return;
    }
    model_sum_node(model, edge->a, link.i, coefficient / 2);
    model_sum_node(model, edge->b, link.j, coefficient / 2);
    model_sum_disagreement(model, link, -coefficient / 2);
}

// Moves the coefficients to `gathered`, in the order of `touched`, and returns their number.
static size_t take_sum(FieldModel *model) {
    size_t count = model->touched_count;
    for (size_t k = 0; k < count; k++) {
        Column column = model->touched[k];
        model->gathered[k] = model->coefficient[column];
        model->coefficient[column] = 0;
        model->is_touched[column] = false;
    }
    model->touched_count = model->term_count = 0;
    model->constant = model->magnitude = 0;
    return count;
}

static void add_row(FieldModel *model, double lower, double upper, const char *name) {
    double constant = model->constant;
    size_t count = take_sum(model);
    program_add_row(&model->program, lower - constant, upper - constant, count, model->touched,
                    model->gathered, name);
}

void model_add_cut(FieldModel *model, double limit) {
    double error = sum_error(model->term_count) * (model->magnitude + fabs(limit));
    for (size_t k = 0; k < model->touched_count; k++) {
        double *coefficient = &model->coefficient[model->touched[k]];
        if (fabs(*coefficient) < NEGLIGIBLE_COEFFICIENT) {
            error += fabs(*coefficient);
            *coefficient = 0;
        }
    }
    add_row(model, -INFINITY, limit, NULL);
    if (!model->program.state)
        model->program.row_error[model->program.row_count - 1] = error;
}

double model_weight(const FieldModel *model, const double *values, uint32_t variable, uint32_t i) {
    const double *own = values + model->variable_column[variable];
    return has_one_weight(model, variable) && i ? 1 - own[0] : own[i];
}

static double both_weights(const FieldModel *model, const double *values, Link link) {
    const Edge *edge = &model->field->edges[link.edge];
    return model_weight(model, values, edge->a, link.i) +
           model_weight(model, values, edge->b, link.j);
}

double model_disagreement(const FieldModel *model, const double *values, Link link) {
    if (!has_one_link(model, &model->field->edges[link.edge]))
        return both_weights(model, values, link) - 2 * values[product_column(model, link)];
    double z = values[model->edge_column[link.edge]];
    return link.i == link.j ? z : 1 - z;
}

// Only the plain layout is written to files, so only it pays for names.
#define NAME(model, ...)                                                                           \
    ((model)->compact ? NULL : arena_format(&(model)->program.arena, __VA_ARGS__))

static uint32_t label_of(const Field *field, uint32_t variable, uint32_t i) {
    return field->label[field->first_node[variable] + i];
}

static void add_columns(FieldModel *model, const Job *job) {
    const Field *field = model->field;
    Program *program = &model->program;
    for (uint32_t a = 0; a < field->variable_count; a++) {
        model->variable_column[a] = (Column)program->column_count;
        for (uint32_t i = 0; i < (has_one_weight(model, a) ? 1 : field_labels(field, a)); i++)
            program_add_column(program, 0, 1, true,
                               NAME(model, "y_%u_%u", a, label_of(field, a, i)));
    }
    for (uint32_t e = 0; e < field->edge_count && !job_expired(job); e++) {
        const Edge *edge = &field->edges[e];
        model->edge_column[e] = (Column)program->column_count;
        if (has_one_link(model, edge)) {
            program_add_column(program, 0, 1, false, NULL);
            continue;
        }
        for (uint32_t i = 0; i < field_labels(field, edge->a); i++)
            for (uint32_t j = 0; j < field_labels(field, edge->b); j++)
                program_add_column(program, 0, !isinf(link_cost(model, (Link){e, i, j})), false,
                                   NAME(model, "pair_%u_%u_%u_%u", edge->a,
                                        label_of(field, edge->a, i), edge->b,
                                        label_of(field, edge->b, j)));
    }
}

static void add_hyperedge_columns(FieldModel *model, uint32_t h) {
    const Factor *factor = &model->field->hyperedges[h];
    Program *program = &model->program;
    model->hyperedge_column[h] = (Column)program->column_count;
    for (uint32_t entry = 0, count = 0; entry < factor->length; entry++) {
        if (isinf(factor->costs[entry]))
            continue;
        Column column =
            program_add_column(program, 0, 1, false, NAME(model, "joint_%u_%u", h, count));
        if (column != NO_COLUMN)
            program->cost[column] = factor->costs[entry];
        count++;
    }
}

static void move_sum_to_objective(FieldModel *model, size_t depth) {
    Program *program = &model->program;
    program->constant += model->constant;
    if (model->compact)
        program->objective_error += sum_error(model->term_count + depth) * model->magnitude +
                                    DBL_EPSILON * fabs(program->constant);
    size_t count = take_sum(model);
    for (size_t k = 0; k < count; k++)
        program->cost[model->touched[k]] += model->gathered[k];
}

static size_t degree(const Field *field, uint32_t variable) {
    return field->first_neighbor[variable + 1] - field->first_neighbor[variable];
}

static void add_variable(FieldModel *model, uint32_t a) {
    const Field *field = model->field;
    for (uint32_t i = 0; i < field_labels(field, a); i++)
        model_sum_node(model, a, i, field->node_cost[field->first_node[a] + i]);
    move_sum_to_objective(model, degree(field, a));
    if (has_one_weight(model, a))
        return;
    for (uint32_t i = 0; i < field_labels(field, a); i++)
        model_sum_node(model, a, i, 1);
    add_row(model, 1, 1, NAME(model, "one_%u", a));
}

static void add_corner(FieldModel *model, Link link) {
    sum_product(model, link, 2);
    add_row(model, 0, isinf(link_cost(model, link)) ? 0 : INFINITY, NULL);
}

// The objective pushes z one way, and only two of the four rows Y ≥ 0 stand in that way.
static void add_corners(FieldModel *model, uint32_t e) {
    const double *cost = model->field->link_cost + model->field->edges[e].first_link;
    bool forbids = isinf(cost[0] + cost[1] + cost[2] + cost[3]);
    bool pushed_down = model->program.cost[model->edge_column[e]] > 0;
    for (uint32_t i = 0; i < 2; i++)
        for (uint32_t j = 0; j < 2; j++)
            if (forbids || (i != j) == pushed_down)
                add_corner(model, (Link){e, i, j});
}

// The products with each label of one end add up to its weight.
static void add_marginals(FieldModel *model, uint32_t e, bool turned) {
    const Field *field = model->field;
    uint32_t own = turned ? field->edges[e].b : field->edges[e].a;
    uint32_t other = turned ? field->edges[e].a : field->edges[e].b;
    for (uint32_t i = 0; i < field_labels(field, own); i++) {
        for (uint32_t j = 0; j < field_labels(field, other); j++)
            sum_product(model, turned ? (Link){e, j, i} : (Link){e, i, j}, 1);
        model_sum_node(model, own, i, -1);
        add_row(model, 0, 0, NAME(model, "sum_%u_%u_%u", own, label_of(field, own, i), other));
    }
}

static void add_edge(FieldModel *model, uint32_t e) {
    const Field *field = model->field;
    const Edge *edge = &field->edges[e];
    for (uint32_t i = 0; i < field_labels(field, edge->a); i++)
        for (uint32_t j = 0; j < field_labels(field, edge->b); j++)
            if (!isinf(link_cost(model, (Link){e, i, j})))
                sum_product(model, (Link){e, i, j}, link_cost(model, (Link){e, i, j}));
    move_sum_to_objective(model, degree(field, edge->a) + degree(field, edge->b));
    if (has_one_link(model, edge)) {
        add_corners(model, e);
    } else {
        add_marginals(model, e, false);
        add_marginals(model, e, true);
    }
}

// The entries with each label of each variable add up to its weight.
static void add_hyperedge(FieldModel *model, uint32_t h, Column *columns) {
    const Field *field = model->field;
    const Factor *factor = &field->hyperedges[h];
    Column next = model->hyperedge_column[h];
    for (uint32_t entry = 0; entry < factor->length; entry++)
        columns[entry] = isinf(factor->costs[entry]) ? NO_COLUMN : next++;
    for (uint32_t k = 0, stride = factor->length; k < factor->arity; k++) {
        uint32_t a = factor->scope[k];
        uint32_t period = stride;
        stride /= field_labels(field, a);
        for (uint32_t i = 0; i < field_labels(field, a); i++) {
            for (uint32_t run = i * stride; run < factor->length; run += period)
                for (uint32_t entry = run; entry < run + stride; entry++)
                    if (columns[entry] != NO_COLUMN)
                        sum_column(model, columns[entry], false, 1);
            model_sum_node(model, a, i, -1);
            add_row(model, 0, 0, NAME(model, "marginal_%u_%u_%u", h, a, label_of(field, a, i)));
        }
    }
}

bool model_lower(const Field *field, bool compact, const Job *job, FieldModel *model,
                 Error *error) {
    *model = (FieldModel){.field = field, .compact = compact, .program.constant = field->constant};
    Arena *arena = &model->arena;
    model->variable_column = NEW(arena, Column, field->variable_count);
    model->edge_column = NEW(arena, Column, field->edge_count);
    model->hyperedge_column = NEW(arena, Column, field->hyperedge_count);
    uint32_t longest = 0;
    for (uint32_t h = 0; h < field->hyperedge_count; h++)
        longest = field->hyperedges[h].length > longest ? field->hyperedges[h].length : longest;
    Column *entry_columns = NEW(arena, Column, longest);
    TRY(arena_ok(arena, error));
    add_columns(model, job);
    for (uint32_t h = 0; h < field->hyperedge_count && !job_expired(job); h++)
        add_hyperedge_columns(model, h);
    size_t columns = model->program.column_count;
    model->coefficient = NEW(arena, double, columns);
    model->gathered = NEW(arena, double, columns);
    model->touched = NEW(arena, Column, columns);
    model->is_touched = NEW(arena, bool, columns);
    TRY(arena_ok(arena, error) && program_ok(&model->program, error));
    for (uint32_t a = 0; a < field->variable_count; a++)
        add_variable(model, a);
    for (uint32_t e = 0; e < field->edge_count && !job_expired(job); e++)
        add_edge(model, e);
    for (uint32_t h = 0; h < field->hyperedge_count && !job_expired(job); h++)
        add_hyperedge(model, h, entry_columns);
    return program_ok(&model->program, error);
}

void model_complete(FieldModel *model, const double *values, double tolerance) {
    for (uint32_t e = 0; e < model->field->edge_count; e++) {
        if (!has_one_link(model, &model->field->edges[e]))
            continue;
        for (uint32_t corner = 0; corner < 4; corner++) {
            Link link = {e, corner / 2, corner % 2};
            if (model_disagreement(model, values, link) >
                both_weights(model, values, link) + tolerance)
                add_corner(model, link);
        }
    }
}

static void prefix_names(Program *program, const char **names, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (names[k])
            names[k] = arena_format(&program->arena, "%s%s", program->prefix, names[k]);
}

bool model_prefix_names(FieldModel *model, const char *prefix, Error *error) {
    if (!prefix)
        return true;
    Program *program = &model->program;
    TRY(program_set_prefix(program, prefix, error));
    prefix_names(program, program->column_names, program->column_count);
    prefix_names(program, program->row_names, program->row_count);
    return program_ok(program, error);
}

void model_free(FieldModel *model) {
    program_free(&model->program);
    arena_free(&model->arena);
}
