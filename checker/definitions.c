#include "checker/definitions.h"

#include "checker/statement/spelling.h"

static bool read_definition(ProofCursor *cursor, const Statement *statement, SumList *sums,
                            TwinDifference *difference) {
    ProofEntry terms[2] = {0};
    size_t count = 0;
    for (ProofEntry entry = {0}; read_entry(cursor, statement->name_count, &entry); count++) {
        Element value = statement->named[entry.name];
        TRY(entry.kind == ENTRY_MULTIPLIER ||
            (entry.kind == ENTRY_SLOPE && statement_unit(statement, entry.name, &value)));
        sums_term(sums, value, entry.number);
        terms[count > 0] = entry;
    }
    sums_end(sums, (Inexact){0});
    bool is_difference = count == 2 && terms[0].kind == ENTRY_MULTIPLIER &&
                         terms[1].kind == ENTRY_MULTIPLIER && terms[0].number == 1;
    *difference =
        (TwinDifference){terms[0].name, terms[1].name, is_difference ? -terms[1].number : 0};
    return !cursor->damaged;
}

bool definitions_read(ProofCursor *cursor, Statement *statement, Error *error) {
    static const Node DEFINED = {.name = "defined", .origin = "proof"};
    Graph *graph = &statement->problem.graph;
    SumList sums = {.graph = graph};
    size_t count = 0;
    for (size_t capacity = 0; cursor->at < cursor->end; count++) {
        TRY(GROW(&graph->arena, statement->differences, capacity, count + 1) || FAIL_MEMORY(error));
        if (!read_definition(cursor, statement, &sums, &statement->differences[count]) ||
            statement->name_count + count >= INT32_MAX)
            return FAIL(error, "definition %zu is damaged, or speaks of another problem's values",
                        count);
    }
    if (count == 0)
        return true;
    Element first = (Element)graph->element_count;
    uint32_t place = (uint32_t)graph->node_count;
    TRY(sums_add(&sums, &DEFINED, (Rounding){0}, error) &&
        (GROW(&graph->arena, statement->named, (size_t){statement->name_count},
              statement->name_count + count) ||
         FAIL_MEMORY(error)));
    graph->nodes[place].place = place;
    statement->first_names[place] = (Name)statement->name_count;
    for (Element k = 0; k < count; k++)
        statement->named[statement->name_count++] = first + k;
    statement->defined_count = count;
    return true;
}
