#include "frontend/ball.h"

#include "support/rounding.h"

// Adds |x − center| to the graph, or its square, then their sum or their greatest as a new hidden
// variable.
static bool add_distance(Graph *graph, const Ball *ball, bool is_region, Error *error) {
    Arena *arena = &graph->arena;
    size_t inputs = graph->variable_count[ROLE_INPUT];
    uint32_t *counting = NEW(arena, uint32_t, inputs + 1);
    uint32_t *one_row = NEW(arena, uint32_t, 2);
    Element *sizes = NEW(arena, Element, inputs);
    double *ones = NEW(arena, double, inputs);
    double *slopes = NEW(arena, double, inputs);
    double *offsets = NEW(arena, double, inputs);
    const double *zero = NEW(arena, double, 1);
    TRY(arena_ok(arena, error));
    for (uint32_t i = 0; i < inputs; i++) {
        one_row[1] = counting[i + 1] = i + 1;
        sizes[i] = (Element)(graph->element_count + inputs + i);
        ones[i] = 1;
        slopes[i] = -1;
        offsets[i] = -ball->center[i];
    }
    Node node = {.kind = OP_AFFINE,
                 .name = "distance",
                 .origin = "radius",
                 .shape = shape_vector(inputs),
                 .measures_ball = is_region};
    node.affine = (Affine){counting, graph->variables[ROLE_INPUT], ones, offsets};
    TRY(graph_add(graph, &node, error));
    node.kind = ball->norm == NORM_TWO ? OP_CURVE : OP_ACTIVATION;
    if (ball->norm == NORM_TWO)
        node.curve = (Curve){node.first, .kind = CURVE_SQUARE};
    else
        node.activation = (Activation){node.first, ACTIVATION_LEAKY, .slopes = slopes};
    TRY(graph_add(graph, &node, error));
    if (ball->costs && ball->costs->is_category) {
        node.activation = (Activation){node.first, ACTIVATION_CLAMP, .low = -1, .high = 1};
        TRY(graph_add(graph, &node, error));
        for (size_t i = 0; i < inputs; i++)
            sizes[i] += costs_category(ball->costs, i) ? (Element)inputs : 0;
    }
    node.shape = shape_vector(1);
    node.kind = ball->norm == NORM_INFINITY ? OP_MAX : OP_AFFINE;
    if (node.kind == OP_AFFINE)
        node.affine = (Affine){one_row, sizes, ball->costs ? ball->costs->prices : ones, zero};
    else
        node.max = (Max){.starts = one_row, .candidates = sizes};
    TRY(graph_add(graph, &node, error));
    return graph_add_port(graph, (Port){ROLE_HIDDEN, node.name, node.shape, FLOAT_64, node.first},
                          error);
}

// The copy's arrays pass to the problem's own arena.
static bool add_imported_distance(Problem *problem, const Ball *ball, Error *error) {
    if (!problem->imported)
        return true;
    Graph *imported = COPY(&problem->graph.arena, Graph, problem->imported, 1);
    TRY(arena_ok(&problem->graph.arena, error));
    *imported = graph_borrow(imported);
    imported->arena = problem->graph.arena;
    bool ok = add_distance(imported, ball, false, error);
    problem->graph.arena = imported->arena;
    problem->imported = imported;
    return ok;
}

static Formula at_most(Term *term, Role role, size_t index, double sign, double limit) {
    *term = (Term){role, (uint32_t)index, sign};
    return (Formula){.kind = FORMULA_AT_MOST, .expression = {term, 1, .constant = -limit}};
}

// How far one input can move.
static double reach_of(const Ball *ball, size_t input) {
    double price = cost_of(ball->costs, input, 1);
    if (price == 0 || (costs_category(ball->costs, input) && price <= ball->radius))
        return INFINITY;
    return ball->costs ? round_up(ball->radius / price) : ball->radius;
}

bool ball_problem(const Problem *problem, const Ball *ball, Problem *result, Error *error) {
    *result = (Problem){.graph = graph_borrow(&problem->graph), .imported = problem->imported};
    Graph *graph = &result->graph;
    size_t inputs = graph->variable_count[ROLE_INPUT];
    Formula *parts = NEW(&graph->arena, Formula, 2 * inputs + 2);
    Term *terms = NEW(&graph->arena, Term, 2 * inputs + 2);
    TRY(arena_ok(&graph->arena, error));
    size_t count = 0;
    for (size_t i = 0; i < inputs; i++)
        for (int sign = -1; sign <= 1 && isfinite(reach_of(ball, i)); sign += 2, count++)
            parts[count] = at_most(&terms[count], ROLE_INPUT, i, sign,
                                   round_up(sign * ball->center[i] + reach_of(ball, i)));
    parts[count++] = problem->property;
    if (ball->norm == NORM_ONE || ball->nearest) {
        parts[count] = at_most(&terms[count], ROLE_HIDDEN, graph->variable_count[ROLE_HIDDEN], 1,
                               ball->radius);
        result->objective = (Expression){&terms[count], .count = 1};
        result->sense = ball->nearest ? SENSE_MINIMIZE : SENSE_NONE;
        count += ball->norm == NORM_ONE;
        TRY(add_distance(graph, ball, false, error) && add_imported_distance(result, ball, error));
    }
    result->property = (Formula){.kind = FORMULA_AND, .children = parts, .child_count = count};
    return true;
}

bool ball_confine(Problem *problem, Graph *executed, const Ball *ball, Error *error) {
    Graph *graph = &problem->graph;
    InputBall whole = {ball->center, ball->norm, ball->radius,
                       (uint32_t)graph->variable_count[ROLE_HIDDEN]};
    double limit = ball->norm == NORM_TWO ? multiply_up(ball->radius, ball->radius) : ball->radius;
    if (isinf(limit))
        return FAIL(error, "a ball in this norm needs a finite eps, and of L2 its square");
    Formula *parts = NEW(&graph->arena, Formula, 2);
    Term *term = NEW(&graph->arena, Term, 1);
    problem->ball = COPY(&graph->arena, InputBall, &whole, 1);
    TRY(arena_ok(&graph->arena, error));
    parts[0] = problem->property;
    parts[1] = at_most(term, ROLE_HIDDEN, whole.hidden, 1, limit);
    problem->property = (Formula){FORMULA_AND, .children = parts, .child_count = 2};
    return add_distance(graph, ball, true, error) &&
           (!executed->node_count || add_distance(executed, ball, true, error));
}
