#include "mrf/dump.h"
#include "support/decimal.h"

#include <math.h>

static void print_costs(const double *costs, uint32_t count, FILE *stream) {
    fputs(" [", stream);
    for (uint32_t k = 0; k < count; k++) {
        fprintf(stream, "%s%s", k ? " " : "",
                isinf(costs[k]) ? "forbidden" : number_text(costs[k]).text);
    }
    fputc(']', stream);
}

static void print_hyperedge(const Field *field, const Factor *factor, FILE *stream) {
    fputs("\nhyperedge", stream);
    for (uint32_t k = 0; k < factor->arity; k++)
        fprintf(stream, " %u", factor->scope[k]);
    uint32_t width = field_labels(field, factor->scope[factor->arity - 1]);
    for (uint32_t entry = 0; entry < factor->length; entry += width)
        print_costs(factor->costs + entry, width, stream);
}

void dump_field(const Field *field, FILE *stream) {
    fprintf(stream, "field of %u variables, %u edges, %u nodes, %u links", field->variable_count,
            field->edge_count, field->node_count, field->link_count);
    if (field->hyperedge_count)
        fprintf(stream, ", %u hyperedges", field->hyperedge_count);
    fputs("\nconstant", stream);
    print_costs(&field->constant, 1, stream);
    for (uint32_t a = 0; a < field->variable_count; a++) {
        fprintf(stream, "\nvariable %u", a);
        print_costs(field->node_cost + field->first_node[a], field_labels(field, a), stream);
    }
    for (const Edge *edge = field->edges; edge < field->edges + field->edge_count; edge++) {
        fprintf(stream, "\nedge %u %u", edge->a, edge->b);
        for (uint32_t i = 0; i < field_labels(field, edge->a); i++)
            print_costs(field->link_cost + edge_link(field, edge, i, 0),
                        field_labels(field, edge->b), stream);
    }
    for (uint32_t h = 0; h < field->hyperedge_count; h++)
        print_hyperedge(field, &field->hyperedges[h], stream);
    fputc('\n', stream);
}
