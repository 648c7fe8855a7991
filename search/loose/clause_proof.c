#include "search/loose/clause_proof.h"

#include "passes/proof/lemmas.h"

static Limit phase_limit(bool active) {
    return (Limit){0, !active, !active};
}

// The sum that leaves no point beyond an event's bound.
static ProofScope prove_reason(ClauseProof *proof, const Trail *trail, const Event *event) {
    const SparseGoal *sparse = trail->sparse;
    Trace *leaf = &proof->leaf;
    uint32_t index = event->reason.index;
    ProofScope scope = proof_new_scope(leaf->prover);
    trace_enter(leaf, scope);
    trace_begin_sum(leaf);
    if (event->reason.kind == BY_ROW) {
        trace_multiplier(leaf, variable_name(sparse, index / 2), index % 2 ? -1 : 1);
    } else {
        trace_multiplier(leaf, wire_name(sparse->bounds, sparse->wires[index]), 1);
        for (size_t v = sparse->inputs; v < sparse->count; v++)
            if (trail->gaps[index].on_operand[v] != 0)
                trace_neuron_slopes(leaf, sparse->bounds->circuit, sparse->neurons[v],
                                    trail->gaps[index].slopes[v], trail->gaps[index].slopes[v]);
    }
    trace_end_list(leaf);
    trace_leave_for(leaf, 0);
    return scope;
}

static Limit beyond(const Event *event) {
    return (Limit){lesser(greater(event->value, -DBL_MAX), DBL_MAX), event->is_lower, true};
}

// A sum over a goal names all its neurons, so what a phase implies is learned once.
static uint32_t prove_hole(ClauseProof *proof, const Trail *trail, const Event *event) {
    Hole *hole = &proof->holes[event_literal(event)];
    if (hole->clause && fabs(hole->value) >= fabs(event->value))
        return hole->clause - 1;
    Name name = variable_name(trail->sparse, event->variable).value;
    ProofScope scope = prove_reason(proof, trail, event);
    trace_integer(&proof->outer, STEP_LEARN);
    trace_integer(&proof->outer, 2);
    trace_limit(&proof->outer, name, phase_limit(event->is_lower));
    trace_limit(&proof->outer, name, beyond(event));
    trace_integer(&proof->outer, scope);
    *hole = (Hole){event->value, ++proof->clause_count};
    return hole->clause - 1;
}

void prove_event(ClauseProof *proof, const Trail *trail, Moment moment) {
    const Event *event = &trail->events[moment];
    ReasonKind kind = event->reason.kind;
    if (kind == BY_DECISION || kind == BY_EVENT)
        return;
    if (kind == BY_CLAUSE ||
        (kind == BY_GAP_ALONE && event->level && event_rests_on_phase(trail, moment))) {
        uint32_t clause = kind == BY_CLAUSE ? trail->clauses[event->reason.index].number
                                            : prove_hole(proof, trail, event);
        trace_integer(&proof->inner, STEP_APPLY);
        trace_integer(&proof->inner, clause);
        return;
    }
    ProofScope scope = prove_reason(proof, trail, event);
    trace_branch(&proof->inner, variable_name(trail->sparse, event->variable).value, beyond(event),
                 scope);
}

void prove_from_start(ClauseProof *proof, const Trail *trail, Moment end) {
    while (proof->proven < end)
        prove_event(proof, trail, ++proof->proven);
    trace_take_over(&proof->outer, &proof->inner);
    trace_leave(&proof->outer);
}

uint32_t prove_clause(ClauseProof *proof, const Trail *trail, const Literal *literals, size_t count,
                      ProofScope rest) {
    Trace *outer = &proof->outer;
    proof->inner.scope = proof_new_scope(outer->prover);
    trace_integer(outer, STEP_LEARN);
    trace_integer(outer, count);
    for (size_t k = 0; k < count; k++)
        trace_limit(outer, variable_name(trail->sparse, literals[k] / 2).value,
                    phase_limit(literals[k] % 2 == 0));
    trace_integer(outer, proof->inner.scope);
    trace_leave_for(&proof->inner, rest);
    return proof->clause_count++;
}
