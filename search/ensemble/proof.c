#include "search/ensemble/proof.h"

#include "checker/leaves.h"

// The search has the statement's own graph.
static Element feature_of(const Space *space, size_t variable) {
    const Axis *axis = space->coordinates[variable].axis;
    return axis ? axis->element : space->graph->variables[ROLE_INPUT][variable];
}

static double cut_before(const Space *space, size_t variable, size_t place) {
    const Coordinate *coordinate = &space->coordinates[variable];
    const Slab *slab = &coordinate->slabs[place];
    return coordinate->whole ? slab->lower - 1 : coordinate->axis->cuts[slab->cell - 1];
}

// The search maximizes, and a proof minimizes.
static void trace_messages(DescentProof *proof, const TreeField *field) {
    Trace *trace = &proof->trace;
    uint32_t last = 0;
    for (const FactorEdge *edge = field->edges; edge < field->edges + field->size.edges; edge++) {
        trace_integer(trace, edge->end_segment - edge->first_segment);
        trace_integer(trace, field->trees[edge->tree].origin - last);
        trace_integer(trace,
                      trace->prover->statement->name_of[feature_of(proof->space, edge->variable)]);
        last = field->trees[edge->tree].origin;
        for (uint32_t s = edge->first_segment; s < edge->end_segment; s++) {
            if (s > edge->first_segment)
                trace_number(trace, cut_before(proof->space, edge->variable,
                                               field->origins[field->segments[s].first]));
            trace_number(trace, -field->segments[s].message);
        }
    }
}

void descent_prove_closed(DescentProof *proof, const TreeField *field, const double *multipliers,
                          bool plain) {
    Trace *trace = &proof->trace;
    trace_integer(trace, STEP_TREES);
    for (size_t r = 0; r < field->size.rows; r++)
        if (proof->sources[r] && multipliers[r] != 0)
            trace_entry(trace, proof->sources[r]->expression.name, ENTRY_MULTIPLIER,
                        r && proof->sources[r - 1] == proof->sources[r] ? -multipliers[r]
                                                                        : multipliers[r]);
    trace_end_list(trace);
    if (!plain)
        trace_messages(proof, field);
    trace_integer(trace, 0);
    trace_leave_for(trace, 0);
}

void space_prove_split(const Space *space, Trace *trace, size_t variable, size_t slab,
                       ProofScope sides[2]) {
    const Axis *axis = space->coordinates[variable].axis;
    Element feature = feature_of(space, variable);
    Limit past = limit_past_cut(space->graph, feature, axis ? axis->type : FLOAT_64,
                                cut_before(space, variable, slab));
    sides[1] = proof_new_scope(trace->prover);
    trace_branch(trace, trace->prover->statement->name_of[feature], past, sides[1]);
    sides[0] = trace_leave(trace);
}
