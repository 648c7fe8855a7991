#include "frontend/vnnlib/assertions.h"

#include "frontend/vnnlib/typed.h"

#include <stdlib.h>

// The signs of left − right under which a comparison holds. Its negation holds under the others.
enum { LESS = 1, SAME = 2, GREATER = 4, ANY_SIGN = LESS | SAME | GREATER };

// Keeps a function's locals out of the frames of the recursion.
#define OUT_OF_LINE __attribute__((noinline))

enum { FIRST_CAPACITY = 1 << 13 };

static const struct {
    char symbol[sizeof "distinct"];
    unsigned signs;
} COMPARISONS[] = {
    {"<=", LESS | SAME},
    {">=", GREATER | SAME},
    {"<", LESS},
    {">", GREATER},
    {"=", SAME},
    {"==", SAME},
    {"!=", LESS | GREATER},
    {"distinct", LESS | GREATER},
};

static bool fail_too_many(Assertions *assertions) {
    return FAIL(assertions->scanner->error, "more terms or comparisons than the limit of %d",
                MAX_QUERY_TERMS);
}

OUT_OF_LINE static bool read_atom(Assertions *assertions, Sum *sum) {
    Error *error = assertions->scanner->error;
    Word word;
    TRY(scan_word(assertions->scanner, "a number, a variable or '('", &word));
    *sum = sum_constant(&assertions->terms, 0);
    if (*word.at <= '9' && text_number(word.at, &sum->constant.value) == word.at + word.length)
        return true;
    Role role = ROLE_INPUT;
    size_t index = 0;
    if (!scope_find(assertions->scope, word, &role, &index))
        return memchr(word.at, ',', word.length) &&
               FAIL(error, "'%s' is not a number: write a decimal point, and no commas",
                    WORD_TEXT(word));
    TRY(assertions->terms.count < MAX_QUERY_TERMS || fail_too_many(assertions));
    return sum_variable(&assertions->terms, role, index, sum, error);
}

OUT_OF_LINE static bool fail_operator(Error *error, Word found, const char *wanted) {
    return FAIL(error, "expected %s, found '%s'", wanted, WORD_TEXT(found));
}

// The arithmetic takes the operand in the comparison's type, where that has one.
OUT_OF_LINE static bool take_operand(Assertions *assertions, TypedOperation *operation, Sum *sum) {
    Error *error = assertions->scanner->error;
    if (!assertions->typed)
        return true;
    TRY(sum->count || sum->computed || typed_literal(assertions->type, sum, error));
    return typed_operand(operation, &assertions->terms, *sum, error);
}

static bool read_sum(Assertions *assertions, Sum *sum) {
    Scanner *scanner = assertions->scanner;
    if (scan_peek(scanner) != '(')
        return read_atom(assertions, sum);
    Word head;
    TRY(scan_open(scanner, "'('", &head));
    if (head.length != 1 || !strchr("+-*/", *head.at))
        return fail_operator(scanner->error, head, "one of the operators + - * /");
    TRY(read_sum(assertions, sum));
    if (scan_peek(scanner) == ')') {
        if (*head.at == '-')
            sum_negate(&assertions->terms, sum);
        return *head.at == '/' ? scan_fail(scanner, "a divisor") : scan_close(scanner);
    }
    TypedOperation operation = typed_begin(assertions->type, *head.at);
    TRY(take_operand(assertions, &operation, sum));
    while (scan_peek(scanner) != ')') {
        Sum next;
        TRY(read_sum(assertions, &next) && take_operand(assertions, &operation, &next));
        TRY(sum_combine(&assertions->terms, sum, *head.at, next, scanner->error));
    }
    TRY(!assertions->typed || typed_finish(&operation, &assertions->terms, sum, scanner->error));
    return scan_close(scanner);
}

static bool push(Assertions *assertions, const Formula *formula) {
    if (assertions->count == MAX_QUERY_TERMS)
        return fail_too_many(assertions);
    if (assertions->count == assertions->capacity) {
        size_t capacity = assertions->capacity ? 2 * assertions->capacity : FIRST_CAPACITY;
        Formula *stack = realloc(assertions->stack, capacity * sizeof *stack);
        if (!stack)
            return FAIL_MEMORY(assertions->scanner->error);
        assertions->stack = stack;
        assertions->capacity = capacity;
    }
    assertions->stack[assertions->count++] = *formula;
    return true;
}

static OpenConnective open_group(const Assertions *assertions, bool conjunction) {
    return (OpenConnective){conjunction ? FORMULA_AND : FORMULA_OR, assertions->count, 0};
}

// Takes the group's children off the stack.
static bool close_group(Assertions *assertions, const OpenConnective *group, Formula *formula) {
    size_t count = assertions->count - group->first;
    const Formula *first = count ? &assertions->stack[group->first] : NULL;
    const Formula *children = COPY(assertions->scope->arena, Formula, first, count);
    *formula = (Formula){group->kind, .children = children, .child_count = count};
    assertions->count = group->first;
    return children || FAIL_MEMORY(assertions->scanner->error);
}

// Makes `child`, the top of the stack, a part of `parent`.
OUT_OF_LINE static bool join(Assertions *assertions, OpenConnective *parent, OpenConnective child) {
    if (assertions->count - child.first == 1) {
        const Formula *only = &assertions->stack[child.first];
        // A `true` in an `and`, or a `false` in an `or`, says nothing.
        assertions->count -= only->kind == parent->kind && !only->child_count;
    } else if (child.kind != parent->kind) {
        Formula closed;
        TRY(close_group(assertions, &child, &closed) && push(assertions, &closed));
        child.depth++;
    }
    parent->depth = child.depth > parent->depth ? child.depth : parent->depth;
    // Room is left for the root and the comparisons.
    return parent->depth + 2 <= MAX_FORMULA_DEPTH ||
           FAIL(assertions->scanner->error, "'and' and 'or' alternate deeper than the limit of %d",
                MAX_FORMULA_DEPTH);
}

// Adds left − right ≤ 0, < 0 or = 0 to `group`; without a variable, that is true or false.
static bool add_comparison(Assertions *assertions, OpenConnective *group, FormulaKind kind,
                           Sum left, Sum right) {
    assertions->terms_made += left.count + right.count;
    if (assertions->terms_made > MAX_QUERY_TERMS ||
        ++assertions->comparisons_made > MAX_QUERY_TERMS)
        return fail_too_many(assertions);
    Formula formula = {.kind = kind};
    TRY(sum_difference(&assertions->terms, left, right, assertions->scope->arena,
                       &formula.expression, assertions->scanner->error));
    if (assertions->typed && (left.computed || right.computed))
        formula.expression.largest_variable = typed_largest_variable(assertions->type);
    if (formula.expression.count)
        return ++assertions->comparisons_kept != assertions->stop_at && push(assertions, &formula);
    double value = formula.expression.constant;
    double doubt = formula.expression.constant_error;
    if (doubt != 0 && doubt >= fabs(value))
        return FAIL(assertions->scanner->error,
                    "a comparison of constants is too close to call: its sides differ by %.2g, "
                    "and rounding by up to %.2g",
                    fabs(value), doubt);
    bool holds = value == 0 ? kind != FORMULA_BELOW : value < 0 && kind != FORMULA_EQUAL;
    return join(assertions, group, open_group(assertions, holds));
}

// Against a lone variable, a literal is simply the value of that variable's type.
static bool type_side(Assertions *assertions, Sum *side, Sum other) {
    if (side->count || side->computed)
        return true;
    if (!other.count || other.computed || assertions->scope->types_named != 1U << assertions->type)
        return typed_literal(assertions->type, side, assertions->scanner->error);
    side->constant.value = typed_value(assertions->type, side->constant.value);
    return true;
}

static bool compare(Assertions *assertions, OpenConnective *group, unsigned signs, Sum a, Sum b) {
    if (assertions->typed)
        TRY(type_side(assertions, &a, b) && type_side(assertions, &b, a) &&
            typed_compare(assertions->type, a, b, assertions->scanner->error));
    if (signs == SAME)
        return add_comparison(assertions, group, FORMULA_EQUAL, a, b);
    FormulaKind kind = signs & SAME ? FORMULA_AT_MOST : FORMULA_BELOW;
    if (!(signs & GREATER))
        return add_comparison(assertions, group, kind, a, b);
    if (!(signs & LESS))
        return add_comparison(assertions, group, kind, b, a);
    OpenConnective either = open_group(assertions, false);
    TRY(add_comparison(assertions, &either, kind, a, b));
    TRY(add_comparison(assertions, &either, kind, b, a));
    return join(assertions, group, either);
}

static bool read_operands(Assertions *assertions, size_t *count) {
    assertions->terms.count = 0;
    for (*count = 0; *count < 2 || scan_peek(assertions->scanner) != ')'; ++*count) {
        TRY(*count < MAX_QUERY_TERMS || fail_too_many(assertions));
        Sum *operands = arena_grow(assertions->scope->scratch, assertions->operands,
                                   &assertions->operand_capacity, *count + 1, sizeof *operands);
        if (!operands)
            return FAIL_MEMORY(assertions->scanner->error);
        assertions->operands = operands;
        TRY(read_sum(assertions, &operands[*count]));
    }
    return true;
}

// The type shows only in the variables, so operands with arithmetic are read again once it is
// known.
static bool read_typed_operands(Assertions *assertions, size_t *count) {
    Declarations *scope = assertions->scope;
    const char *start = assertions->scanner->at;
    StatedProducts *products = &scope->query->products;
    assertions->terms.products = scope->query->network_count ? products : NULL;
    size_t stated = products->count;
    products->first_hidden =
        stated ? products->first_hidden : scope->query->variable_count[ROLE_HIDDEN];
    assertions->typed = false;
    scope->types_named = 0;
    TRY(read_operands(assertions, count));
    unsigned floats = scope->types_named & ~(unsigned)NAMED_REAL;
    if (!floats || scope->over_reals)
        return true;
    assertions->typed = true;
    assertions->type = floats & 1U << FLOAT_32 ? FLOAT_32 : FLOAT_64;
    assertions->type = floats & 1U << FLOAT_16 ? FLOAT_16 : assertions->type;
    for (size_t i = 0; i < *count; i++) {
        if (assertions->operands[i].computed) {
            assertions->scanner->at = start;
            products->count = stated;
            TRY(read_operands(assertions, count));
            for (size_t k = stated; k < products->count; k++) {
                products->at[k].format = float_format(assertions->type);
                products->at[k].largest_variable = typed_largest_variable(assertions->type);
            }
            break;
        }
    }
    return true;
}

// As in SMT-LIB, a chain compares neighbours, and `distinct` every pair.
OUT_OF_LINE static bool read_comparison(Assertions *assertions, unsigned signs, bool negated,
                                        OpenConnective *group) {
    size_t count = 0;
    TRY(read_typed_operands(assertions, &count));
    bool all_pairs = signs == (LESS | GREATER);
    signs = negated ? ANY_SIGN & ~signs : signs;
    *group = open_group(assertions, count == 2 ? signs != (LESS | GREATER) : !negated);
    for (size_t second = 1; second < count; second++)
        for (size_t first = all_pairs ? 0 : second - 1; first < second; first++)
            TRY(compare(assertions, group, signs, assertions->operands[first],
                        assertions->operands[second]));
    return true;
}

static bool read_formula(Assertions *assertions, bool negated, OpenConnective *group);

static bool read_connective(Assertions *assertions, bool conjunction, bool negated,
                            OpenConnective *group) {
    *group = open_group(assertions, conjunction != negated);
    for (bool first = true; scan_peek(assertions->scanner) != ')'; first = false) {
        OpenConnective child;
        TRY(read_formula(assertions, negated, &child));
        if (first && scan_peek(assertions->scanner) == ')')
            *group = child;
        else
            TRY(join(assertions, group, child));
    }
    return true;
}

// (=> a b) is (or (not a) b).
static bool read_implication(Assertions *assertions, bool negated, OpenConnective *group) {
    *group = open_group(assertions, negated);
    OpenConnective part;
    TRY(read_formula(assertions, !negated, &part) && join(assertions, group, part));
    TRY(read_formula(assertions, negated, &part) && join(assertions, group, part));
    return scan_peek(assertions->scanner) == ')' ||
           scan_fail(assertions->scanner, "')' after the two sides of '=>'");
}

static bool read_arguments(Assertions *assertions, Word head, bool negated, OpenConnective *group) {
    for (size_t i = 0; i < sizeof COMPARISONS / sizeof *COMPARISONS; i++)
        if (*head.at == *COMPARISONS[i].symbol && word_is(head, COMPARISONS[i].symbol))
            return read_comparison(assertions, COMPARISONS[i].signs, negated, group);
    if (word_is(head, "and") || word_is(head, "or"))
        return read_connective(assertions, *head.at == 'a', negated, group);
    if (word_is(head, "not"))
        return read_formula(assertions, !negated, group);
    if (word_is(head, "=>"))
        return read_implication(assertions, negated, group);
    return fail_operator(assertions->scanner->error, head, "a comparison, and, or, not or =>");
}

static bool read_formula(Assertions *assertions, bool negated, OpenConnective *group) {
    static const char WANTED[] = "a formula, such as (<= Y_0 1)";
    Scanner *scanner = assertions->scanner;
    Word word;
    if (scan_peek(scanner) == '(')
        return scan_open(scanner, WANTED, &word) &&
               read_arguments(assertions, word, negated, group) && scan_close(scanner);
    TRY(scan_word(scanner, WANTED, &word));
    *group = open_group(assertions, word_is(word, "true") != negated);
    return word_is(word, "true") || word_is(word, "false") ||
           fail_operator(scanner->error, word, WANTED);
}

Assertions assertions_begin(Declarations *scope) {
    scope->query->products.arena = scope->arena;
    return (Assertions){scope->scanner, scope, .all.kind = FORMULA_AND,
                        .terms = {
                            .arena = scope->scratch,
                        }};
}

bool assertions_read(Assertions *assertions) {
    OpenConnective group;
    return read_formula(assertions, false, &group) && join(assertions, &assertions->all, group);
}

bool assertions_finish(Assertions *assertions, Formula *property) {
    return close_group(assertions, &assertions->all, property);
}

void assertions_free(Assertions *assertions) {
    free(assertions->stack);
}
