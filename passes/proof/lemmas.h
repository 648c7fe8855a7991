// The steps of a proof that stand for passes over a circuit, in the names of its statement.
#ifndef MILPC_PASSES_PROOF_LEMMAS_H
#define MILPC_PASSES_PROOF_LEMMAS_H

#include "passes/bounds/ascent.h"
#include "passes/proof/trace.h"

// Without a prover, these two give no name.
WireName wire_name(const CircuitBounds *bounds, Wire wire);

static inline WireName operand_name(const Circuit *circuit, uint32_t neuron) {
    return (WireName){circuit->prover ? circuit->names[circuit->neurons[neuron].out].operand
                                      : NO_NAME,
                      .sign = 1};
}

void trace_multiplier(Trace *trace, WireName name, double multiplier);
// That side·wire is at least `least`.
void trace_claim(Trace *trace, WireName name, double side, double least);

// Sends the points at which a wire, which has no offset, is below `least` to a scope.
void trace_refute_below(Trace *trace, WireName name, double least, ProofScope scope);

// Gathers claims into steps of RANGES. The last is ended by `claims_flush`.
typedef struct {
    Trace *trace;
    int count;
} ClaimList;

// Claims the ends of `found` that lie inside those of `known`.
void claims_add(ClaimList *list, WireName name, Range known, Range found);
void claims_flush(ClaimList *list);

// The lines of a neuron that has one operand. A ReLU may be the hinge of a leaky unit.
void trace_neuron_slopes(Trace *trace, const Circuit *circuit, uint32_t neuron, double below,
                         double above);
// Those of the cone's active ReLUs whose ranges reach down to zero.
void trace_touching_slopes(Trace *trace, const Cone *cone);
// Those that CROWN takes, if it is unstable or reaches down to zero.
void trace_crown_slopes(Trace *trace, const CircuitBounds *bounds, uint32_t neuron,
                        const Range *ranges);
// Lines that hand nothing over, at the cone's neurons, for sums that come from a linear program.
void trace_flat_lines(Trace *trace, const Cone *cone);

// The lines that an ascent has begun with.
void trace_ascent_lines(Trace *trace, const Ascent *ascent);
// The entries of a lane's best pass, but for its claim. `constraints` are the ascent's.
void trace_ascent_sum(Trace *trace, const Ascent *ascent, int lane, Wire objective,
                      const Wire *constraints);

#endif
