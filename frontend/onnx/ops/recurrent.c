// RNN, GRU and LSTM, unrolled over their steps.
#include "frontend/onnx/emit.h"
#include "frontend/onnx/operators.h"
#include "frontend/onnx/rows.h"
#include "frontend/onnx/shapes.h"
#include "frontend/onnx/smooth.h"
#include "frontend/onnx/tensor.h"

#include <string.h>

enum { IN_X, IN_W, IN_R, IN_BIAS, IN_LENGTHS, IN_HIDDEN, IN_CELL, IN_PEEPHOLES };
enum { FORWARD, REVERSE, BIDIRECTIONAL };
enum { MOST_GATES = RECURRENT_LSTM, PEEPHOLES = 3 };
// A runtime takes (1 − z)·a + z·b where we take a + z·(b − a).
enum { BLEND_ROUNDINGS = 4 };

typedef struct {
    Call *call;
    int64_t gates, steps, batch, features, hidden, directions;
    int direction;
    bool batch_first;
    bool rectifies[2]; // an RNN, per direction
} Recurrence;

// The weights of one direction, gate by gate, and its state.
typedef struct {
    Value w[MOST_GATES], r[MOST_GATES], w_bias[MOST_GATES], r_bias[MOST_GATES];
    Value peepholes[PEEPHOLES];
    Value x, h, c;
} RecurrentCell;

// A matrix from an input, or zeros if that is absent.
static bool take(Call *call, size_t input, int64_t first, int64_t rows, int64_t stride,
                 int64_t columns, Value *result) {
    Value zero = constant_value(call->inputs[IN_X]->type, (Shape){0}, &(double){0});
    const Value *given = optional_input(call, input);
    Walk walk = {.index = given ? first : 0};
    walk_add(&walk, rows, given ? stride : 0);
    walk_add(&walk, columns, given != NULL);
    return emit_walk(call, given ? given : &zero, walk, (Shape){2, {rows, columns}}, result);
}

// One step of X, or one direction of a state: `count` of them lie beside the batch.
static bool take_batch(const Recurrence *net, size_t input, int64_t index, int64_t count,
                       int64_t width, Value *result) {
    return take(net->call, input, index * width * (net->batch_first ? 1 : net->batch), net->batch,
                width * (net->batch_first ? count : 1), width, result);
}

static bool open_cell(const Recurrence *net, int64_t direction, RecurrentCell *cell) {
    Call *call = net->call;
    int64_t h = net->hidden;
    for (int64_t g = 0; g < net->gates; g++) {
        int64_t row = (direction * net->gates + g) * h;
        int64_t bias = row + direction * net->gates * h;
        TRY(take(call, IN_W, row * net->features, h, net->features, net->features, &cell->w[g]) &&
            take(call, IN_R, row * h, h, h, h, &cell->r[g]) &&
            take(call, IN_BIAS, bias, 1, 0, h, &cell->w_bias[g]) &&
            take(call, IN_BIAS, bias + net->gates * h, 1, 0, h, &cell->r_bias[g]));
    }
    for (int64_t p = 0; p < PEEPHOLES; p++)
        TRY(take(call, IN_PEEPHOLES, (direction * PEEPHOLES + p) * h, 1, 0, h,
                 &cell->peepholes[p]));
    return take_batch(net, IN_HIDDEN, direction, net->directions, h, &cell->h) &&
           take_batch(net, IN_CELL, direction, net->directions, h, &cell->c);
}

// x·Wᵀ + state·Rᵀ and both biases. `reset`, if not NULL, multiplies the state's half.
static bool gate_sum(Call *call, RecurrentCell *cell, int gate, Value *state, const Value *reset,
                     Value *sum) {
    Value recurrent;
    return emit_matrix_product(call, &cell->x, &cell->w[gate], true, &cell->w_bias[gate], sum) &&
           emit_matrix_product(call, state, &cell->r[gate], true, &cell->r_bias[gate],
                               &recurrent) &&
           (!reset || emit_product(call, reset, &recurrent, &recurrent)) &&
           emit_sum(call, sum, 1, &recurrent, sum);
}

static bool sigmoid_gate(Call *call, RecurrentCell *cell, int gate, Value *result) {
    Value peep;
    return gate_sum(call, cell, gate, &cell->h, NULL, result) &&
           (!optional_input(call, IN_PEEPHOLES) ||
            (emit_product(call, &cell->c, &cell->peepholes[gate], &peep) &&
             emit_sum(call, result, 1, &peep, result))) &&
           emit_curve(call, result, CURVE_SIGMOID, result);
}

static bool step_lstm(Call *call, RecurrentCell *cell) {
    enum { INPUT, OUTPUT, FORGET, CANDIDATE };
    Value gate;
    Value fresh;
    return sigmoid_gate(call, cell, INPUT, &gate) &&
           gate_sum(call, cell, CANDIDATE, &cell->h, NULL, &fresh) &&
           emit_curve(call, &fresh, CURVE_TANH, &fresh) &&
           emit_product(call, &gate, &fresh, &fresh) && sigmoid_gate(call, cell, FORGET, &gate) &&
           emit_product(call, &gate, &cell->c, &gate) &&
           emit_sum(call, &gate, 1, &fresh, &cell->c) && sigmoid_gate(call, cell, OUTPUT, &gate) &&
           emit_curve(call, &cell->c, CURVE_TANH, &fresh) &&
           emit_product(call, &gate, &fresh, &cell->h);
}

static bool step_gru(Call *call, RecurrentCell *cell) {
    enum { UPDATE, RESET, CANDIDATE };
    bool resets_late = attribute_integer(call, "linear_before_reset", 0);
    Value gate;
    Value fresh;
    Value kept = cell->h;
    Rows rows;
    TRY(sigmoid_gate(call, cell, RESET, &gate) &&
        (resets_late || emit_product(call, &gate, &kept, &kept)) &&
        gate_sum(call, cell, CANDIDATE, &kept, resets_late ? &gate : NULL, &fresh) &&
        emit_curve(call, &fresh, CURVE_TANH, &fresh) && sigmoid_gate(call, cell, UPDATE, &gate) &&
        emit_sum(call, &cell->h, -1, &fresh, &kept) && emit_product(call, &gate, &kept, &kept) &&
        rows_begin(call, kept.shape, 2, &rows));
    rows.rounding.run.products = BLEND_ROUNDINGS;
    for (size_t i = 0; i < rows.size; i++) {
        rows_add(&rows, 1, &fresh, i);
        rows_add(&rows, 1, &kept, i);
        rows_next(&rows, 0);
    }
    return rows_finish(call, &rows, kept.type, &cell->h);
}

static bool step(const Recurrence *net, int64_t direction, RecurrentCell *cell) {
    Call *call = net->call;
    if (net->gates != RECURRENT_PLAIN)
        return net->gates == RECURRENT_LSTM ? step_lstm(call, cell) : step_gru(call, cell);
    Value sum;
    return gate_sum(call, cell, 0, &cell->h, NULL, &sum) &&
           (net->rectifies[direction] ? emit_relu(call, &sum, &cell->h)
                                      : emit_curve(call, &sum, CURVE_TANH, &cell->h));
}

static bool text_is(ProtobufCBinaryData text, const char *word) {
    return text.len == strlen(word) && !memcmp(text.data, word, text.len);
}

static bool read_activations(Recurrence *net) {
    const Onnx__AttributeProto *given = attribute(net->call, "activations");
    size_t each = net->gates == RECURRENT_PLAIN ? 1 : (size_t)net->gates - 1;
    for (size_t k = 0; given && k < given->n_strings && k < each * (size_t)net->directions; k++) {
        if (each == 1 && text_is(given->strings[k], "Relu"))
            net->rectifies[k] = true;
        else if (!text_is(given->strings[k], each > 1 && k % each == 0 ? "Sigmoid" : "Tanh"))
            return REFUSE(net->call,
                          "only its default activations are supported, and Relu in an RNN");
    }
    return true;
}

static bool check_input(const Recurrence *net, size_t input, const char *name, Shape wanted) {
    const Value *given = optional_input(net->call, input);
    return !given || shape_equal(&given->shape, &wanted) ||
           FAIL(net->call->error, "its %s has the shape %s, not %s", name,
                shape_text(&given->shape).text, shape_text(&wanted).text);
}

// [count, batch, hidden], in the node's layout.
static Shape state_shape(const Recurrence *net, int64_t count) {
    return net->batch_first ? (Shape){3, {net->batch, count, net->hidden}}
                            : (Shape){3, {count, net->batch, net->hidden}};
}

static bool check_lengths(const Recurrence *net) {
    const Value *lengths = optional_input(net->call, IN_LENGTHS);
    TRY(!lengths || require_constant(net->call, lengths, "sequence_lens"));
    for (size_t i = 0; lengths && i < lengths->size; i++)
        if (lengths->numbers[i] != (double)net->steps)
            return REFUSE(net->call, "a sequence is shorter than its input; leave the padding out");
    return true;
}

static bool measure(Recurrence *net) {
    static const char *const DIRECTIONS[] = {"forward", "reverse", "bidirectional", NULL};
    Call *call = net->call;
    const Shape *x = &call->inputs[IN_X]->shape;
    const Shape *r = &call->inputs[IN_R]->shape;
    if (x->rank != 3 || r->rank != 3 || !shape_size(x) || !shape_size(r))
        return FAIL(call->error, "its X and R must have three axes, and none of them empty");
    if (attribute_integer(call, "input_forget", 0))
        return REFUSE(call, "input_forget is not supported");
    TRY(attribute_choice(call, "direction", DIRECTIONS, &net->direction));
    net->batch_first = attribute_integer(call, "layout", 0);
    net->steps = x->dims[net->batch_first];
    net->batch = x->dims[!net->batch_first];
    net->features = x->dims[2];
    net->hidden = attribute_integer(call, "hidden_size", r->dims[2]);
    int64_t directions = net->directions = net->direction == BIDIRECTIONAL ? 2 : 1;
    int64_t rows = net->gates * net->hidden;
    return check_input(net, IN_W, "W", (Shape){3, {directions, rows, net->features}}) &&
           check_input(net, IN_R, "R", (Shape){3, {directions, rows, net->hidden}}) &&
           check_input(net, IN_BIAS, "B", (Shape){2, {directions, 2 * rows}}) &&
           check_input(net, IN_HIDDEN, "initial_h", state_shape(net, directions)) &&
           check_input(net, IN_CELL, "initial_c", state_shape(net, directions)) &&
           check_input(net, IN_PEEPHOLES, "P", (Shape){2, {directions, PEEPHOLES * net->hidden}}) &&
           check_lengths(net) && read_activations(net);
}

static bool stack_states(const Recurrence *net, const Value *states, int64_t count, Value *result) {
    Rows rows;
    size_t hidden = (size_t)net->hidden;
    TRY(rows_begin(net->call, state_shape(net, count), 1, &rows));
    for (size_t i = 0; i < rows.size; i++) {
        size_t row = i / hidden;
        size_t state = net->batch_first ? row % (size_t)count : row / (size_t)net->batch;
        size_t sample = net->batch_first ? row / (size_t)count : row % (size_t)net->batch;
        rows_copy(&rows, &states[state], sample * hidden + i % hidden);
    }
    return rows_finish(net->call, &rows, net->call->inputs[IN_X]->type, result);
}

bool lower_recurrent(Call *call) {
    Recurrence net = {call, .gates = call->variant};
    TRY(tensor_load(call->importer, call->inputs[IN_W]) && measure(&net));
    int64_t count = net.steps * net.directions;
    Value *all = NEW_SCRATCH(call, Value, (size_t)count);
    RecurrentCell *cell = NEW_SCRATCH(call, RecurrentCell, 1);
    Value last[2][2]; // hidden and cell states, by direction
    TRY(all && cell);
    for (int64_t d = 0; d < net.directions; d++) {
        TRY(open_cell(&net, d, cell));
        for (int64_t k = 0; k < net.steps; k++) {
            int64_t t = d || net.direction == REVERSE ? net.steps - 1 - k : k;
            TRY(take_batch(&net, IN_X, t, net.steps, net.features, &cell->x) &&
                step(&net, d, cell));
            all[t * net.directions + d] = cell->h;
        }
        last[0][d] = cell->h;
        last[1][d] = cell->c;
    }
    TRY(stack_states(&net, all, count, call->outputs));
    call->outputs->shape = net.batch_first
                               ? (Shape){4, {net.batch, net.steps, net.directions, net.hidden}}
                               : (Shape){4, {net.steps, net.directions, net.batch, net.hidden}};
    for (size_t k = 1; k < call->output_count && k <= 2; k++)
        TRY(stack_states(&net, last[k - 1], net.directions, &call->outputs[k]));
    return true;
}
