#include "frontend/objective.h"

#include "frontend/sums.h"
#include "frontend/text.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_OBJECTIVE_NESTING = 100 };

typedef struct {
    const char *at;
    const Graph *graph;
    TermStack terms;
    int depth;
    Error *error;
} ObjectiveParser;

static char peek(ObjectiveParser *parser) {
    parser->at = text_skip_spaces(parser->at);
    return *parser->at;
}

static bool fail_expected(ObjectiveParser *parser, const char *what) {
    if (!peek(parser))
        return FAIL(parser->error, "expected %s at its end", what);
    return FAIL(parser->error, "expected %s at '%s'", what,
                text_excerpt(parser->at, strlen(parser->at)).text);
}

static bool read_variable(ObjectiveParser *parser, Sum *sum) {
    const char *name = parser->at;
    if ((*name != 'X' && *name != 'Y') || name[1] != '_' || !text_is_digit(name[2]))
        return fail_expected(parser, "a number or a variable such as X_0 or Y_3");
    Role role = *name == 'X' ? ROLE_INPUT : ROLE_OUTPUT;
    char *end = NULL;
    size_t index = strtoul(name + 2, &end, 10);
    size_t count = parser->graph->variable_count[role];
    if (index >= count)
        return FAIL(parser->error, "there is no %s: the model has %zu %s%s, numbered from 0",
                    text_excerpt(name, (size_t)(end - name)).text, count, role_name(role),
                    count == 1 ? "" : "s");
    parser->at = end;
    return sum_variable(&parser->terms, role, index, sum, parser->error);
}

static bool read_sum(ObjectiveParser *parser, Sum *sum);

static bool read_operand(ObjectiveParser *parser, Sum *sum) {
    if (peek(parser) != '(') {
        *sum = sum_constant(&parser->terms, 0);
        const char *end = text_number(parser->at, &sum->constant.value);
        parser->at = end ? end : parser->at;
        return end || read_variable(parser, sum);
    }
    if (++parser->depth > MAX_OBJECTIVE_NESTING)
        return FAIL(parser->error, "parentheses nest deeper than the limit of %d",
                    MAX_OBJECTIVE_NESTING);
    parser->at++;
    TRY(read_sum(parser, sum));
    if (peek(parser) != ')')
        return fail_expected(parser, "')'");
    parser->at++;
    parser->depth--;
    return true;
}

static bool read_factor(ObjectiveParser *parser, Sum *sum) {
    bool negative = false;
    while (peek(parser) == '+' || *parser->at == '-')
        negative ^= *parser->at++ == '-';
    TRY(read_operand(parser, sum));
    if (negative)
        sum_negate(&parser->terms, sum);
    return true;
}

// A variable or a parenthesis right after a constant multiplies it, as in "2 Y_0".
static bool read_product(ObjectiveParser *parser, Sum *sum) {
    TRY(read_factor(parser, sum));
    while (peek(parser) && strchr(sum->count ? "*/" : "*/XY(", *parser->at)) {
        char symbol = *parser->at == '/' ? '/' : '*';
        parser->at += *parser->at == symbol;
        Sum factor;
        TRY(read_factor(parser, &factor));
        TRY(sum_combine(&parser->terms, sum, symbol, factor, parser->error));
    }
    return true;
}

static bool read_sum(ObjectiveParser *parser, Sum *sum) {
    TRY(read_product(parser, sum));
    while (peek(parser) == '+' || *parser->at == '-') {
        char symbol = *parser->at++;
        Sum product;
        TRY(read_product(parser, &product));
        TRY(sum_combine(&parser->terms, sum, symbol, product, parser->error));
    }
    return true;
}

bool objective_parse(const char *text, Graph *graph, Expression *expression, Error *error) {
    Arena scratch = {0};
    StatedProducts products = {&scratch, .first_hidden = graph->variable_count[ROLE_HIDDEN]};
    ObjectiveParser parser = {text, graph, {.arena = &scratch, .products = &products}, 0, error};
    Sum sum;
    bool ok = read_sum(&parser, &sum) &&
              (!peek(&parser) || fail_expected(&parser, "+, -, * or /")) &&
              sum_difference(&parser.terms, sum, (Sum){0}, &graph->arena, expression, error) &&
              products_attach(&products, graph, error);
    if (!ok)
        error_prefix(error, "objective '%s': ", text_excerpt(text, strlen(text)).text);
    arena_free(&scratch);
    return ok;
}
