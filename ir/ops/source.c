// The operators that compute nothing: inputs, and placeholders for what has no encoding.
#include "ir/operator.h"

static bool well_formed(const Node *node) {
    return node->kind == OP_INPUT || node->unsupported.reason;
}

static Reads reads(const Node *node) {
    return node->kind == OP_INPUT ? (Reads){0}
                                  : (Reads){.list = node->unsupported.operands,
                                            .count = node->unsupported.operand_count};
}

static bool redirect(Node *node, const Element *map, Arena *arena) {
    return node->kind == OP_INPUT ||
           redirect_list(&node->unsupported.operands, node->unsupported.operand_count, map, arena);
}

const Operator INPUT_OPERATOR = {
    .name = "input", .well_formed = well_formed, .reads = reads, .redirect = redirect};
const Operator UNSUPPORTED_OPERATOR = {
    .name = "unsupported", .well_formed = well_formed, .reads = reads, .redirect = redirect};
