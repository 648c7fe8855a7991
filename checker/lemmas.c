// A sum says that Σ m·v, less itself, is zero. The pass bounds the first from below, and the ranges
// the second. If those bounds add up to more than zero, no point is left.
#include "checker/lemmas.h"

static bool is_claim(EntryKind kind) {
    return kind == ENTRY_LOWER || kind == ENTRY_UPPER;
}

static Limit limit_of(const LemmaEntry *claim) {
    return (Limit){claim->number, claim->kind == ENTRY_UPPER, false};
}

// Where the claim would be false.
static Range beyond(const CheckState *state, const LemmaEntry *claim) {
    return state_within(state, claim->value, limit_opposite(limit_of(claim)));
}

static bool is_known(const CheckState *state, const LemmaEntry *claim) {
    return beyond(state, claim).lower > beyond(state, claim).upper;
}

static bool add_entry(Lemmas *lemmas, ProofEntry read, bool computes) {
    CheckState *state = lemmas->pass.state;
    LemmaEntry entry = {lemmas->pass.lanes, read.name, 0, read.kind, read.number};
    TRY(state_value(state, read.name, &entry.value));
    if (!GROW(&state->arena, lemmas->entries, lemmas->capacity, lemmas->count + 1))
        return FAIL_MEMORY(&state->error);
    lemmas->entries[lemmas->count++] = entry;
    if (computes && entry.kind == ENTRY_MULTIPLIER)
        pass_add_multiple(&lemmas->pass, entry.lane, entry.value, entry.number);
    return true;
}

// Each claim is a sum of its own, with the multiplier 1 or −1.
static bool read_ranges(Lemmas *lemmas, ProofCursor *cursor, bool computes) {
    CheckState *state = lemmas->pass.state;
    size_t count = 0;
    for (ProofEntry entry = {0}; read_entry(cursor, state->wiring->statement->name_count, &entry);
         count++) {
        if (!is_claim(entry.kind) || count == MOST_SUMS)
            return FAIL(&state->error, "it is no list of up to %d claims", MOST_SUMS);
        TRY(add_entry(lemmas, entry, computes));
        if (is_known(state, &lemmas->entries[lemmas->count - 1])) {
            lemmas->count--;
            continue;
        }
        TRY(add_entry(
            lemmas,
            (ProofEntry){entry.name, ENTRY_MULTIPLIER, entry.kind == ENTRY_LOWER ? 1 : -1, 0, 0},
            computes));
        lemmas->pass.lanes++;
    }
    return true;
}

static bool read_sums(Lemmas *lemmas, ProofCursor *cursor, int count, bool computes) {
    BackwardPass *pass = &lemmas->pass;
    for (; pass->lanes < count; pass->lanes++)
        for (ProofEntry entry = {0};
             read_entry(cursor, pass->state->wiring->statement->name_count, &entry);)
            if (entry.kind >= ENTRY_SLOPES)
                return FAIL(&pass->state->error, "a sum has an entry of two slopes");
            else if (entry.kind == ENTRY_SLOPE || entry.kind == ENTRY_SHIFT)
                TRY(!computes || pass_tune(pass, pass->lanes, entry));
            else
                TRY(add_entry(lemmas, entry, computes));
    return true;
}

// The least of −Σ m·v. `claim`, unless it is NULL, is taken to be false.
static double least_multiples(const CheckState *state, const LemmaEntry *first,
                              const LemmaEntry *end, const LemmaEntry *claim) {
    double least = 0;
    for (const LemmaEntry *at = first; at < end; at++)
        if (at->kind == ENTRY_MULTIPLIER)
            least += least_product(-at->number, claim && claim->value == at->value
                                                    ? beyond(state, claim)
                                                    : state_range(state, at->value));
    return least;
}

// What an input's term rises by if the claim is false. The ends are in falling order.
static double rise_beyond(const BackwardPass *pass, const LemmaEntry *claim) {
    size_t low = 0;
    for (size_t high = pass->end_count; low < high;)
        if (pass->ends[(low + high) / 2].value > claim->value)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    double c = low < pass->end_count && pass->ends[low].value == claim->value
                   ? pass->ends[low].coefficient.at[claim->lane]
                   : 0;
    Range whole = state_range(pass->state, claim->value);
    Range part = beyond(pass->state, claim);
    return c > 0 ? c * (part.lower - whole.lower) : -c * (whole.upper - part.upper);
}

static bool refuse_claim(CheckState *state, const LemmaEntry *claim, double least) {
    const Node *node = wiring_node(state->wiring, claim->value);
    return FAIL(&state->error,
                "it does not show that value %u, element %u of node '%.200s', is at %s %.17g: the "
                "sum comes to %.3g, and not above 0",
                claim->name, claim->value - node->first, node->name,
                claim->kind == ENTRY_LOWER ? "least" : "most", claim->number, least);
}

// `least` bounds Σ m·v, and `over_box` does so without a ball. A sum with no claim says that no
// point is left.
static bool check_sum(const BackwardPass *pass, const LemmaEntry *first, const LemmaEntry *end,
                      double over_box, double least) {
    CheckState *state = pass->state;
    double multiples = least_multiples(state, first, end, NULL);
    double total = least + multiples;
    size_t claims[2] = {0};
    for (const LemmaEntry *claim = first; claim < end; claim++) {
        if (!is_claim(claim->kind))
            continue;
        bool on_input = wiring_node(state->wiring, claim->value)->kind == OP_INPUT;
        if (++claims[on_input] > 1 && !on_input)
            return FAIL(&state->error, "a sum has two claims on values that are not inputs");
        if (is_known(state, claim))
            continue;
        double rise = on_input ? rise_beyond(pass, claim) : 0;
        // Clipping has many claims to a sum, and this settles nearly all.
        if (on_input && over_box + multiples + rise > 0)
            continue;
        double if_false =
            greater(over_box + rise, least) + least_multiples(state, first, end, claim);
        TRY(if_false > 0 || refuse_claim(state, claim, if_false));
    }
    return claims[0] || claims[1] || total > 0 ||
           FAIL(&state->error,
                "it does not show that no point is left: the sum comes to %.3g, and not above 0",
                total);
}

VECTORIZED static void add_least_ends(const BackwardPass *pass, Lanes *least) {
    for (const PassEnd *end = pass->ends; end < pass->ends + pass->end_count; end++) {
        Range range = state_range(pass->state, end->value);
        FOR_LANES(l) {
            least->at[l] += least_product(end->coefficient.at[l], range);
        }
    }
}

static bool check_sums(Lemmas *lemmas, const Lanes *over_box) {
    Lanes least = *over_box;
    if (lemmas->pass.lanes && lemmas->pass.state->wiring->statement->problem.ball)
        pass_raise_by_ball(&lemmas->pass, &least);
    const LemmaEntry *end = lemmas->entries;
    for (int lane = 0; lane < lemmas->pass.lanes; lane++) {
        const LemmaEntry *first = end;
        while (end < lemmas->entries + lemmas->count && end->lane == lane)
            end++;
        TRY(check_sum(&lemmas->pass, first, end, over_box->at[lane], least.at[lane]));
    }
    return true;
}

static void adopt_claims(const Lemmas *lemmas) {
    CheckState *state = lemmas->pass.state;
    unsigned claiming = 0;
    for (const LemmaEntry *at = lemmas->entries; at < lemmas->entries + lemmas->count; at++)
        if (is_claim(at->kind)) {
            claiming |= 1U << (unsigned)at->lane;
            state_assume(state, at->value, limit_of(at));
        }
    state->refuted |= claiming + 1 != 1U << (unsigned)lemmas->pass.lanes;
}

static bool bound_by_trees(Lemmas *lemmas, ProofCursor *cursor, bool computes, double *least) {
    for (size_t k = 0; k < lemmas->count; k++)
        if (is_claim(lemmas->entries[k].kind))
            return FAIL(&lemmas->pass.state->error, "a sum over trees has a claim");
    double of_ends = 0;
    TRY(messages_least(&lemmas->pass, cursor, computes, &of_ends));
    *least += of_ends;
    return true;
}

bool lemmas_step(Lemmas *lemmas, StepKind kind, ProofCursor *cursor, bool computes) {
    BackwardPass *pass = &lemmas->pass;
    pass->lanes = 0;
    lemmas->count = 0;
    TRY(kind == STEP_RANGES
            ? read_ranges(lemmas, cursor, computes)
            : read_sums(lemmas, cursor,
                        kind == STEP_SUMS ? (int)read_below(cursor, MOST_SUMS + 1) : 1, computes));
    TRY(!cursor->damaged && (!computes || !pass->lanes || pass_run(pass)));
    Lanes least = pass->constant;
    if (kind == STEP_TREES)
        TRY(bound_by_trees(lemmas, cursor, computes, &least.at[0]));
    else if (computes && pass->lanes)
        add_least_ends(pass, &least);
    TRY(!computes || check_sums(lemmas, &least));
    adopt_claims(lemmas);
    return true;
}
