#include "passes/bounds/translate.h"

#include "ir/units/unit.h"
#include "passes/bounds/quanta.h"
#include "passes/bounds/strict.h"
#include "passes/bounds/translate_jumps.h"
#include "passes/bounds/translate_smooth.h"
#include "passes/bounds/twins/translate.h"
#include "passes/proof/trace.h"
#include "support/tuning.h"

static void name_wire(Translation *translation, Element element, Wire wire) {
    const Prover *prover = translation->circuit.prover;
    if (!prover)
        return;
    const Node *node = graph_owner(translation->graph, element);
    Element stated =
        prover->statement->problem.graph.nodes[node->place].first + element - node->first;
    circuit_name(&translation->circuit, wire,
                 (WireName){prover->statement->name_of[stated], .sign = 1});
}

Wire translation_name_unit(Translation *translation, const Node *node, size_t operand, Wire out) {
    const Prover *prover = translation->circuit.prover;
    bool leaks = node->kind == OP_ACTIVATION && node->activation.kind == ACTIVATION_LEAKY;
    if (translation->neuron_of && node->kind != OP_PRODUCT && !translation->circuit.arena.exhausted)
        translation->neuron_of[node->first + operand] = translation->circuit.wires[out].source + 1;
    if (prover)
        circuit_name_unit(&translation->circuit, out,
                          prover->statement->first_names[node->place] + (Name)operand,
                          leaks ? node->activation.slopes[operand] : 0);
    return out;
}

void translation_assign(Translation *translation, Element element, Wire wire) {
    translation->wire_of[element] = wire;
    if (wire == NO_WIRE)
        return;
    circuit_assume(&translation->circuit, wire, element_range(translation, element));
    name_wire(translation, element, wire);
}

Wire translate_element(Translation *translation, Element element) {
    Wire wire = translation->wire_of[element];
    if (wire != NO_WIRE)
        return wire;
    wire = circuit_add_constant(&translation->circuit, element_range(translation, element));
    name_wire(translation, element, wire);
    return wire;
}

// A block, and room to sort its inputs into those on wires and the constants that are not zero.
typedef struct {
    Block block, varying, constant;
} Blocks;

static void sort_inputs(const Translation *translation, Blocks *blocks) {
    const Block *block = &blocks->block;
    blocks->varying.input_count = blocks->constant.input_count = 0;
    blocks->varying.weights = blocks->constant.weights = block->weights;
    blocks->varying.outputs = block->outputs;
    blocks->varying.output_count = block->output_count;
    for (const Tap *tap = block->inputs; tap < block->inputs + block->input_count; tap++) {
        Wire wire = translation->wire_of[tap->element];
        Range range = element_range(translation, tap->element);
        if (wire != NO_WIRE)
            blocks->varying.inputs[blocks->varying.input_count++] = (Tap){wire, tap->weight};
        else if (range.lower != 0 || range.upper != 0)
            blocks->constant.inputs[blocks->constant.input_count++] = *tap;
    }
}

static bool is_copy(const Node *node, const Blocks *blocks) {
    const Block *varying = &blocks->varying;
    return varying->output_count == 1 && varying->input_count == 1 &&
           blocks->constant.input_count == 0 &&
           node_row_copies(node, varying->outputs->element - node->first,
                           varying->weights[varying->outputs->weight + varying->inputs->weight]);
}

// As an interval, a constant's rounding error would grow many times over in each further layer. On
// a wire it costs a bound only what its coefficient says.
static bool can_fold(const Translation *translation, const Block *constant) {
    for (size_t k = 0; k < constant->input_count; k++) {
        Element element = constant->inputs[k].element;
        Range range = element_range(translation, element);
        TRY(range.upper - range.lower <= FOLDED_WIDTH * greater(range_magnitude(range), 1) ||
            graph_owner(translation->graph, element)->kind == OP_INPUT);
    }
    return true;
}

static void translate_block(Translation *translation, const Node *node, Blocks *blocks) {
    Circuit *circuit = &translation->circuit;
    const Block *block = &blocks->block;
    sort_inputs(translation, blocks);
    if (blocks->varying.input_count == 0 && can_fold(translation, &blocks->constant))
        return;
    // To a checker, a sum with terms that are zero is a value of its own.
    if (is_copy(node, blocks) && (!circuit->prover || block->input_count == 1)) {
        translation_assign(translation, block->outputs->element, blocks->varying.inputs->element);
        return;
    }
    RowSum *rows = rounding_is_none(&node->rounding)
                       ? NULL
                       : NEW(&circuit->arena, RowSum, block->output_count);
    Wire first = circuit_add_gate(circuit, &blocks->varying);
    circuit_set_rounding(circuit, first, &node->rounding, rows);
    for (Wire i = 0; i < block->output_count && !circuit->arena.exhausted; i++) {
        Tap output = block->outputs[i];
        RowSum bias = node_bias_row(node, output.element - node->first);
        RowSum terms = block_row(&blocks->constant, output, translation->bounds->lower,
                                 translation->bounds->upper);
        RowSum folded = row_join(&bias, &terms);
        Range range;
        row_enclose(&folded, 0, &range.lower, &range.upper);
        circuit_set_bias(circuit, first + i, range);
        if (rows)
            rows[i] = folded;
        translation_assign(translation, output.element, first + i);
    }
}

// relu(x − knot), or NO_WIRE where that is zero.
static Wire add_hinge(Circuit *circuit, Wire x, Range range, double knot) {
    if (range.upper <= knot)
        return NO_WIRE;
    Wire shifted = knot == 0 ? x : circuit_add_sum(circuit, &x, (double[]){1}, 1, -knot);
    // A proof may have to name the slope of a unit that touches its kink.
    bool is_linear = circuit->prover ? range.lower > knot : range.lower >= knot;
    return is_linear ? shifted : circuit_add_relu(circuit, shifted);
}

// The unit up to its second kink, less its value at the first.
static Wire translate_first_kink(Translation *translation, const Node *node, Element index) {
    Circuit *circuit = &translation->circuit;
    Wire x = translation->wire_of[node->activation.source + index];
    if (x == NO_WIRE)
        return NO_WIRE;
    Pieces pieces = unit_all_pieces(node, index);
    if (pieces.kinks == 0)
        return x;
    Range range = element_range(translation, node->activation.source + index);
    Wire hinge = add_hinge(circuit, x, range, pieces.knot);
    if (hinge != NO_WIRE && hinge != x)
        translation_name_unit(translation, node, index, hinge);
    if ((pieces.left == 0 && stored_is_exact(&node->rounding.stored)) || hinge == x)
        return hinge;
    // Three terms, since 1 − slope would round.
    Wire sum = circuit_add_sum(circuit, (Wire[]){x, hinge, hinge},
                               (double[]){pieces.left, 1, -pieces.left}, 3, 0);
    circuit_set_rounding(circuit, sum, &node->rounding, NULL);
    return sum;
}

// The unit is end − relu(end − knot − hinge). Nested like this, the relaxation stays within its
// limits, which the difference of two hinges does not.
static Wire translate_second_kink(Translation *translation, const Node *node, Element index,
                                  Wire hinge) {
    Circuit *circuit = &translation->circuit;
    Pieces pieces = unit_all_pieces(node, index);
    if (pieces.kinks < 2)
        return hinge;
    Range range = element_range(translation, node->activation.source + index);
    if (hinge == NO_WIRE || range.lower >= pieces.end)
        return NO_WIRE;
    if (range.upper <= pieces.end)
        return circuit_add_sum(circuit, &hinge, (double[]){1}, 1, pieces.value);
    double span = pieces.end - pieces.knot;
    Wire room = circuit_add_sum(circuit, &hinge, (double[]){-1}, 1, span);
    if (!circuit->arena.exhausted)
        circuit->wires[room].slack = DBL_EPSILON * span;
    Wire left = circuit_add_relu(circuit, room);
    return circuit_add_sum(circuit, &left, (double[]){-1}, 1, pieces.end);
}

// Neurons are numbered by position and then by channel, as a convolution's gates are. So
// neighbours share a receptive field.
static Element in_gate_order(const Node *node, Element k) {
    if (node->shape.rank < 3 || node->shape.dims[0] != 1)
        return k;
    Element channels = (Element)node->shape.dims[1];
    return k % channels * ((Element)node->size / channels) + k / channels;
}

static void translate_activation(Translation *translation, const Node *node) {
    Wire *wires = translation->wire_of + node->first;
    for (Element k = 0; k < node->size; k++)
        wires[in_gate_order(node, k)] =
            translate_first_kink(translation, node, in_gate_order(node, k));
    circuit_end_stage(&translation->circuit);
    for (Element k = 0; k < node->size; k++) {
        Element i = in_gate_order(node, k);
        translation_assign(translation, node->first + i,
                           translate_second_kink(translation, node, i, wires[i]));
    }
}

// Each group's candidates meet in a tournament; all groups play a round together, as one stage.
static void translate_max(Translation *translation, const Node *node, Arena *scratch) {
    const Max *max = &node->max;
    const bool *dominated = translation->bounds->dominated + max->first_candidate;
    Wire *players = NEW(scratch, Wire, max->starts[node->size]);
    size_t *counts = NEW(scratch, size_t, node->size);
    if (scratch->exhausted)
        return;
    for (size_t i = 0; i < node->size; i++) {
        bool varies = false;
        for (uint32_t k = max->starts[i]; k < max->starts[i + 1]; k++)
            varies |= !dominated[k] && translation->wire_of[max->candidates[k]] != NO_WIRE;
        for (uint32_t k = max->starts[i]; varies && k < max->starts[i + 1]; k++)
            if (!dominated[k])
                players[max->starts[i] + counts[i]++] =
                    translate_element(translation, max->candidates[k]);
    }
    for (bool playing = true; playing; circuit_end_stage(&translation->circuit)) {
        playing = false;
        for (size_t i = 0; i < node->size; i++) {
            counts[i] =
                circuit_pair_off(&translation->circuit, players + max->starts[i], counts[i]);
            playing |= counts[i] > 1;
        }
    }
    for (Element i = 0; i < node->size; i++)
        translation_assign(translation, node->first + i,
                           counts[i] ? players[max->starts[i]] : NO_WIRE);
}

static void translate_node(Translation *translation, const Node *node, Blocks *blocks,
                           CutWires *cuts) {
    const Operator *op = node_operator(node);
    size_t count = node_is_linear(node) ? op->layout(node).count : 0;
    for (size_t b = 0; b < count; b++) {
        op->block(node, b, &blocks->block);
        translate_block(translation, node, blocks);
    }
    if (node_is_staircase(node))
        translate_stairs(translation, node);
    else if (node->kind == OP_ACTIVATION)
        translate_activation(translation, node);
    if (node->kind == OP_MAX)
        translate_max(translation, node, cuts->arena);
    if (node->kind == OP_CURVE)
        translate_curves(translation, node);
    if (node->kind == OP_PRODUCT)
        translate_products(translation, node, cuts->arena);
    if (node->kind == OP_SELECT)
        translate_select(translation, node);
    if (node->kind == OP_ENSEMBLE)
        translate_ensemble(translation, node, cuts);
    circuit_end_stage(&translation->circuit);
    translate_twins(translation, node);
    circuit_end_layer(&translation->circuit, node);
}

static bool translate_nodes(Translation *translation, Arena *scratch, Error *error) {
    const Graph *graph = translation->graph;
    Blocks blocks;
    TRY(block_reserve(graph, scratch, &blocks.block, error));
    TRY(block_reserve(graph, scratch, &blocks.varying, error));
    TRY(block_reserve(graph, scratch, &blocks.constant, error));
    CutWires cuts = {.arena = scratch};
    const Bounds *bounds = translation->bounds;
    TRY(!graph_find(graph, OP_ENSEMBLE) ||
        grid_build(&cuts.grid, graph, bounds->lower, bounds->upper, scratch, error));
    cuts.steps = NEW(scratch, Wire *, cuts.grid.count);
    for (size_t n = 0; n < graph->node_count && !scratch->exhausted; n++)
        if (!(translation->hints.omits_distance && graph->nodes[n].measures_ball))
            translate_node(translation, &graph->nodes[n], &blocks, &cuts);
    return arena_ok(scratch, error) && arena_ok(&translation->circuit.arena, error);
}

static bool equates_inputs(const Formula *formula) {
    const Expression *expression = &formula->expression;
    return formula->kind == FORMULA_EQUAL && expression->count == 2 && expression->constant == 0 &&
           expression_is_exact(expression) && expression->terms[1].role == ROLE_INPUT &&
           expression->terms[0].coefficient == -expression->terms[1].coefficient;
}

// Notes for each input an earlier one that must equal it.
static void find_twins(const Formula *formula, const Term **twins) {
    if (equates_inputs(formula))
        twins[formula->expression.terms[1].index] = formula->expression.terms;
    for (size_t i = 0; formula->kind == FORMULA_AND && i < formula->child_count; i++)
        find_twins(&formula->children[i], twins);
}

// An input that is fixed to a number which its type lacks has a range, but only one typed value.
static bool input_varies(const Translation *translation, Element input) {
    const FloatFormat *format = graph_owner(translation->graph, input)->rounding.run.format;
    Range range = element_range(translation, input);
    return format ? format_round(format, range.lower) < format_round(format, range.upper)
                  : range.lower < range.upper;
}

// NULL if the input has no wire.
static InputSet *set_of(Translation *translation, Element input) {
    Circuit *circuit = &translation->circuit;
    Wire wire = translation->wire_of[input];
    if (wire != NO_WIRE && !circuit->sets)
        circuit->sets = NEW(&circuit->arena, InputSet, circuit->input_count);
    return wire != NO_WIRE && circuit->sets ? &circuit->sets[wire] : NULL;
}

static void find_levels(Translation *translation, const Formula *formula) {
    for (size_t i = 0; formula->kind == FORMULA_AND && i < formula->child_count; i++)
        find_levels(translation, &formula->children[i]);
    const Term *term = levelled_input(formula);
    Element input = term ? term_element(translation->graph, term) : 0;
    InputSet *set = term ? set_of(translation, input) : NULL;
    if (set && !set->source)
        set_take_levels(set, formula, graph_owner(translation->graph, input)->rounding.run.format,
                        &translation->circuit.arena);
}

static bool translate_inputs(Translation *translation, const Formula *property, Arena *scratch,
                             Error *error) {
    const Graph *graph = translation->graph;
    const Term **twins = NEW(scratch, const Term *, graph->variable_count[ROLE_INPUT]);
    TRY(arena_ok(scratch, error));
    // A proof has no step that merges inputs, or that knows their levels.
    bool proves = translation->circuit.prover;
    if (!proves)
        find_twins(property, twins);
    // Intervals would widen a lone point's rounding errors layer by layer, so it stays on wires.
    bool lone_point = true;
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++)
        lone_point &= !input_varies(translation, graph->variables[ROLE_INPUT][i]);
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++) {
        Element input = graph->variables[ROLE_INPUT][i];
        Range range = element_range(translation, input);
        Wire wire = twins[i] ? translation->wire_of[term_element(graph, twins[i])] : NO_WIRE;
        if (wire == NO_WIRE && (lone_point || input_varies(translation, input)))
            wire = circuit_add_input(&translation->circuit, range);
        translation_assign(translation, input, wire);
    }
    circuit_end_layer(&translation->circuit, NULL);
    for (size_t i = 0; i < graph->variable_count[ROLE_INPUT]; i++) {
        Element input = graph->variables[ROLE_INPUT][i];
        InputSet *set = graph_is_whole(graph, input) ? set_of(translation, input) : NULL;
        if (set)
            set->whole = true;
    }
    if (!proves)
        find_levels(translation, property);
    return true;
}

static void translate_ball(Translation *translation, const InputBall *ball) {
    Circuit *circuit = &translation->circuit;
    InputBall *copy = COPY(&circuit->arena, InputBall, ball, 1);
    double *center = NEW(&circuit->arena, double, circuit->input_count);
    if (circuit->arena.exhausted)
        return;
    for (size_t i = 0; i < translation->graph->variable_count[ROLE_INPUT]; i++) {
        Wire wire = translation->wire_of[translation->graph->variables[ROLE_INPUT][i]];
        if (wire != NO_WIRE)
            center[wire] = ball->center[i];
    }
    copy->center = center;
    circuit->ball = copy;
    circuit->lacks_ball_rows = translation->hints.omits_distance;
}

bool translate_graph(Translation *translation, const Problem *problem, const Bounds *bounds,
                     Error *error) {
    return translate_with_hints(translation, problem, bounds, (TranslationHints){0}, error);
}

bool translate_with_hints(Translation *translation, const Problem *problem, const Bounds *bounds,
                          TranslationHints hints, Error *error) {
    const Graph *graph = &problem->graph;
    *translation = (Translation){.circuit.prover = problem->prover,
                                 .graph = graph,
                                 .bounds = bounds,
                                 .failure = NO_WIRE,
                                 .closure = problem->sense != SENSE_NONE,
                                 .hints = hints};
    circuit_reserve(&translation->circuit, graph->element_count + 3 * graph->candidate_count + 256);
    translation->wire_of = NEW(&translation->circuit.arena, Wire, graph->element_count);
    translation->neuron_of =
        hints.matches ? NEW(&translation->circuit.arena, uint32_t, graph->element_count) : NULL;
    TRY(arena_ok(&translation->circuit.arena, error));
    for (size_t e = 0; e < graph->element_count; e++)
        translation->wire_of[e] = NO_WIRE;
    Arena scratch = {0};
    bool ok = translate_inputs(translation, &problem->property, &scratch, error) &&
              translate_nodes(translation, &scratch, error);
    arena_free(&scratch);
    if (ok && hints.uses_ball && problem->ball)
        translate_ball(translation, problem->ball);
    return ok;
}

// Whether the formula gave an input its levels, or equates two inputs that share a wire.
static bool is_implied(const Translation *translation, const Formula *formula) {
    const Term *levelled = translation->circuit.sets ? levelled_input(formula) : NULL;
    Wire input =
        levelled ? translation->wire_of[term_element(translation->graph, levelled)] : NO_WIRE;
    if (input != NO_WIRE)
        return translation->circuit.sets[input].source == formula;
    TRY(equates_inputs(formula));
    const Term *terms = formula->expression.terms;
    Wire wire = translation->wire_of[term_element(translation->graph, &terms[0])];
    return wire != NO_WIRE &&
           wire == translation->wire_of[term_element(translation->graph, &terms[1])];
}

void translation_inputs(const Translation *translation, const double *point, double *x) {
    for (size_t i = 0; i < translation->graph->variable_count[ROLE_INPUT]; i++) {
        Element input = translation->graph->variables[ROLE_INPUT][i];
        Wire wire = translation->wire_of[input];
        x[i] = wire == NO_WIRE ? translation->bounds->lower[input] : point[wire];
    }
}

Wire translate_expression(Translation *translation, const Expression *expression, double sign) {
    Circuit *circuit = &translation->circuit;
    Wire *wires = NEW(&circuit->arena, Wire, expression->count);
    double *weights = NEW(&circuit->arena, double, expression->count);
    Rounding *rounding = NEW(&circuit->arena, Rounding, 1);
    if (circuit->arena.exhausted)
        return 0;
    for (size_t k = 0; k < expression->count; k++) {
        const Term *term = &expression->terms[k];
        wires[k] = translate_element(translation, term_element(translation->graph, term));
        weights[k] = sign * term->coefficient;
    }
    Wire sum =
        circuit_add_sum(circuit, wires, weights, expression->count, sign * expression->constant);
    rounding->stored.relative = expression->relative_error;
    circuit_set_rounding(circuit, sum, rounding, NULL);
    if (!circuit->arena.exhausted)
        circuit->wires[sum].slack = expression->constant_error;
    circuit_name(circuit, sum, (WireName){expression->name, .sign = sign});
    return sum;
}

// Stands for the closure, unless something tighter is known.
static Wire translate_strict(Translation *translation, const Expression *expression) {
    Excess excess;
    if (strict_is_refuted(translation->graph, translation->bounds, expression))
        return circuit_add_constant(&translation->circuit, (Range){1, 1});
    // On a lattice, below zero means a whole quantum below.
    double quantum = expression_quantum(translation->graph, translation->bounds, expression);
    if (quantum > 0) {
        Wire value = translate_expression(translation, expression, 1);
        Wire shifted =
            circuit_add_sum(&translation->circuit, &value, (double[]){1}, 1, quantum / 2);
        circuit_name(&translation->circuit, shifted,
                     (WireName){expression->name, .sign = 1, .offset = quantum / 2});
        return shifted;
    }
    if (!strict_before_plateau(translation->graph, expression, &excess))
        return translate_expression(translation, expression, 1);
    Wire wire = translate_element(translation, excess.element);
    Circuit *circuit = &translation->circuit;
    Wire margin = circuit_add_sum(circuit, &wire, (double[]){-excess.side}, 1,
                                  excess.side * excess.threshold);
    if (circuit->prover && !circuit->arena.exhausted)
        circuit_name(circuit, margin,
                     (WireName){circuit->names[wire].value, .sign = -excess.side,
                                .offset = excess.side * excess.threshold, .implied = true});
    return margin;
}

static Wire negate(Circuit *circuit, Wire wire) {
    return circuit_add_sum(circuit, &wire, (double[]){-1}, 1, 0);
}

// A conjunction is the greatest of its parts, and a disjunction the least.
static Wire translate_formula(Translation *translation, const Formula *formula) {
    Circuit *circuit = &translation->circuit;
    bool equation = formula->kind == FORMULA_EQUAL;
    bool disjunction = formula->kind == FORMULA_OR;
    if (formula->kind == FORMULA_BELOW && !translation->closure)
        return translate_strict(translation, &formula->expression);
    if (formula_is_comparison(formula) && !equation)
        return translate_expression(translation, &formula->expression, 1);
    size_t count = equation ? 2 : formula->child_count;
    Wire *parts = NEW(&circuit->arena, Wire, count);
    if (!parts || count == 0)
        return circuit_add_constant(circuit, disjunction ? (Range){1, 1} : (Range){-1, -1});
    for (size_t i = 0; i < count; i++) {
        parts[i] = equation ? translate_expression(translation, &formula->expression, i ? 1 : -1)
                            : translate_formula(translation, &formula->children[i]);
        parts[i] = disjunction ? negate(circuit, parts[i]) : parts[i];
    }
    for (; count > 1; circuit_end_stage(circuit))
        count = circuit_pair_off(circuit, parts, count);
    return disjunction ? negate(circuit, parts[0]) : parts[0];
}

size_t translate_conjunct(Translation *translation, const Formula *formula, Wire wires[2]) {
    if (is_implied(translation, formula))
        return 0;
    if (formula->kind != FORMULA_EQUAL) {
        wires[0] = translate_formula(translation, formula);
        return 1;
    }
    wires[0] = translate_expression(translation, &formula->expression, 1);
    wires[1] = translate_expression(translation, &formula->expression, -1);
    return 2;
}
