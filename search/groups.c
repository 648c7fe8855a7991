#include "search/groups.h"

#include "support/random.h"
#include "support/rounding.h"

#include <stdlib.h>
#include <string.h>

// Equal for equal boxes, and 0 for an empty one.
static uint64_t box_key(const Box *box) {
    uint64_t key = 0;
    for (size_t i = 0; i < box->size; i++) {
        uint64_t bits[2];
        memcpy(&bits[0], &box->lower[i], sizeof *bits);
        memcpy(&bits[1], &box->upper[i], sizeof *bits);
        key = random_bits(&(Random){random_bits(&(Random){key ^ bits[0]}) ^ bits[1]});
    }
    return box->empty ? 0 : key | 1U;
}

static int compare_by_key(const void *first, const void *second, void *context) {
    const uint64_t *keys = context;
    size_t a = *(const size_t *)first;
    size_t b = *(const size_t *)second;
    if (keys[a] != keys[b])
        return keys[a] < keys[b] ? -1 : 1;
    return (a > b) - (a < b);
}

static int compare_first_members(const void *first, const void *second) {
    size_t a = ((const Group *)first)->members[0];
    size_t b = ((const Group *)second)->members[0];
    return (a > b) - (a < b);
}

bool groups_find(Cases *cases, const Box *region, Box *scratch, Group **groups, size_t *count,
                 Error *error) {
    uint64_t *keys = NEW(&cases->arena, uint64_t, cases->count);
    size_t *order = NEW(&cases->arena, size_t, cases->count);
    Group *found = *groups = NEW(&cases->arena, Group, cases->count);
    TRY(arena_ok(&cases->arena, error));
    size_t members = 0;
    for (size_t c = 0; c < cases->count; c++) {
        TRY(cases_box(cases, c, region, scratch, error));
        keys[c] = box_key(scratch);
        order[members] = c;
        members += keys[c] != 0;
    }
    qsort_r(order, members, sizeof *order, compare_by_key, keys);
    *count = 0;
    for (size_t k = 0; k < members; k++) {
        if (k == 0 || keys[order[k]] != keys[order[k - 1]])
            found[(*count)++] = (Group){order + k, 0, .bound = -INFINITY};
        found[*count - 1].count++;
    }
    qsort(found, *count, sizeof *found, compare_first_members);
    return true;
}

// The hull of the members' boxes, so that two boxes that happen to share a key do no harm.
bool group_box(const Cases *cases, const Group *group, const Box *region, Box *box, Box *scratch,
               Error *error) {
    TRY(cases_box(cases, group->members[0], region, box, error));
    for (size_t k = 1; k < group->count; k++) {
        TRY(cases_box(cases, group->members[k], region, scratch, error));
        for (size_t i = 0; i < box->size; i++) {
            box->lower[i] = lesser(scratch->lower[i], box->lower[i]);
            box->upper[i] = greater(scratch->upper[i], box->upper[i]);
        }
    }
    return true;
}
