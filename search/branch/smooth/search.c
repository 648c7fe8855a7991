// Takes subproblems into the lanes, and splits those that stay open.
#include "passes/bounds/smooth/planes.h"
#include "passes/proof/relaxation.h"
#include "search/branch/smooth/batch.h"
#include "search/branch/smooth/descent.h"
#include "search/branch/smooth/smooth.h"

#include <string.h>

// It waits to be bounded. Its splits follow its box, which has a side for each generator.
typedef struct {
    Subproblem head;
    size_t split_count;
    bool by_unit;   // its last split
    bool localizes; // the root's noise would matter in it
    Range box[];
} Part;

static void take_up_goal(Brancher *brancher) {
    if (brancher->relaxed_goal == brancher->goal->wires)
        return;
    goal_cone(brancher->goal, brancher->cone, brancher->root->ranges, brancher->slots);
    relaxation_open(brancher->relaxation, brancher->cone->input_count);
    brancher->relaxed_goal = brancher->goal->wires;
}

// The caller fills in the box and the splits.
static Part *add_part(Brancher *brancher, size_t split_count, double bound, ProofScope scope) {
    size_t bytes = sizeof(Part) + brancher->relaxation->generators * sizeof(Range) +
                   split_count * sizeof(Restriction);
    Part *part = (Part *)brancher_add_child(brancher, SUBPROBLEM_SMOOTH, bytes, bound);
    if (part) {
        part->head.scopes[0] = scope;
        part->split_count = split_count;
        part->localizes = part->by_unit = false;
    }
    return part;
}

bool smooth_start(Brancher *brancher, double bound) {
    brancher->relaxed_goal = NULL;
    take_up_goal(brancher);
    Part *part = add_part(brancher, 0, bound, trace_leave(brancher->trace));
    for (size_t g = 0; part && g < brancher->relaxation->generators; g++)
        part->box[g] = brancher->root_box[brancher->cone->inputs[g].weight];
    return part;
}

static void load(SmoothBatch *batch, int lane, const Part *part) {
    LaneRelaxation *relaxation = batch->relaxation;
    const Cone *cone = relaxation->cone;
    const Goal *goal = batch->brancher->goal;
    Restriction *list = NEW(&batch->arena, Restriction, goal->count + part->split_count);
    if (!list)
        return;
    for (size_t k = 0; k < goal->count; k++)
        list[k] = (Restriction){batch->brancher->slots[k], 1, .is_margin = k < goal->margin_count};
    Restriction *splits = memcpy(list + goal->count, part->box + relaxation->generators,
                                 part->split_count * sizeof *list);
    for (const Restriction *at = splits; at < splits + part->split_count; at++) {
        double limit = restriction_limit(at);
        relaxation_narrow(relaxation, lane, at->slot,
                          at->side > 0 ? (Range){-INFINITY, limit} : (Range){limit, INFINITY});
    }
    for (size_t g = 0; g < relaxation->generators; g++) {
        const InputSet *set = input_set(cone->circuit, cone->inputs[g].weight);
        relaxation_narrow(relaxation, lane, cone->inputs[g].element,
                          set ? set_snap(set, part->box[g]) : part->box[g]);
    }
    relaxation->restrictions[lane] = (Restrictions){list, goal->count + part->split_count};
    relaxation->scopes[lane] = part->head.scopes[0];
    batch->open[lane] = true;
    batch->localizes[lane] = part->localizes;
    batch->bounds[lane] = part->head.bound;
    batch->before_unit_split[lane] = part->by_unit ? part->head.bound : -INFINITY;
}

// The lane's own, with one more split if `side` is not 0.
static bool add_child(SmoothBatch *batch, int lane, const Range *box, const LaneSplit *split,
                      int side, ProofScope scope) {
    const LaneRelaxation *relaxation = batch->relaxation;
    Restrictions list = relaxation->restrictions[lane];
    size_t inherited = list.count - batch->brancher->goal->count;
    Part *part = add_part(batch->brancher, inherited + (side != 0), batch->bounds[lane], scope);
    TRY(part);
    part->localizes = batch->localizes[lane];
    part->by_unit = side != 0;
    memcpy(part->box, box, relaxation->generators * sizeof *box);
    Restriction *splits = (Restriction *)(part->box + relaxation->generators);
    for (size_t k = 0; k < inherited; k++) {
        splits[k] = list.at[list.count - inherited + k];
        splits[k].heading = 0;
        splits[k].stride = greater(splits[k].stride, FIRST_STRIDE_SHARE * splits[k].multiplier);
    }
    if (side)
        splits[inherited] = (Restriction){split->slot, (int8_t)side, .is_riser = split->at_riser,
                                          .limit = side > 0 ? split->cut.below : split->cut.above,
                                          .stride = lesser(split->stride, LARGEST_MULTIPLIER)};
    return true;
}

// The generator with the best score that can be cut; past the last if there is none.
static size_t best_input(const LaneRelaxation *relaxation, const Range *box, const double *scores,
                         Cut *cut) {
    size_t best = relaxation->generators;
    double highest = 0;
    for (size_t g = 0; g < relaxation->generators; g++) {
        Cut here;
        if (scores[g] > highest && input_cut(relaxation->cone->circuit,
                                             relaxation->cone->inputs[g].weight, box[g], &here)) {
            highest = scores[g];
            best = g;
            *cut = here;
        }
    }
    return best;
}

static void split_scope(const SmoothBatch *batch, ProofScope scope, Slot slot, Cut cut,
                        ProofScope sides[2]) {
    Trace *trace = batch->brancher->trace;
    trace_enter(trace, scope);
    trace_split(trace, slot_name(batch->relaxation->cone, slot).value, cut, sides);
}

static bool halve_box(SmoothBatch *batch, int lane, Range *box, double *scores, int depth,
                      ProofScope scope) {
    Cut cut = {0};
    size_t best =
        depth ? best_input(batch->relaxation, box, scores, &cut) : batch->relaxation->generators;
    if (best == batch->relaxation->generators)
        return add_child(batch, lane, box, NULL, 0, scope);
    ProofScope sides[2] = {0};
    split_scope(batch, scope, batch->relaxation->cone->inputs[best].element, cut, sides);
    Range side = box[best];
    scores[best] /= 4;
    box[best] = (Range){side.lower, cut.below};
    TRY(halve_box(batch, lane, box, scores, depth - 1, sides[0]));
    box[best] = (Range){cut.above, side.upper};
    TRY(halve_box(batch, lane, box, scores, depth - 1, sides[1]));
    box[best] = side;
    scores[best] *= 4;
    return true;
}

static void give_up(SmoothBatch *batch, int lane, double value) {
    Brancher *brancher = batch->brancher;
    Incumbent *incumbent = brancher->goal->incumbent;
    double bound = batch->bounds[lane];
    brancher->unresolved = lesser(bound, brancher->unresolved);
    value = isfinite(value) ? value : 0;
    if (incumbent->obstruct)
        incumbent->obstruct(incumbent, (Obstacle){value, greater(value - bound, 0)});
}

// `value` is that of the lane's point. A box is cut `depth` times, so that lanes do not idle.
static bool branch(SmoothBatch *batch, int lane, LaneSplit *split, double value, int depth) {
    const LaneRelaxation *relaxation = batch->relaxation;
    Range box[MOST_FORM_INPUTS] = {0};
    for (size_t g = 0; g < relaxation->generators; g++)
        box[g] = lane_range(relaxation, relaxation->cone->inputs[g].element, lane);
    double weight = batch->last.weight.at[lane];
    double shortfall = (batch->brancher->goal->incumbent->cutoff - batch->bounds[lane]) * weight;
    double error = batch->last.error.at[lane];
    bool spent =
        split->loss <= split->floor && (value - batch->bounds[lane]) * weight <= 4 * split->floor;
    spent |= split->slot == ZERO_SLOT &&
             best_input(relaxation, box, split->scores, &(Cut){0}) == relaxation->generators;
    if (spent && batch->localizes[lane]) {
        give_up(batch, lane, value);
        return true;
    }
    batch->localizes[lane] |= spent || error > NOISY_SHARE * greater(split->loss, shortfall);
    if (spent || split->slot == ZERO_SLOT)
        return halve_box(batch, lane, box, split->scores, spent ? 0 : depth,
                         relaxation->scopes[lane]);
    ProofScope sides[2] = {0};
    split_scope(batch, relaxation->scopes[lane], split->slot, split->cut, sides);
    return add_child(batch, lane, box, split, 1, sides[0]) &&
           add_child(batch, lane, box, split, -1, sides[1]);
}

// Tries each lane's corner, and descends from them if one is the best yet, or now and then.
static void try_points(SmoothBatch *batch, double *values) {
    Brancher *brancher = batch->brancher;
    LaneRelaxation *relaxation = batch->relaxation;
    const Cone *cone = relaxation->cone;
    LocalSearch search = {brancher, .lanes = relaxation->lanes};
    for (int l = 0; l < search.lanes; l++) {
        search.goals[l] = brancher->goal;
        search.slots[l] = brancher->slots;
        for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++)
            relaxation->values[input->element].at[l] = corner_of(relaxation, input->element, l);
    }
    descent_evaluate(&search);
    memcpy(values, search.value, sizeof search.value);
    double best = descent_offer(&search);
    bool promising = best < brancher->goal->incumbent->cutoff + brancher->descent_lead;
    bool blind =
        brancher->goal->count > 1 && brancher->batches % DESCENT_PERIOD == DESCENT_PERIOD - 1;
    brancher->batches++;
    if (!promising && !blind)
        return;
    best = descent_run(&search, POLISH_STEPS, POLISH_FIRST_SHARE, &batch->arena);
    // Points that fail their replay must not be polished over and over.
    brancher->descent_lead = lesser(best - brancher->goal->incumbent->cutoff, 0);
}

static bool search_batch(SmoothBatch *batch, Subproblem *const *parts, int count) {
    Brancher *brancher = batch->brancher;
    LaneRelaxation *relaxation = batch->relaxation;
    relaxation_begin(relaxation, count);
    for (int l = 0; l < count; l++)
        load(batch, l, (const Part *)parts[l]);
    TRY(arena_ok(&batch->arena, brancher->error));
    relaxation_draw(relaxation);
    relaxation_prove_ranges(relaxation);
    for (int l = 0; l < count; l++)
        if (batch->localizes[l] && relaxation->empty.at[l] == 0)
            relaxation_localize(relaxation, l);
    if (relaxation->localized) {
        relaxation_draw(relaxation);
        relaxation_prove_ranges(relaxation);
    }
    batch_bound(batch);
    relaxation->keeps_choices = !relaxation->generators;
    brancher->processed += (size_t)count;
    brancher->work +=
        LANES * cone_cost(brancher->cone) * (relaxation->generators + 2 * batch->passes + 2);
    int open = 0;
    for (int l = 0; l < count; l++)
        open += batch->open[l];
    LaneSplit splits[LANES];
    double values[LANES] = {0};
    if (open)
        batch_score(batch, splits);
    if (open && !batch->arena.exhausted)
        try_points(batch, values);
    TRY(arena_ok(&batch->arena, brancher->error));
    int depth = 1;
    while (open && count < LANES && open << (depth + 1) <= LANES)
        depth++;
    for (int l = 0; l < count; l++)
        TRY(!batch->open[l] || brancher_closes(brancher, batch->bounds[l]) ||
            branch(batch, l, &splits[l], values[l], depth));
    return true;
}

bool smooth_search(Brancher *brancher, Subproblem *const *parts, size_t count) {
    take_up_goal(brancher);
    SmoothBatch batch = {.brancher = brancher, .relaxation = brancher->relaxation};
    bool ok = search_batch(&batch, parts, (int)count);
    arena_free(&batch.arena);
    return ok;
}
