#include "search/branch/attack.h"

#include "support/random.h"
#include "support/rounding.h"
#include "support/tuning.h"

typedef struct {
    Cone *cone;
    const Range *box;
    const Goal *const *goals;
    size_t goal_count;
    Slot *slots[LANES];      // per goal
    Lanes *point, *velocity; // per input of the cone
    FloatLanes *slopes;      // per unstable neuron, at the point
    // The slope that each lane gives an inactive neuron, fading as it goes. Half the lanes start
    // with one, which leads out of regions where a whole layer is dead.
    FloatLanes leak;
    Random random;
} Attack;

VECTORIZED static void rectify_and_note(const Cone *cone, size_t first, size_t end, void *context) {
    FloatLanes *slopes = ((Attack *)context)->slopes;
    FloatLanes leak = ((Attack *)context)->leak;
    for (size_t n = end; n-- > first;) {
        const double *pre = cone->slots[cone->neurons[n].pre].at;
        double *out = cone->slots[cone->neurons[n].out].at;
        FOR_LANES(l) {
            slopes[n].at[l] = pre[l] > 0 ? 1.0F : leak.at[l];
            out[l] = greater(pre[l], 0);
        }
    }
}

VECTORIZED static void differentiate(const Cone *cone, size_t first, size_t end, void *context) {
    const FloatLanes *slopes = context;
    for (size_t n = first; n < end; n++) {
        double *pre = cone->slots[cone->neurons[n].pre].at;
        const double *out = cone->slots[cone->neurons[n].out].at;
        FOR_LANES(l) {
            pre[l] += slopes[n].at[l] * out[l];
        }
    }
}

// A lane descends on its worst constraint if one fails, and else on its worst margin.
static Slot worst_slot(const Attack *attack, int lane) {
    const Goal *goal = attack->goals[(size_t)lane % attack->goal_count];
    const Slot *slots = attack->slots[(size_t)lane % attack->goal_count];
    size_t worst = 0;
    for (size_t k = 1; k < goal->count; k++) {
        double value = attack->cone->slots[slots[k]].at[lane];
        bool first_failure = k >= goal->margin_count && worst < goal->margin_count;
        if (value > (first_failure ? 0 : attack->cone->slots[slots[worst]].at[lane]))
            worst = k;
    }
    return slots[worst];
}

VECTORIZED static void move(const Attack *attack, double step) {
    const Cone *cone = attack->cone;

    for (size_t i = 0; i < cone->input_count; i++) {
        Range side = attack->box[cone->inputs[i].weight];
        double length = step * (side.upper - side.lower);
        double *slot = cone->slots[cone->inputs[i].element].at;
        double *point = attack->point[i].at;
        double *velocity = attack->velocity[i].at;
        FOR_LANES(l) {
            velocity[l] = ATTACK_MOMENTUM * velocity[l] + slot[l];
            double moved = point[l] + (velocity[l] < 0 ? length : velocity[l] > 0 ? -length : 0);
            slot[l] = point[l] = lesser(greater(moved, side.lower), side.upper);
        }
    }
}

// Frank and Wolfe's step, towards the point of the ball that is furthest downhill.
static void move_in_ball(const Attack *attack, double step) {
    const Cone *cone = attack->cone;
    cone_take_corner(cone, attack->box);
    for (size_t i = 0; i < cone->input_count; i++) {
        double *slot = cone->slots[cone->inputs[i].element].at;
        double *point = attack->point[i].at;
        FOR_LANES(l) {
            slot[l] = point[l] += step * (slot[l] - point[l]);
        }
    }
}

static void scatter_in_ball(Attack *attack) {
    const Cone *cone = attack->cone;
    for (size_t i = 0; i < cone->input_count; i++)
        for (int l = 0; l < LANES; l++) {
            attack->point[i].at[l] = cone->circuit->ball->center[cone->inputs[i].weight];
            cone->slots[cone->inputs[i].element].at[l] = random_between(&attack->random, -1, 1);
        }
    move_in_ball(attack, ATTACK_FIRST_STEP);
}

// Some starts lie on faces and corners, where extremes often are.
static void scatter(Attack *attack) {
    const Cone *cone = attack->cone;
    for (size_t i = 0; i < cone->input_count; i++) {
        Range side = attack->box[cone->inputs[i].weight];
        for (int l = 0; l < LANES; l++) {
            double share = lesser(greater(random_between(&attack->random, -0.25, 1.25), 0), 1);
            attack->point[i].at[l] = side.lower + share * (side.upper - side.lower);
        }
        cone->slots[cone->inputs[i].element] = attack->point[i];
    }
}

// The point itself moves on between their values, so that small steps add up.
static void round_discrete_inputs(const Cone *cone) {
    for (const Tap *input = cone->inputs; input < cone->inputs + cone->input_count; input++)
        for (int l = 0; input_set(cone->circuit, input->weight) && l < LANES; l++)
            cone->slots[input->element].at[l] =
                input_nearest(cone->circuit, input->weight, cone->slots[input->element].at[l]);
}

static void report_obstacles(const Attack *attack, const Lanes *values, const Lanes *noise) {
    Incumbent *incumbent = attack->goals[0]->incumbent;
    for (int l = 0; l < LANES; l++) {
        const Goal *goal = attack->goals[(size_t)l % attack->goal_count];
        if (goal->margin_count == goal->count && fabs(values->at[l]) < SURE_NOISE * noise->at[l])
            incumbent->obstruct(incumbent, (Obstacle){values->at[l], noise->at[l]});
    }
}

static void descend(Attack *attack, Brancher *brancher, int steps) {
    Cone *cone = attack->cone;
    const Incumbent *incumbent = attack->goals[0]->incumbent;
    double decay = pow(ATTACK_LAST_STEP / ATTACK_FIRST_STEP, 1.0 / steps);
    bool in_ball = cone->circuit->lacks_ball_rows;
    (in_ball ? scatter_in_ball : scatter)(attack);
    for (int l = 0; l < LANES; l++)
        attack->leak.at[l] =
            (float)greater(random_between(&attack->random, -LARGEST_LEAK, LARGEST_LEAK), 0);
    for (int step = 0;; step++) {
        round_discrete_inputs(cone);
        cone_forward(cone, rectify_and_note, attack, STAIRS_BY_VALUE);
        for (size_t g = 0; g < attack->goal_count; g++)
            goal_try_lanes(attack->goals[g], cone, attack->slots[g], attack->box,
                           brancher->scratch);
        if (step == steps || incumbent->cutoff == -INFINITY || job_expired(brancher->job))
            return;
        Slot targets[LANES];
        Lanes values;
        for (int l = 0; l < LANES; l++) {
            targets[l] = worst_slot(attack, l);
            values.at[l] = cone->slots[targets[l]].at[l];
        }
        cone_clear(cone);
        for (int l = 0; l < LANES; l++)
            cone->slots[targets[l]].at[l] = 1;
        // Where inputs are split, a domain's noise is far below the whole region's.
        bool weigh = step + 1 == steps && brancher->weighs_rounding &&
                     !circuit_is_discrete(cone->circuit) &&
                     cone->circuit->input_count > MOST_SPLIT_INPUTS;
        Lanes noise = {{0}};
        cone_backward(cone, differentiate, attack->slopes, STAIRS_BY_VALUE,
                      weigh ? &(Lanes){{0}} : NULL, &noise);
        if (weigh)
            report_obstacles(attack, &values, &noise);
        if (in_ball)
            move_in_ball(attack, 2.0 / (step + 2));
        else
            move(attack, ATTACK_FIRST_STEP * pow(decay, step));
        for (int l = 0; l < LANES; l++)
            attack->leak.at[l] *= (float)decay;
    }
}

bool attack_goals(Brancher *brancher, const Goal *const *goals, size_t count, int steps,
                  uint64_t seed) {
    Cone *cone = brancher->cone;
    Attack attack = {cone, brancher->root_box, goals, count, .random = {seed}};
    Arena arena = {0};
    cone_begin(cone, brancher->root->ranges);
    for (size_t g = 0; g < count; g++) {
        attack.slots[g] = NEW(&arena, Slot, goals[g]->count);
        for (size_t k = 0; attack.slots[g] && k < goals[g]->count; k++)
            attack.slots[g][k] = cone_need(cone, goals[g]->wires[k]);
    }
    cone_finish(cone);
    attack.point = NEW(&arena, Lanes, cone->input_count);
    attack.velocity = NEW(&arena, Lanes, cone->input_count);
    attack.slopes = NEW(&arena, FloatLanes, cone->neuron_count);
    bool ok = arena_ok(&arena, brancher->error);
    if (ok)
        descend(&attack, brancher, steps);
    arena_free(&arena);
    return ok;
}
