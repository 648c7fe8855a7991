// Shares the attack among threads and open goals.
#include "search/branch/attack.h"
#include "search/branch/smooth/smooth.h"
#include "search/portfolio/state.h"

typedef struct {
    Search *search;
    size_t rounds;
    int steps;
    double until;
    atomic_size_t next;
    const Error *_Atomic failure;
} Attacks;

// A round gives the lanes to the next open goals; every other one, to the two most promising.
static void run_attacks(void *shared, int thread) {
    Attacks *attacks = shared;
    const Search *search = attacks->search;
    Brancher *brancher = &search->branchers[thread];
    for (size_t round; (round = attacks->next++) < attacks->rounds;) {
        if (clock_now() > attacks->until || job_expired(search->job) ||
            search->portfolio->record->incumbent.cutoff == -INFINITY)
            return;
        uint64_t seed = search->attacks + round;
        const Goal *goals[LANES];
        size_t count = search->open_count < LANES ? search->open_count : LANES;
        count = seed % 2 && count > 2 ? 2 : count;
        for (size_t g = 0; g < count; g++)
            goals[g] =
                &search->trees[(seed % 2 ? g : seed / 2 * count + g) % search->open_count].goal;
        if (!(brancher->circuit->smooth_count ? smooth_attack : attack_goals)(
                brancher, goals, count, attacks->steps, seed))
            attacks->failure = brancher->error;
    }
}

bool search_attack(Search *search, size_t rounds, int steps, double until) {
    if (!search->portfolio->attack)
        return true;
    Attacks shared = {.search = search, .rounds = rounds, .steps = steps, .until = until};
    if (rounds > 1)
        job_share(search->job, run_attacks, &shared);
    else
        run_attacks(&shared, 0);
    search->attacks += shared.next;
    const Record *record = search->portfolio->record;
    if (record->found && record->problem->sense == SENSE_NONE)
        search_note(search, BY_ATTACK);
    if (shared.failure)
        *search->error = *shared.failure;
    return !shared.failure;
}
