#include "ir/property.h"

#include "support/rounding.h"

double expression_value(const Graph *graph, const Expression *expression, const double *values) {
    double sum = 0;
    for (const Term *term = expression->terms; term < expression->terms + expression->count; term++)
        sum += term->coefficient * values[term_element(graph, term)];
    return sum + expression->constant;
}

void expression_range(const Graph *graph, const Expression *expression, const double *lower,
                      const double *upper, double *least, double *greatest) {
    double low = expression->constant;
    double high = expression->constant;
    double magnitude = fabs(expression->constant);
    for (size_t k = 0; k < expression->count; k++) {
        const Term *term = &expression->terms[k];
        double a = term->coefficient * lower[term_element(graph, term)];
        double b = term->coefficient * upper[term_element(graph, term)];
        low += lesser(a, b);
        high += greater(a, b);
        magnitude += fabs(a) + fabs(b);
    }
    double slack = expression->constant_error + expression->relative_error * magnitude;
    if (expression->count || slack > 0)
        slack += sum_error(expression->count + 1) * (magnitude + slack) + UNDERFLOW_SLACK;
    *least = low - slack;
    *greatest = high + slack;
}
