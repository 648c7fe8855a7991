#include "search/branch/proof.h"

void brancher_end_sum(const Brancher *brancher, double bound) {
    if (bound > -INFINITY && !brancher_closes(brancher, bound))
        trace_claim(brancher->trace, wire_name(brancher->root, *brancher->goal->wires), 1, bound);
    trace_end_list(brancher->trace);
}

void trace_clipped_side(Trace *trace, WireName input, Range before, Range after) {
    if (after.lower > before.lower)
        trace_claim(trace, input, 1, after.lower);
    if (after.upper < before.upper)
        trace_claim(trace, input, -1, -after.upper);
}

void brancher_split_scope(const Brancher *brancher, DomainSplit split, ProofScope scopes[2]) {
    const Circuit *circuit = brancher->circuit;
    if (!circuit->prover || split.kind == SPLIT_NOTHING) {
        scopes[0] = trace_leave(brancher->trace);
        return;
    }
    WireName name = split.kind == SPLIT_INPUT ? circuit->names[split.index]
                                              : operand_name(circuit, split.index);
    trace_split(brancher->trace, name.value, split.cut, scopes);
}

void brancher_prove_lines(Brancher *brancher) {
    if (!brancher->circuit->prover)
        return;
    trace_integer(brancher->trace, STEP_LINES);
    const uint32_t *next = brancher->unstable;
    for (uint32_t n = 0; n < brancher->circuit->neuron_count; n++) {
        bool is_listed = next < brancher->unstable + brancher->unstable_count && *next == n;
        next += is_listed;
        if (is_listed || brancher->root->ranges[n].lower == 0)
            trace_crown_slopes(brancher->trace, brancher->root, n, brancher->domain.ranges);
    }
    trace_end_list(brancher->trace);
    trace_take_over(brancher->trace, &brancher->claims);
}
