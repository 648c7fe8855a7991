#include "mrf/elimination/andor.h"

#include "mrf/elimination/ticks.h"
#include "support/rounding.h"

enum {
    NO_RECORD = 0,
    MOST_RECORDS = 1 << 25,
    MOST_MEMOS = 1 << 23,
    MEMOS_TRIED = 4,
    STEPS_PER_MEMO = 4,
    STEPS_PER_CLOCK_READING = 1024,
};

// The least cost of a subtree if there is a record of its labels, and otherwise a bound below that.
typedef struct {
    double ticks;
    uint32_t record;
} SubtreeCost;

struct SubtreeMemo {
    uint64_t context;
    double ticks;
    uint32_t record;
    unsigned vertex : 24;
    unsigned effort : 8; // the bits in its number of steps; 0 in a free slot
};
_Static_assert(MAX_FIELD_NODES < 1 << 24, "a memo holds any vertex");

struct SubtreeVisit {
    uint64_t context;
    size_t first_step;
    double limit;     // what a labelling must stay under
    double known;     // a bound from an earlier visit
    double missed;    // the least bound among the labels that reached the limit
    double sum;       // of the current label and the children so far
    SubtreeCost best; // so far
    uint32_t record;  // as last reported to the parent
};

bool andor_begin(const Buckets *buckets, double slack, size_t most_steps, const Job *job,
                 AndOrSearch *search, Error *error) {
    const Field *field = buckets->field;
    uint32_t count = field->variable_count;
    *search =
        (AndOrSearch){.buckets = buckets, .job = job, .slack = slack, .most_steps = most_steps};
    search->tolerance = isinf(slack) ? slack : whole_ticks(slack / (count + 2));
    search->memo_count = MEMOS_TRIED;
    while (search->memo_count < MOST_MEMOS && search->memo_count * STEPS_PER_MEMO < most_steps)
        search->memo_count *= 2;
    search->record_count = NO_RECORD + 1;
    search->record_capacity =
        4 * (size_t)count + (most_steps < MOST_RECORDS ? most_steps : MOST_RECORDS);
    Arena *arena = &search->arena;
    search->tree = pseudotree_build(buckets, arena);
    search->visits = NEW(arena, SubtreeVisit, count + 1);
    search->prices = NEW(arena, double, field->node_count);
    search->labels = NEW(arena, uint32_t, count);
    search->memos = NEW(arena, SubtreeMemo, search->memo_count + MEMOS_TRIED);
    search->records = NEW(arena, uint32_t, search->record_capacity);
    return arena_ok(arena, error);
}

static bool is_memo_of(const SubtreeMemo *memo, uint32_t vertex, uint64_t context) {
    return memo->context == context && memo->vertex == vertex && memo->effort;
}

// Its own memo, or else the one that is the cheapest to lose.
static SubtreeMemo *find_memo(const AndOrSearch *search, uint32_t vertex, uint64_t context) {
    uint64_t hash = (context + vertex * 0xbf58476d1ce4e5b9U) * 0x9e3779b97f4a7c15U;
    SubtreeMemo *first =
        search->memos + (hash >> (unsigned)__builtin_clzll(search->memo_count - 1));
    SubtreeMemo *cheapest = first;
    for (SubtreeMemo *memo = first; memo < first + MEMOS_TRIED; memo++) {
        if (!memo->effort || is_memo_of(memo, vertex, context))
            return memo;
        cheapest = memo->effort < cheapest->effort ? memo : cheapest;
    }
    return cheapest;
}

static double *prices_at(const AndOrSearch *search, uint32_t vertex) {
    return search->prices + search->buckets->field->first_node[search->buckets->order[vertex]];
}

// Begins a visit, unless the cost is known well enough without one.
static bool enter(AndOrSearch *search, uint32_t vertex, double limit, SubtreeCost *cost) {
    const Field *field = search->buckets->field;
    const PseudoVertex *place = &search->tree[vertex];
    double *prices = prices_at(search, vertex);
    buckets_price(search->buckets, vertex, search->labels, prices);
    *cost = (SubtreeCost){INFINITY, NO_RECORD};
    for (uint32_t i = 0; i < field_labels(field, search->buckets->order[vertex]); i++)
        cost->ticks = lesser(prices[i], cost->ticks);
    uint64_t context = 0;
    if (place->cached && cost->ticks < limit) {
        for (const uint32_t *a = place->context; a < place->context + place->context_size; a++)
            context = context * field_labels(field, *a) + search->labels[*a];
        const SubtreeMemo *memo = find_memo(search, vertex, context);
        if (is_memo_of(memo, vertex, context))
            *cost = (SubtreeCost){memo->ticks, memo->record};
    }
    if (cost->record != NO_RECORD || cost->ticks >= limit)
        return false;
    search->visits[vertex] = (SubtreeVisit){.context = context,
                                            .first_step = search->steps,
                                            .limit = limit,
                                            .known = cost->ticks,
                                            .missed = INFINITY,
                                            .best = {INFINITY, NO_RECORD}};
    return true;
}

static SubtreeCost leave(AndOrSearch *search, uint32_t vertex) {
    const SubtreeVisit *visit = &search->visits[vertex];
    SubtreeCost cost = visit->best;
    if (cost.record == NO_RECORD)
        cost.ticks = visit->missed;
    if (search->tree[vertex].cached) {
        unsigned effort = 64 - (unsigned)__builtin_clzll(search->steps - visit->first_step + 1);
        *find_memo(search, vertex, visit->context) =
            (SubtreeMemo){visit->context, cost.ticks, cost.record, vertex, effort};
    }
    return cost;
}

// Gives the vertex the cheapest label that it has not had, if that is under the limit.
static bool next_label(AndOrSearch *search, uint32_t vertex) {
    SubtreeVisit *visit = &search->visits[vertex];
    uint32_t a = search->buckets->order[vertex];
    double *prices = prices_at(search, vertex);
    uint32_t label = 0;
    for (uint32_t i = 1; i < field_labels(search->buckets->field, a); i++)
        label = prices[i] < prices[label] ? i : label;
    if (prices[label] >= visit->limit || visit->best.ticks <= visit->known) {
        visit->missed = lesser(prices[label], visit->missed);
        return false;
    }
    search->labels[a] = label;
    visit->sum = prices[label];
    prices[label] = INFINITY;
    return true;
}

// Keeps the current label and its children's records as the best of the subtree.
static bool keep(AndOrSearch *search, uint32_t vertex) {
    const PseudoVertex *place = &search->tree[vertex];
    SubtreeVisit *visit = &search->visits[vertex];
    TRY(search->record_count + 1 + place->child_count <= search->record_capacity);
    visit->best = (SubtreeCost){visit->sum, (uint32_t)search->record_count};
    visit->limit = visit->sum - search->tolerance;
    search->records[search->record_count++] = search->labels[search->buckets->order[vertex]];
    for (uint32_t child = place->first_child; child != NO_VARIABLE;
         child = search->tree[child].next_sibling)
        search->records[search->record_count++] = search->visits[child].record;
    return true;
}

// Counts a child's cost. False if its parent's label has thereby reached the limit.
static bool report(AndOrSearch *search, uint32_t child, SubtreeCost cost) {
    SubtreeVisit *visit = &search->visits[search->tree[child].parent];
    search->visits[child].record = cost.record;
    visit->sum += cost.ticks;
    if (visit->sum < visit->limit)
        return true;
    visit->missed = lesser(visit->sum, visit->missed);
    return false;
}

// From the root's children down, by their records. What was left out takes its free labels.
static void unfold(AndOrSearch *search) {
    const Buckets *buckets = search->buckets;
    for (uint32_t vertex = buckets->field->variable_count; vertex--;) {
        const PseudoVertex *place = &search->tree[vertex];
        uint32_t *label = &search->labels[buckets->order[vertex]];
        if (!place->searched) {
            *label = buckets_cheapest(buckets, vertex, search->labels, prices_at(search, vertex));
            continue;
        }
        const uint32_t *record = search->records + search->visits[vertex].record;
        *label = *record++;
        for (uint32_t child = place->first_child; child != NO_VARIABLE;
             child = search->tree[child].next_sibling)
            search->visits[child].record = *record++;
    }
}

static bool may_step(AndOrSearch *search) {
    return ++search->steps <= search->most_steps &&
           (search->steps % STEPS_PER_CLOCK_READING || !job_expired(search->job));
}

// A loop, since the tree may be as deep as the field is large.
AndOrStatus andor_solve(AndOrSearch *search, double limit, double *ticks) {
    const PseudoVertex *tree = search->tree;
    uint32_t root = search->buckets->field->variable_count;
    search->visits[root] = (SubtreeVisit){.limit = limit, .missed = INFINITY};
    uint32_t vertex = root;
    uint32_t child = tree[root].first_child; // the next to solve under the vertex's label
    for (bool alive = true; vertex != root || (alive && child != NO_VARIABLE);) {
        const SubtreeVisit *visit = &search->visits[vertex];
        SubtreeCost cost;
        if (alive && child != NO_VARIABLE) {
            if (!may_step(search))
                return ANDOR_STOPPED;
            if (enter(search, child, visit->limit - visit->sum, &cost)) {
                vertex = child;
                alive = false;
                continue;
            }
        } else if (alive && !keep(search, vertex)) {
            return ANDOR_STOPPED;
        } else if (next_label(search, vertex)) {
            child = tree[vertex].first_child;
            alive = true;
            continue;
        } else {
            cost = leave(search, vertex);
            child = vertex;
            vertex = tree[child].parent;
        }
        alive = report(search, child, cost);
        child = tree[child].next_sibling;
    }
    *ticks = search->visits[root].sum;
    if (*ticks >= limit)
        return ANDOR_NONE;
    unfold(search);
    return ANDOR_FOUND;
}
