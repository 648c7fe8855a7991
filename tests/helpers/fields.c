#include "helpers/fields.h"

#include "helpers/suite.h"
#include "support/random.h"

#include <math.h>

enum { MOST_VARIABLES = 16, MOST_ENTRIES = 16, MOST_FACTORS = MOST_VARIABLES * MOST_VARIABLES };

static double draw(Random *random, const FieldRecipe *recipe, double low, double high) {
    if (random_between(random, 0, 1) < recipe->zeros)
        return recipe->penalty != 0 ? recipe->penalty : INFINITY;
    return random_between(random, low, high);
}

Field random_field(uint64_t seed, FieldRecipe recipe) {
    Random random = {seed};
    uint32_t counts[MOST_VARIABLES];
    Factor factors[MOST_FACTORS];
    double tables[MOST_FACTORS][MOST_ENTRIES];
    uint32_t scopes[MOST_FACTORS][2];
    size_t count = 0;
    for (uint32_t b = 0; b < recipe.variables; b++) {
        counts[b] = recipe.fewest_labels +
                    random_below(&random, recipe.most_labels - recipe.fewest_labels + 1);
        for (uint32_t j = 0; j < counts[b]; j++)
            tables[count][j] = draw(&random, &recipe, -1, 1);
        scopes[count][0] = b;
        factors[count] = (Factor){1, counts[b], scopes[count], tables[count]};
        count++;
        uint32_t parent = b ? random_below(&random, b) : 0;
        for (uint32_t a = 0; a < b; a++) {
            if ((recipe.topology == TOPOLOGY_TREE && a != parent) ||
                (recipe.topology == TOPOLOGY_BIPARTITE && a % 2 == b % 2) ||
                random_between(&random, 0, 1) >= recipe.density)
                continue;
            for (uint32_t k = 0; k < counts[a] * counts[b]; k++)
                tables[count][k] = draw(&random, &recipe, recipe.low, recipe.high) +
                                   (k / counts[b] == k % counts[b] ? recipe.repulsion : 0);
            scopes[count][0] = a;
            scopes[count][1] = b;
            factors[count] = (Factor){2, counts[a] * counts[b], scopes[count], tables[count]};
            count++;
        }
    }
    Field field;
    Error error;
    ASSERT_OK(field_build(counts, recipe.variables, factors, count, &field, &error), error);
    return field;
}

double least_energy(const Field *field) {
    uint32_t labels[MOST_VARIABLES] = {0};
    for (uint32_t a = 0; a < field->variable_count; a++)
        if (!field_labels(field, a))
            return INFINITY;
    for (double least = INFINITY;;) {
        least = fmin(least, field_energy(field, labels));
        uint32_t a = 0;
        while (a < field->variable_count && ++labels[a] == field_labels(field, a))
            labels[a++] = 0;
        if (a == field->variable_count)
            return least;
    }
}
