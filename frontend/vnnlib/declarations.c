#include "frontend/vnnlib/declarations.h"

#include <limits.h>
#include <strings.h>

enum { LONGEST_INDEX = 9 };

// X_i or Y_j, without leading zeros, which would give one variable two names.
static bool split_constant_name(Word name, Role *role, size_t *index) {
    TRY(name.length > 2 && name.length <= 2 + LONGEST_INDEX && name.at[1] == '_');
    TRY((name.at[0] == 'X' || name.at[0] == 'Y') && (name.at[2] != '0' || name.length == 3));
    *role = name.at[0] == 'X' ? ROLE_INPUT : ROLE_OUTPUT;
    size_t number = 0;
    for (size_t i = 2; i < name.length; i++) {
        TRY(text_is_digit(name.at[i]));
        number = 10 * number + (size_t)(name.at[i] - '0');
    }
    *index = number;
    return number < MAX_GRAPH_ELEMENTS;
}

static bool read_constant_type(Scanner *scanner, bool as_function) {
    if (as_function) {
        if (scan_peek(scanner) != '(')
            return scan_fail(scanner, "'()'");
        scanner->at++;
        scanner->depth++;
        TRY(scan_close(scanner));
    }
    Word type;
    TRY(scan_word(scanner, "the type Real", &type));
    return word_is(type, "Real") || word_is(type, "real") ||
           FAIL(scanner->error, "variables must be Real, not '%s'", WORD_TEXT(type));
}

static bool fail_mixed_versions(Error *error) {
    return FAIL(error, "declare-const (VNN-LIB 1.0) and declare-network (2.0) cannot be mixed");
}

bool declare_constant(Declarations *scope, bool as_function) {
    Error *error = scope->scanner->error;
    if (scope->networks)
        return fail_mixed_versions(error);
    Word name;
    Role role = ROLE_INPUT;
    size_t index = 0;
    TRY(scan_word(scope->scanner, "a variable's name", &name));
    if (!split_constant_name(name, &role, &index))
        return FAIL(error, "'%s' is neither an input (X_0, X_1, ...) nor an output (Y_0, Y_1, ...)",
                    WORD_TEXT(name));
    TRY(read_constant_type(scope->scanner, as_function));
    uint8_t *bits = arena_grow(scope->scratch, scope->constants[role],
                               &scope->constant_capacity[role], index / CHAR_BIT + 1, 1);
    if (!bits)
        return FAIL_MEMORY(error);
    scope->constants[role] = bits;
    bits[index / CHAR_BIT] |= 1U << index % CHAR_BIT;
    if (index >= scope->query->variable_count[role])
        scope->query->variable_count[role] = index + 1;
    return true;
}

static size_t current_line(Declarations *scope) {
    scope->line += text_line(scope->counted, scope->scanner->last) - 1;
    scope->counted = scope->scanner->last;
    return scope->line;
}

static bool is_declared(const Declarations *scope, Word name) {
    for (size_t i = 0; i < scope->name_count; i++)
        if (word_is(name, scope->names[i]))
            return true;
    return false;
}

static bool is_valid_name(Word name) {
    for (size_t i = 0; i < name.length; i++) {
        char c = name.at[i];
        bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
        TRY(letter || (i && (text_is_digit(c) || c == '_' || c == '-')));
    }
    return true;
}

static bool read_new_name(Declarations *scope, const char **copy) {
    Error *error = scope->scanner->error;
    Word name;
    TRY(scan_word(scope->scanner, "a name", &name));
    if (!is_valid_name(name))
        return FAIL(error, "'%s' is not a name: a letter, then letters, digits and '_'",
                    WORD_TEXT(name));
    if (is_declared(scope, name))
        return FAIL(error, "'%s' is declared twice", WORD_TEXT(name));
    if (scope->name_count == MAX_QUERY_DECLARATIONS)
        return FAIL(error, "more networks and tensors than the limit of %d",
                    MAX_QUERY_DECLARATIONS);
    *copy = arena_format(scope->arena, "%.*s", (int)name.length, name.at);
    scope->names[scope->name_count++] = *copy;
    return arena_ok(scope->arena, error);
}

static bool names_type(Word word, const char *type) {
    return word.length == strlen(type) && strncasecmp(word.at, type, word.length) == 0;
}

static bool read_tensor_type(Declarations *scope, DeclaredTensor *tensor, uint8_t *bit) {
    static const FloatType FLOATS[] = {FLOAT_16, FLOAT_32, FLOAT_64};
    Error *error = scope->scanner->error;
    Word type;
    TRY(scan_word(scope->scanner, "an element type", &type));
    tensor->type = "real";
    *bit = NAMED_REAL;
    for (size_t t = 0; t < sizeof FLOATS / sizeof *FLOATS; t++) {
        if (names_type(type, float_type_name(FLOATS[t]))) {
            tensor->type = float_type_name(FLOATS[t]);
            *bit = (uint8_t)(1U << FLOATS[t]);
            scope->query->over_reals = false;
        }
    }
    if (names_type(type, tensor->type))
        return true;
    return FAIL(error, "the element type '%s' is not one of real, float16, float32 and float64",
                WORD_TEXT(type));
}

static bool declare_tensor(Declarations *scope, Role role, DeclaredNetwork *network) {
    Scanner *scanner = scope->scanner;
    size_t *count = &scope->query->variable_count[role];
    DeclaredTensor tensor = {.role = role, .first = *count, .line = current_line(scope)};
    TRY(read_new_name(scope, &tensor.name));
    TRY(read_tensor_type(scope, &tensor, &scope->type_bits[scope->tensor_count]));
    TRY(scan_indices(scanner, &tensor.shape));
    TRY(role != ROLE_HIDDEN || scan_string(scanner, scope->arena, &tensor.onnx_name));
    if (role == ROLE_INPUT && scan_peek(scanner) == 'i') {
        Word option;
        TRY(scan_word(scanner, "'initialized'", &option));
        return word_is(option, "initialized") ||
               FAIL(scanner->error, "expected ')' or 'initialized', found '%s'", WORD_TEXT(option));
    }
    size_t size = shape_size(&tensor.shape);
    if (size > MAX_GRAPH_ELEMENTS - *count)
        return FAIL(scanner->error, "the tensors pass the limit of %d elements in all",
                    MAX_GRAPH_ELEMENTS);
    *count += size;
    scope->tensors[scope->tensor_count++] = tensor;
    network->tensor_count++;
    return true;
}

static bool declare_relation(Declarations *scope, NetworkRelation relation,
                             DeclaredNetwork *network) {
    Error *error = scope->scanner->error;
    Word name;
    TRY(scan_word(scope->scanner, "a network's name", &name));
    if (network->relation != RELATION_NONE)
        return FAIL(error, "a network has at most one equal-to or isomorphic-to");
    const DeclaredNetwork *other = scope->networks;
    while (other < network && !word_is(name, other->name))
        other++;
    if (other == network)
        return FAIL(error, "no network '%s' is declared before this one", WORD_TEXT(name));
    if (other->relation != RELATION_NONE)
        return FAIL(error, "'%s' itself refers to '%s': name that network instead", other->name,
                    scope->networks[other->related].name);
    network->relation = relation;
    network->related = (size_t)(other - scope->networks);
    return true;
}

static bool declare_part(Declarations *scope, Word keyword, DeclaredNetwork *network) {
    if (word_is(keyword, "declare-input"))
        return declare_tensor(scope, ROLE_INPUT, network);
    if (word_is(keyword, "declare-hidden"))
        return declare_tensor(scope, ROLE_HIDDEN, network);
    if (word_is(keyword, "declare-output"))
        return declare_tensor(scope, ROLE_OUTPUT, network);
    if (word_is(keyword, "equal-to"))
        return declare_relation(scope, RELATION_EQUAL, network);
    if (word_is(keyword, "isomorphic-to"))
        return declare_relation(scope, RELATION_ISOMORPHIC, network);
    return FAIL(scope->scanner->error,
                "expected declare-input, declare-hidden, declare-output, equal-to or "
                "isomorphic-to, found '%s'",
                WORD_TEXT(keyword));
}

const DeclaredTensor *network_tensor(const DeclaredNetwork *network, Role role, size_t position) {
    for (size_t t = 0; t < network->tensor_count; t++)
        if (network->tensors[t].role == role && position-- == 0)
            return &network->tensors[t];
    return NULL;
}

static bool same_tensors(const DeclaredNetwork *network, const DeclaredNetwork *other, Role role) {
    for (size_t position = 0;; position++) {
        const DeclaredTensor *a = network_tensor(network, role, position);
        const DeclaredTensor *b = network_tensor(other, role, position);
        if (!a || !b)
            return a == b;
        TRY(shape_equal(&a->shape, &b->shape));
        TRY(network->relation != RELATION_EQUAL || strcmp(a->type, b->type) == 0);
    }
}

static bool check_network(const Declarations *scope, const DeclaredNetwork *network) {
    Error *error = scope->scanner->error;
    if (!network_tensor(network, ROLE_INPUT, 0) || !network_tensor(network, ROLE_OUTPUT, 0))
        return FAIL(error, "network '%s' needs an input that is not initialized, and an output",
                    network->name);
    const DeclaredNetwork *other = &scope->networks[network->related];
    if (network->relation != RELATION_NONE &&
        !(same_tensors(network, other, ROLE_INPUT) && same_tensors(network, other, ROLE_OUTPUT)))
        return FAIL(error, "network '%s' must declare the same inputs and outputs as '%s'",
                    network->name, other->name);
    return true;
}

// Sized for the limit, since networks point into the tensors.
static bool reserve_networks(Declarations *scope) {
    Query *query = scope->query;
    if (query->variable_count[ROLE_INPUT] || query->variable_count[ROLE_OUTPUT])
        return fail_mixed_versions(scope->scanner->error);
    query->networks = scope->networks = NEW(scope->arena, DeclaredNetwork, MAX_QUERY_DECLARATIONS);
    scope->tensors = NEW(scope->arena, DeclaredTensor, MAX_QUERY_DECLARATIONS);
    scope->names = NEW(scope->scratch, const char *, MAX_QUERY_DECLARATIONS);
    scope->type_bits = NEW(scope->scratch, uint8_t, MAX_QUERY_DECLARATIONS);
    query->over_reals = true;
    return (scope->networks && scope->tensors && scope->names && scope->type_bits) ||
           FAIL_MEMORY(scope->scanner->error);
}

bool declare_network(Declarations *scope) {
    Scanner *scanner = scope->scanner;
    TRY(scope->networks || reserve_networks(scope));
    const char *keyword = scanner->last;
    DeclaredNetwork *network = &scope->networks[scope->query->network_count++];
    network->line = current_line(scope);
    network->tensors = &scope->tensors[scope->tensor_count];
    TRY(read_new_name(scope, &network->name));
    while (scan_peek(scanner) != ')') {
        Word part;
        TRY(scan_open(scanner, "a declaration or ')'", &part));
        TRY(declare_part(scope, part, network) && scan_close(scanner));
    }
    scanner->last = keyword;
    return check_network(scope, network);
}

static bool find_element(Scanner *scanner, const DeclaredTensor *tensor, size_t *index) {
    Shape indices = {0};
    TRY(scan_peek(scanner) != '[' || scan_indices(scanner, &indices));
    bool inside = indices.rank == tensor->shape.rank;
    size_t offset = 0;
    for (int axis = 0; inside && axis < indices.rank; axis++) {
        inside = indices.dims[axis] < tensor->shape.dims[axis];
        offset = offset * (size_t)tensor->shape.dims[axis] + (size_t)indices.dims[axis];
    }
    *index = tensor->first + offset;
    return inside || FAIL(scanner->error, "%s%s is not an element of %s, whose shape is %s",
                          tensor->name, indices.rank ? shape_text(&indices).text : "", tensor->name,
                          shape_text(&tensor->shape).text);
}

bool scope_find(Declarations *scope, Word name, Role *role, size_t *index) {
    Error *error = scope->scanner->error;
    if (!scope->networks && split_constant_name(name, role, index) &&
        *index < scope->query->variable_count[*role] &&
        scope->constants[*role][*index / CHAR_BIT] & 1U << *index % CHAR_BIT)
        return true;
    for (size_t t = 0; t < scope->tensor_count; t++) {
        if (word_is(name, scope->tensors[t].name)) {
            *role = scope->tensors[t].role;
            scope->types_named |= scope->type_bits[t];
            return find_element(scope->scanner, &scope->tensors[t], index);
        }
    }
    if (is_declared(scope, name))
        return FAIL(error, "'%s' is a network or an initialized input, not a variable",
                    WORD_TEXT(name));
    return FAIL(error, "'%s' is neither a declared variable nor a finite number", WORD_TEXT(name));
}
