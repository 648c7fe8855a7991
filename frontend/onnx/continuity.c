#include "frontend/onnx/continuity.h"

#include "ir/operator.h"

#include <math.h>

enum { MOST_TERMS = 64, MOST_EXPANSIONS = 64 };

// A coefficient in d, and in a − b.
typedef struct {
    Inexact test, gap;
} TestAndGap;

// Both as affine forms over the same elements.
typedef struct {
    Element elements[MOST_TERMS];
    TestAndGap pairs[MOST_TERMS];
    size_t count;
    TestAndGap constant;
} Forms;

typedef struct {
    Importer *importer;
    Continuity *proof;
    int steps;
} ContinuityProver;

static void add_multiple(TestAndGap *sum, TestAndGap pair, Inexact factor) {
    sum->test = inexact_add(sum->test, inexact_multiply(pair.test, factor));
    sum->gap = inexact_add(sum->gap, inexact_multiply(pair.gap, factor));
}

static bool add_term(Forms *forms, Element element, TestAndGap pair, Inexact factor) {
    size_t k = 0;
    while (k < forms->count && forms->elements[k] != element)
        k++;
    if (k == forms->count) {
        TRY(k < MOST_TERMS);
        forms->elements[forms->count] = element;
        forms->pairs[forms->count++] = (TestAndGap){0};
    }
    add_multiple(&forms->pairs[k], pair, factor);
    return true;
}

static TestAndGap remove_term(Forms *forms, size_t k) {
    TestAndGap pair = forms->pairs[k];
    forms->elements[k] = forms->elements[--forms->count];
    forms->pairs[k] = forms->pairs[forms->count];
    return pair;
}

// The term to replace next: the latest from an affine node or, if allowed, from a ReLU in the gap.
static const Node *next_term(const Graph *graph, const Forms *forms, bool relus, size_t *latest) {
    const Node *found = NULL;
    for (size_t k = 0; k < forms->count; k++) {
        const Node *node = graph_owner(graph, forms->elements[k]);
        const TestAndGap *pair = &forms->pairs[k];
        bool relu = relus && node->kind == OP_ACTIVATION &&
                    node->activation.kind == ACTIVATION_RELU && pair->test.value == 0 &&
                    pair->gap.value != 0;
        if ((relu || node->kind == OP_AFFINE) &&
            (!found || forms->elements[k] > forms->elements[*latest])) {
            found = node;
            *latest = k;
        }
    }
    return found;
}

// What a runtime rounds in a row is as much as an error in each of its coefficients.
static bool expand_affine(ContinuityProver *prover, const Node *node, Forms *forms, size_t term) {
    const Affine *affine = &node->affine;
    size_t row = forms->elements[term] - node->first;
    size_t count = affine->starts[row + 1] - affine->starts[row];
    TRY(count <= MOST_TERMS && ++prover->steps <= MOST_EXPANSIONS);
    const RunError *run = &node->rounding.run;
    RowSum bias = node_bias_row(node, row);
    StoredError error = node->rounding.stored;
    prover->importer->meaning_matters |= run->format != NULL;
    if (run->format && prover->importer->as_it_runs) {
        double roundings =
            (double)(count + run->products + run->bias_additions + run->fused_additions + 2);
        double growth = rounding_growth(run->format, roundings);
        double flushed = roundings * run->format->smallest * greater(run->late_scale, 1);
        error.relative += growth * (1 + error.relative);
        error.absolute = error.absolute * (1 + growth) + flushed;
        bias.bias_error += growth * (bias.positive + bias.negative + bias.bias_error) + flushed;
    }
    TestAndGap pair = remove_term(forms, term);
    add_multiple(&forms->constant, pair, (Inexact){bias.lower, bias.bias_error});
    for (uint32_t k = affine->starts[row]; k < affine->starts[row + 1]; k++)
        TRY(add_term(forms, affine->sources[k], pair, stored_weight(&error, affine->weights[k])));
    return true;
}

// The ratio of gap to test at the largest coefficient in d, as a pair that is scaled so that
// products with it cannot underflow.
static TestAndGap find_pivot(const Forms *forms) {
    TestAndGap pivot = {0};
    for (size_t k = 0; k < forms->count; k++)
        pivot = fabs(forms->pairs[k].test.value) > fabs(pivot.test.value) ? forms->pairs[k] : pivot;
    int exponent = 0;
    pivot.test.value = frexp(pivot.test.value, &exponent);
    pivot.gap.value = ldexp(pivot.gap.value, -exponent);
    return pivot;
}

static bool parallel(TestAndGap a, TestAndGap b) {
    return a.gap.value * b.test.value == b.gap.value * a.test.value &&
           isfinite(a.gap.value * b.test.value);
}

// Whether the gap is a multiple of d, but for a constant.
static bool terms_parallel(const Forms *forms, TestAndGap pivot) {
    for (size_t k = 0; k < forms->count; k++)
        TRY(parallel(forms->pairs[k], pivot));
    return pivot.test.value != 0;
}

static bool keep(Continuity *proof, Element element, Inexact weight) {
    size_t k = 0;
    while (k < proof->kept_count && proof->kept[k] != element)
        k++;
    TRY(k < MOST_KEPT);
    proof->kept_count += k == proof->kept_count;
    proof->kept[k] = element;
    proof->weights[k] = inexact_add(proof->weights[k], weight);
    return true;
}

static Inexact beyond_multiple(TestAndGap pair, double multiple) {
    return inexact_add(pair.gap, inexact_multiply(pair.test, (Inexact){-multiple, 0}));
}

// Keeps `scale` times all that the gap may have beyond slope·d + offset, as an error.
static bool keep_doubts(Continuity *proof, const Forms *forms, double slope, double offset,
                        double scale) {
    Inexact constant = inexact_add(beyond_multiple(forms->constant, slope), (Inexact){-offset, 0});
    proof->constant_doubt =
        error_above(proof->constant_doubt + scale * inexact_greatest_size(constant));
    for (size_t k = 0; k < forms->count; k++) {
        double doubt = scale * inexact_greatest_size(beyond_multiple(forms->pairs[k], slope));
        TRY(doubt == 0 || keep(proof, forms->elements[k], (Inexact){0, doubt}));
    }
    return true;
}

// Writes an element as slope·d + offset, if it is that. Its errors count `scale` times.
static bool express_in_test(ContinuityProver *prover, Forms forms, Element element, double scale,
                            double *slope, double *offset) {
    for (size_t k = 0; k < forms.count; k++)
        forms.pairs[k].gap = (Inexact){0};
    forms.constant.gap = (Inexact){0};
    TRY(add_term(&forms, element, (TestAndGap){.gap.value = 1}, (Inexact){1, 0}));
    while (!terms_parallel(&forms, find_pivot(&forms))) {
        size_t term = 0;
        const Node *node = next_term(prover->importer->graph, &forms, false, &term);
        TRY(node && expand_affine(prover, node, &forms, term));
    }
    TestAndGap pivot = find_pivot(&forms);
    *slope = pivot.gap.value / pivot.test.value;
    *offset = beyond_multiple(forms.constant, *slope).value;
    return isfinite(*offset) && keep_doubts(prover->proof, &forms, *slope, *offset, scale);
}

static bool expand_relu(ContinuityProver *prover, const Node *node, Forms *forms, size_t term) {
    Element relu = forms->elements[term];
    Element source = node->activation.source + (relu - node->first);
    TestAndGap pair = forms->pairs[term];
    forms->pairs[term].gap = (Inexact){0};
    pair.test = (Inexact){0};
    double slope = 0;
    double offset = 0;
    TRY(++prover->steps <= MOST_EXPANSIONS &&
        express_in_test(prover, *forms, source, inexact_greatest_size(pair.gap), &slope, &offset));
    bool active = offset > 0 || (offset == 0 && slope > 0);
    bool bends_further_right = offset > 0 ? slope < 0 : offset < 0 && slope > 0;
    if (bends_further_right)
        TRY(keep(prover->proof, relu, pair.gap) &&
            (!active || keep(prover->proof, source, inexact_negate(pair.gap))));
    return !active || add_term(forms, source, pair, (Inexact){1, 0});
}

// Whether no error can change the sign of a constant d.
static bool is_sure(const Forms *forms) {
    for (size_t k = 0; k < forms->count; k++)
        TRY(forms->pairs[k].test.error == 0);
    Inexact test = forms->constant.test;
    return test.error == 0 ? !isnan(test.value) : fabs(test.value) > test.error;
}

static bool prove(ContinuityProver *prover, Forms *forms) {
    Continuity *proof = prover->proof;
    for (;;) {
        TestAndGap pivot = find_pivot(forms);
        if (pivot.test.value == 0) {
            *proof = (Continuity){.decided = true, .test = forms->constant.test.value};
            return is_sure(forms);
        }
        if (terms_parallel(forms, pivot) && parallel(forms->constant, pivot)) {
            proof->multiple = pivot.gap.value / pivot.test.value;
            return keep_doubts(proof, forms, proof->multiple, 0, 1);
        }
        size_t term = 0;
        const Node *node = next_term(prover->importer->graph, forms, true, &term);
        TRY(node &&
            (node->kind == OP_AFFINE ? expand_affine : expand_relu)(prover, node, forms, term));
    }
}

bool prove_continuous(Call *call, const Operand operands[4], Continuity *proof) {
    static const TestAndGap signs[] = {
        {.test.value = 1}, {.test.value = -1}, {.gap.value = 1}, {.gap.value = -1}};
    Forms forms = {0};
    for (size_t k = 0; k < 4; k++) {
        const Value *value = operands[k].value;
        if (!is_constant(value)) {
            (void)add_term(&forms, value_element(value, operands[k].index), signs[k],
                           (Inexact){1, 0});
            continue;
        }
        Inexact *side = k < 2 ? &forms.constant.test : &forms.constant.gap;
        Inexact constant = value_number(value, operands[k].index).real;
        *side = inexact_add(*side, k % 2 ? inexact_negate(constant) : constant);
    }
    *proof = (Continuity){0};
    ContinuityProver prover = {call->importer, proof, 0};
    if (!prove(&prover, &forms))
        return REFUSE(call, "its branches do not provably agree where the condition switches, and "
                            "a jump has no exact encoding");
    return spend(call->importer, (size_t)prover.steps, sizeof forms.elements);
}
