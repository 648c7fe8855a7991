// With x = 2y − 1 and X = 1 − 2z, a cone over c nodes with a sign σ on each of their links is
//
//     xᵀCx ≤ λc + 2 Σ σ_pq X_pq,   where C has λ on its diagonal and σ_pq at each link.
//
// λ makes C positive semidefinite, so xᵀCx lies above its tangents, which become rows.
#include "mrf/search/fractional.h"

#include "mrf/search/map.h"

#include <math.h>

enum { MAX_PAIRS = MAX_CLIQUE * (MAX_CLIQUE - 1) / 2 };

typedef struct {
    uint32_t p, q; // places in `Clique.vertices`
    const Arc *arc;
} CliqueEdge;

typedef struct {
    const FractionalGraph *graph;
    FieldModel *model;
    const Job *job;
    size_t row_limit;
    uint32_t size, pair_count;
    const Vertex *vertices[MAX_CLIQUE];
    CliqueEdge pairs[MAX_PAIRS];
    bool square; // a chordless cycle of four, and otherwise a clique
} Clique;

static bool must_stop(const Clique *cone) {
    return cone->model->program.row_count >= cone->row_limit || job_expired(cone->job);
}

static const Arc *find_arc(const Vertex *from, uint32_t to) {
    const Arc *low = from->arcs;
    const Arc *high = from->arcs_end;
    while (low < high) {
        const Arc *middle = low + (high - low) / 2;
        if (middle->to < to)
            low = middle + 1;
        else
            high = middle;
    }
    return low < from->arcs_end && low->to == to ? low : NULL;
}

// Each bit of `signing` negates a node. A square then has one link turned, for an odd number of +1.
static double pair_sign(const Clique *cone, uint32_t k, uint32_t signing) {
    const CliqueEdge *pair = &cone->pairs[k];
    bool negative = ((signing >> pair->p) ^ (signing >> pair->q)) & 1U;
    return negative != (cone->square && k == 0) ? -1 : 1;
}

static double diagonal(const Clique *cone) {
    return cone->square ? M_SQRT2 : 1; // M_SQRT2 is rounded upwards
}

static double spin(const Clique *cone, uint32_t p) {
    return 2 * cone->vertices[p]->weight - 1;
}

static double violation(const Clique *cone, uint32_t signing) {
    double excess = 0;
    for (uint32_t p = 0; p < cone->size; p++)
        excess += diagonal(cone) * (spin(cone, p) * spin(cone, p) - 1);
    for (uint32_t k = 0; k < cone->pair_count; k++) {
        const CliqueEdge *pair = &cone->pairs[k];
        excess += 2 * pair_sign(cone, k, signing) *
                  (spin(cone, pair->p) * spin(cone, pair->q) - (1 - 2 * pair->arc->disagreement));
    }
    return excess;
}

// With g = Cx̄: 2 g·x − g·x̄ ≤ λc + 2 Σ σX, written in y and z and divided by 4.
static void add_tangent(const Clique *cone, uint32_t signing) {
    double slope[MAX_CLIQUE] = {0};
    double limit = diagonal(cone) * cone->size;
    for (uint32_t k = 0; k < cone->pair_count; k++) {
        const CliqueEdge *pair = &cone->pairs[k];
        double sign = pair_sign(cone, k, signing);
        slope[pair->p] += sign * spin(cone, pair->q);
        slope[pair->q] += sign * spin(cone, pair->p);
        model_sum_disagreement(cone->model, pair->arc->link, sign);
        limit += 2 * sign;
    }
    for (uint32_t p = 0; p < cone->size; p++) {
        slope[p] += diagonal(cone) * spin(cone, p);
        model_sum_node(cone->model, cone->vertices[p]->variable, cone->vertices[p]->label,
                       slope[p]);
        limit += slope[p] * (spin(cone, p) + 2);
    }
    // The margin is far above the rounding of these few sums of small numbers.
    model_add_cut(cone->model, limit / 4 + 1e-11);
}

static void separate_cone(const Clique *cone) {
    uint32_t worst = 0;
    double most = -INFINITY;
    for (uint32_t signing = 0; signing < (1U << cone->size) / 2; signing++) {
        double excess = violation(cone, signing);
        if (excess > most) {
            most = excess;
            worst = signing;
        }
    }
    if (most > CUT_TOLERANCE)
        add_tangent(cone, worst);
}

// Separates the cliques of `smallest` to `largest` nodes that extend the cone's by later vertices.
static void extend_clique(Clique *cone, uint32_t smallest, uint32_t largest) {
    uint32_t size = cone->size;
    uint32_t pair_count = cone->pair_count;
    if (size >= smallest)
        separate_cone(cone);
    if (size == largest || must_stop(cone))
        return;
    const Vertex *last = cone->vertices[size - 1];
    for (const Arc *arc = last->arcs; arc < last->arcs_end; arc++) {
        const Vertex *next = &cone->graph->vertices[arc->to];
        bool joined = next > last;
        for (uint32_t p = 0; p < size && joined; p++) {
            cone->pairs[pair_count + p] =
                (CliqueEdge){p, size, find_arc(cone->vertices[p], arc->to)};
            joined = cone->pairs[pair_count + p].arc;
        }
        if (!joined)
            continue;
        cone->vertices[size] = next;
        cone->size = size + 1;
        cone->pair_count = pair_count + size;
        extend_clique(cone, smallest, largest);
    }
}

static void separate_cliques(Clique *cone, uint32_t smallest, uint32_t largest) {
    for (uint32_t v = 0; v < cone->graph->count; v++) {
        cone->vertices[0] = &cone->graph->vertices[v];
        cone->size = 1;
        cone->pair_count = 0;
        extend_clique(cone, smallest, largest);
    }
}

// Whether a square may have the two as opposite corners.
static bool are_apart(const Clique *cone, const Vertex *vertex, uint32_t other) {
    return vertex->variable != cone->graph->vertices[other].variable && !find_arc(vertex, other);
}

// The squares whose lowest vertex is `corner`, with `left` the lower of its two arcs.
static void separate_squares(Clique *cone, const Vertex *corner, const Arc *left) {
    const Vertex *vertices = cone->graph->vertices;
    const Vertex *beside = &vertices[left->to];
    for (const Arc *far = beside->arcs; far < beside->arcs_end; far++) {
        const Vertex *opposite = &vertices[far->to];
        if (opposite <= corner || !are_apart(cone, corner, far->to) || must_stop(cone))
            continue;
        for (const Arc *right = left + 1; right < corner->arcs_end; right++) {
            const Arc *closing = find_arc(opposite, right->to);
            if (!closing || !are_apart(cone, beside, right->to))
                continue;
            const Vertex *around[] = {corner, beside, opposite, &vertices[right->to]};
            const Arc *sides[] = {left, far, closing, right};
            for (uint32_t k = 0; k < 4; k++) {
                cone->vertices[k] = around[k];
                cone->pairs[k] = (CliqueEdge){k, (k + 1) % 4, sides[k]};
            }
            separate_cone(cone);
        }
    }
}

static Clique empty_cone(const FractionalGraph *graph, FieldModel *model, const Job *job) {
    return (Clique){graph, model, job, .row_limit = model->program.row_count + graph->cut_limit};
}

void separate_cycle_cones(const FractionalGraph *graph, FieldModel *model, const Job *job) {
    Clique cone = empty_cone(graph, model, job);
    separate_cliques(&cone, 3, 3);
    cone.square = true;
    cone.size = cone.pair_count = 4;
    for (uint32_t v = 0; v < graph->count; v++) {
        const Vertex *corner = &graph->vertices[v];
        for (const Arc *left = corner->arcs; left < corner->arcs_end; left++)
            if (left->to > v && !must_stop(&cone))
                separate_squares(&cone, corner, left);
    }
}

void separate_clique_cones(const FractionalGraph *graph, uint32_t largest, FieldModel *model,
                           const Job *job) {
    Clique cone = empty_cone(graph, model, job);
    separate_cliques(&cone, MIN_CLIQUE, largest);
}
