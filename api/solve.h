// The questions that search, for the two files that answer them.
#ifndef MILPC_API_SOLVE_H
#define MILPC_API_SOLVE_H

#include "api/call.h"
#include "api/problem.h"

typedef struct {
    enum {
        QUESTION_VERIFY,
        QUESTION_OPTIMIZE,
        QUESTION_RADIUS,
        QUESTION_CHEAPEST,
        QUESTION_RELATE
    } kind;
    const milpc_problem *opened;
    const milpc_objective *objective;
    milpc_norm norm;
    const milpc_costs *costs;
    bool no_branching; // of `question_answer` to a verification, as in SearchSettings
    const PairRelation *relation;
    double limit;
} Question;

// Each makes the call's result a milpc_answer.
bool question_answer(ApiCall *call, const Question *question);
bool question_prove(ApiCall *call, const Question *question);
// Answers within so many seconds, beside the call's own result. Free the answer, which may be NULL.
bool question_ask(ApiCall *call, Question question, double seconds, milpc_answer **answer);
// `found` has its values by the elements of `graph`.
bool question_publish(ApiCall *call, const Question *question, const Graph *graph,
                      const Answer *found);

#endif
