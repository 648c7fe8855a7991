#include "frontend/onnx/spellings.h"

#include "frontend/onnx/rows.h"
#include "frontend/onnx/smooth.h"

enum { DEGREES = 4, DEEPEST_SPELLING = 5 };
// The library function's, and those of every product and sum on the way.
enum { SPELLED_ROUNDINGS = 3 * LIBRARY_ROUNDINGS };

// Σ at[d]·base^d, without a constant.
typedef struct {
    Element base;
    Inexact at[DEGREES];
} Polynomial;

static const Inexact ONE = {1, 0};

static int lone_degree(const Polynomial *polynomial) {
    int found = 0;
    for (int degree = 1; degree < DEGREES; degree++)
        if (polynomial->at[degree].value != 0)
            found = found ? -1 : degree;
    return found;
}

// Its errors are all relative, and few.
static bool is_simple_affine(const Node *node, size_t row) {
    const Rounding *rounding = &node->rounding;
    return node->kind == OP_AFFINE && rounding->stored.absolute == 0 &&
           rounding->stored.relative <= DBL_EPSILON &&
           (!rounding->stored.biases || rounding->stored.biases[row] == 0) &&
           rounding->run.products <= 2 && rounding->run.bias_additions == 0 &&
           rounding->run.early_gain == 0;
}

static Polynomial polynomial_of(const Graph *graph, Element element, int depth);

static bool read_sum(const Graph *graph, const Node *node, size_t row, int depth, Polynomial *sum) {
    const Affine *affine = &node->affine;
    uint32_t first = affine->starts[row];
    uint32_t count = affine->starts[row + 1] - first;
    TRY(affine->bias[row] == 0 && count > 0 && count <= 2);
    for (uint32_t k = first; k < first + count; k++) {
        Polynomial term = polynomial_of(graph, affine->sources[k], depth);
        Inexact weight = stored_weight(&node->rounding.stored, affine->weights[k]);
        TRY(k == first || term.base == sum->base);
        sum->base = term.base;
        for (int degree = 1; degree < DEGREES; degree++) {
            if (term.at[degree].value == 0)
                continue;
            TRY(sum->at[degree].value == 0); // like terms might cancel
            sum->at[degree] = inexact_multiply(weight, term.at[degree]);
        }
    }
    return true;
}

static bool multiply(Polynomial a, Polynomial b, Polynomial *product) {
    int of_a = lone_degree(&a);
    int of_b = lone_degree(&b);
    TRY(a.base == b.base && of_a > 0 && of_b > 0 && of_a + of_b < DEGREES);
    *product = (Polynomial){.base = a.base};
    product->at[of_a + of_b] = inexact_multiply(a.at[of_a], b.at[of_b]);
    return true;
}

static bool read_power(const Graph *graph, const Node *node, size_t i, int depth,
                       Polynomial *power) {
    const Curve *curve = &node->curve;
    TRY(curve->kind == CURVE_SQUARE || (curve->kind == CURVE_POWER && curve->a == 3));
    Polynomial x = polynomial_of(graph, curve->source + (Element)i, depth);
    return multiply(x, x, power) && (curve->kind == CURVE_SQUARE || multiply(x, *power, power));
}

static Polynomial polynomial_of(const Graph *graph, Element element, int depth) {
    const Node *node = graph_owner(graph, element);
    size_t i = element - node->first;
    Polynomial found = {0};
    bool read = false;
    if (depth > 0 && is_simple_affine(node, i))
        read = read_sum(graph, node, i, depth - 1, &found);
    else if (depth > 0 && node->kind == OP_CURVE)
        read = read_power(graph, node, i, depth - 1, &found);
    else if (depth > 0 && node->kind == OP_PRODUCT && node->product.terms == 1 &&
             !node->product.divides)
        read = multiply(polynomial_of(graph, node->product.operands[2 * i], depth - 1),
                        polynomial_of(graph, node->product.operands[2 * i + 1], depth - 1), &found);
    return read ? found : (Polynomial){element, .at[1] = ONE};
}

// scale·f(argument) + shift, where f is a sigmoid, erf or tanh.
typedef struct {
    CurveKind kind;
    Element argument;
    Inexact scale, shift;
} SpelledGate;

static bool read_gate(const Graph *graph, Element element, int depth, SpelledGate *gate) {
    const Node *node = graph_owner(graph, element);
    Element i = element - node->first;
    if (node->kind == OP_LINK || node->kind == OP_CURVE) {
        bool link = node->kind == OP_LINK;
        *gate = (SpelledGate){link ? CURVE_SIGMOID : node->curve.kind,
                              (link ? node->link.source : node->curve.source) + i, .scale = ONE};
        return !link || node->link.kind == LINK_LOGISTIC;
    }
    const Affine *affine = &node->affine;
    TRY(depth > 0 && is_simple_affine(node, i) && affine->starts[i + 1] == affine->starts[i] + 1 &&
        read_gate(graph, affine->sources[affine->starts[i]], depth - 1, gate));
    Inexact weight = stored_weight(&node->rounding.stored, affine->weights[affine->starts[i]]);
    TRY(affine->bias[i] == 0 || gate->shift.value == 0);
    gate->scale = inexact_multiply(weight, gate->scale);
    gate->shift = inexact_add(inexact_multiply(weight, gate->shift), (Inexact){affine->bias[i], 0});
    return true;
}

// outer·curve(inner·argument), where only a GELU has an inner factor: √2.
typedef struct {
    Curve curve;
    Element argument;
    Inexact outer;
} Spelling;

static Inexact root_of_two(void) {
    return inexact_sqrt((Inexact){2, 0});
}

static bool is_near(Inexact coefficient, double standard) {
    return fabs(coefficient.value - standard) <= GELU_LATITUDE * standard &&
           coefficient.error <= 4 * DBL_EPSILON * standard;
}

static bool spell_gated(const Graph *graph, Element factor, Element gated, Spelling *spelling) {
    SpelledGate gate;
    TRY(read_gate(graph, gated, DEEPEST_SPELLING, &gate) && gate.scale.error == 0 &&
        gate.shift.error == 0 &&
        gate.shift.value == (gate.kind == CURVE_SIGMOID ? 0 : gate.scale.value));
    Polynomial x = polynomial_of(graph, factor, DEEPEST_SPELLING);
    Polynomial y = polynomial_of(graph, gate.argument, DEEPEST_SPELLING);
    TRY(x.base == y.base && lone_degree(&x) == 1);
    Inexact outer = inexact_multiply(x.at[1], gate.scale);
    if (gate.kind == CURVE_TANH) {
        *spelling = (Spelling){{.kind = CURVE_GELU_TANH, .a = y.at[1].value, .b = y.at[3].value},
                               x.base,
                               inexact_add(outer, outer)};
        return is_near(y.at[1], GELU_LINEAR) && y.at[2].value == 0 && is_near(y.at[3], GELU_CUBIC);
    }
    TRY(lone_degree(&y) == 1 && (gate.kind == CURVE_SIGMOID || gate.kind == CURVE_ERF));
    bool silu = gate.kind == CURVE_SIGMOID;
    outer = inexact_multiply(inexact_divide(outer, y.at[1]), silu ? ONE : root_of_two());
    *spelling = (Spelling){{.kind = silu ? CURVE_SILU : CURVE_GELU}, gate.argument, outer};
    return isfinite(outer.value + outer.error);
}

static bool spell(const Graph *graph, const Element *pair, Spelling *spelling) {
    *spelling = (Spelling){{.kind = CURVE_SQUARE}, pair[0], ONE};
    return pair[0] == pair[1] || spell_gated(graph, pair[0], pair[1], spelling) ||
           spell_gated(graph, pair[1], pair[0], spelling);
}

static void add_scaled_row(Rows *rows, Inexact weight, Element element) {
    rows_add_scaled(rows, (Number){weight.value, weight, fabs(weight.value)},
                    &(Value){.kind = VALUE_VARIABLE}, element);
    rows_next(rows, 0);
}

bool emit_spelled_curve(Call *call, const Element *operands, Shape shape, DataType type,
                        bool *spelled, Value *result) {
    size_t size = shape_size(&shape);
    Spelling *spellings = NEW_SCRATCH(call, Spelling, size + 1);
    TRY(spellings);
    const Curve *curve = &spellings->curve;
    for (size_t i = 0; i < size; i++) {
        const Curve *own = &spellings[i].curve;
        *spelled = spell(call->importer->graph, operands + 2 * i, &spellings[i]) &&
                   own->kind == curve->kind && own->a == curve->a && own->b == curve->b;
        if (!*spelled)
            return true;
    }
    Rows rows;
    Value y;
    TRY(rows_begin(call, shape, 1, &rows));
    for (size_t i = 0; i < size; i++)
        add_scaled_row(&rows, curve->kind == CURVE_GELU ? root_of_two() : ONE,
                       spellings[i].argument);
    TRY(rows_finish(call, &rows, type, &y) &&
        emit_rounded_curve(call, &y, *curve, curve->kind == CURVE_SQUARE ? 1 : SPELLED_ROUNDINGS,
                           &y) &&
        rows_begin(call, shape, 1, &rows));
    for (size_t i = 0; i < size; i++)
        add_scaled_row(&rows, spellings[i].outer, value_element(&y, i));
    return rows_finish(call, &rows, type, result);
}
