#include "ir/dump/html_edges.h"

// In pixels.
enum { LANE_WIDTH = 12, MARGIN = 10, HALF_ROW = ROW_HEIGHT / 2 };

static void occupy(size_t *busy_until, size_t lane, size_t last_reader) {
    if (lane && last_reader > busy_until[lane])
        busy_until[lane] = last_reader;
}

bool edges_start(View *view, EdgeDrawing *edges, Error *error) {
    *edges = (EdgeDrawing){view, NEW(&view->arena, size_t, view->node_count), .width = 2 * MARGIN};
    if (!edges->lanes)
        return FAIL_MEMORY(error);
    size_t busy_until[MOST_LANES + 1] = {0};
    for (size_t n = 0; n < view->node_count; n++) {
        if (view->nodes[n].last_reader <= n + 1)
            continue;
        size_t lane = 1;
        while (lane < MOST_LANES && busy_until[lane] > n)
            lane++;
        occupy(busy_until, lane, view->nodes[n].last_reader);
        edges->lanes[n] = lane;
        size_t width = 2 * MARGIN + (lane + 1) * LANE_WIDTH;
        edges->width = width > edges->width ? width : edges->width;
    }
    return true;
}

static bool reads_previous(const View *view, size_t index) {
    if (index >= view->node_count)
        return false;
    const NodeView *node = &view->nodes[index];
    return node->operand_count && node->operands[node->operand_count - 1] + 1 == index;
}

// The edges that enter, pass and leave a run of nodes, which may be empty. Nodes lie at x = 0.
static void print_slice(FILE *stream, const EdgeDrawing *edges, size_t first, size_t end) {
    const View *view = edges->view;
    bool enters[MOST_LANES + 1] = {0};
    bool leaves[MOST_LANES + 1] = {0};
    for (size_t n = first; n < end; n++) {
        const NodeView *node = &view->nodes[n];
        for (size_t k = 0; k < node->operand_count; k++)
            if (node->operands[k] < first && node->operands[k] + 1 < n)
                enters[edges->lanes[node->operands[k]]] = true;
        leaves[edges->lanes[n]] |= node->last_reader >= end;
    }
    fputs("<path d=\"", stream);
    if (reads_previous(view, first))
        fprintf(stream, "M0 0v%d", HALF_ROW);
    if (reads_previous(view, end))
        fprintf(stream, "M0 %dv%d", HALF_ROW, HALF_ROW);
    for (size_t lane = 1; lane <= MOST_LANES; lane++) {
        size_t aside = (lane + 1) * LANE_WIDTH;
        if (edges->busy_until[lane] && edges->busy_until[lane] >= end)
            fprintf(stream, "M-%zu 0v%d", aside, ROW_HEIGHT);
        if (enters[lane])
            fprintf(stream, "M-%zu 0q0 %d %zu %d", aside, HALF_ROW, aside, HALF_ROW);
        if (leaves[lane])
            fprintf(stream, "M0 %dq-%zu 0 -%zu %d", HALF_ROW, aside, aside, HALF_ROW);
    }
    fputs("\"/>", stream);
}

static void begin_drawing(FILE *stream, const EdgeDrawing *edges) {
    fprintf(stream, "<svg viewBox=\"-%zu 0 %zu %d\" aria-hidden=\"true\">", edges->width - MARGIN,
            edges->width, ROW_HEIGHT);
}

void edges_print_node(FILE *stream, EdgeDrawing *edges, size_t node) {
    begin_drawing(stream, edges);
    print_slice(stream, edges, node, node + 1);
    fprintf(stream, "<circle cy=\"%d\" r=\"7\"/></svg>", HALF_ROW);
    occupy(edges->busy_until, edges->lanes[node], edges->view->nodes[node].last_reader);
}

void edges_print_fold(FILE *stream, const EdgeDrawing *edges, size_t first, size_t end) {
    begin_drawing(stream, edges);
    fputs("<g class=\"unfolded\">", stream);
    print_slice(stream, edges, first, first);
    fputs("</g><g class=\"folded\">", stream);
    print_slice(stream, edges, first, end);
    fprintf(stream, "<rect x=\"-8\" y=\"%d\" width=\"16\" height=\"16\" rx=\"4\"/></g></svg>",
            HALF_ROW - 8);
}
