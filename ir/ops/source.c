// The operators that read nothing: inputs, and placeholders for what has no encoding.
#include "ir/operator.h"

static bool well_formed(const Node *node) {
    return node->kind == OP_INPUT || node->unsupported.reason;
}

static Reads reads(const Node *node) {
    (void)node;
    return (Reads){0};
}

static bool redirect(Node *node, const Element *map, Arena *arena) {
    (void)node, (void)map, (void)arena;
    return true;
}

const Operator INPUT_OPERATOR = {
    .name = "input", .well_formed = well_formed, .reads = reads, .redirect = redirect};
const Operator UNSUPPORTED_OPERATOR = {
    .name = "unsupported", .well_formed = well_formed, .reads = reads, .redirect = redirect};
