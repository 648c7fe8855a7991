// The tuning constants of bounds and search, each with its reason. They steer the work, and none
// decides whether an answer is true.
#ifndef MILPC_SUPPORT_TUNING_H
#define MILPC_SUPPORT_TUNING_H

// -- The ladder of bounds

// What the default spends on a level, in multiplications: a count, so that every run agrees.
#define CROWN_BUDGET 4e11
#define ALPHA_BUDGET 1e11
#define BRANCHING_BUDGET 1.5e11

// Gradient steps on each bound. A written program repays a few more than a search does.
enum { LADDER_ALPHA_STEPS = 20 };
enum { SEARCH_ALPHA_STEPS = 15 };

// For each bound by branching. With fewer, the tree hardly leaves its root.
enum { FEWEST_PASSES = 1000 };
enum { MOST_PASSES = 50000 };

// A bound this close to the optimum, relative to the wire's range, is as good as exact.
#define NEURON_GAP 5e-3

// The objective's bound gets far more work and aims to be exact: a solver would otherwise spend
// most of its time on proving it.
#define OBJECTIVE_GAP 1e-8
enum { OBJECTIVE_WORK = 64 };

// The wires of a batch share one program, each solve starting from the last one's basis.
enum { WIRES_PER_PROGRAM = 16 };

// In a maximum with more candidates left, each is compared with the likeliest alone.
enum { LARGEST_ROUND_ROBIN = 6 };

// A constant is folded into its readers while its interval is this narrow, relative to its size or
// to 1. That is through many layers in double precision, and through one in float32.
#define FOLDED_WIDTH 1e-10

// A finer lattice than this is within the rounding of float32, so it would settle nothing.
#define FINEST_QUANTUM 0x1p-12

// Finding the exact ends of a layer this small costs next to nothing, and outputs read better so.
enum { SMALL_LAYER = 64 };

// Constraints that tie inputs together pass bounds on; this many links of a chain are followed.
enum { PROPAGATION_ROUNDS = 4 };

// -- What work costs, in multiplications of a pass

// All else that a pass does for a slot.
enum { SLOT_COST = 16 };
enum { PRODUCT_TERM_COST = 8 };

// Putting one tap into a cone.
enum { TAP_COST = 64 };

// Updating one entry of the simplex's tableau.
enum { TABLEAU_ENTRY_COST = 4 };

// Cones that are made to estimate a layer's cost. Its neurons differ little.
enum { COST_SAMPLES = 3 };

// Below this many wires times products, CROWN is done before a second thread has woken.
enum { SHARED_CROWN_WORK = 500000 };

// A thread's share of a layer's intervals at a time. Less would not repay the handing over.
enum { INTERVAL_TASK_PRODUCTS = 8192 };

// -- Gradient steps on slopes and multipliers

// Adam's decay rates, shorter than usual since a run has only ten or twenty steps.
#define ADAM_MEAN_MEMORY 0.6F
#define ADAM_SQUARE_MEMORY 0.95F

// β moves in units of the coefficients around it, and of itself so that it can grow quickly.
#define BETA_RATE 0.75F

// From CROWN's lines, a slope must be able to cross its range in two steps.
enum { ROOT_STEPS = 15 };
#define ROOT_FIRST_RATE 0.5F
#define ROOT_LAST_RATE 0.1F

// A child starts from its parent's values, so it has less far to go.
enum { CHILD_STEPS = 10 };
#define CHILD_FIRST_RATE 0.25F
#define CHILD_LAST_RATE 0.05F

// The share of a negative coefficient that a facet takes. The chord keeps some, and with it the
// sign.
#define FACET_SHARE 0.99

// Facets are first fitted after so many seconds of a tree, and again as its time grows by a factor.
#define FIRST_FACETS_AFTER 0.1
#define FACETS_GROWTH 2
enum { FACET_STEPS = 50 };
#define FACET_FIRST_RATE 0.2F
#define FACET_LAST_RATE 0.02F
// The weight of the latest gradient in a share's velocity.
#define FACET_AGILITY 0.3F

// -- Branching

// One disjunction may give any number of cases; a product of several, only this many.
enum { MOST_JOINT_CASES = 256 };

// Input splitting needs far fewer inputs than this to pay; it keeps a row of this many per neuron.
enum { MOST_SPLIT_INPUTS = 20 };

// Past this share of an input's range, unstable neurons meet in a point, and no box parts them.
#define NARROWEST_SIDE 1e-9

// Halving a box takes a split of every input, so the more inputs, the sooner a dive is cheaper.
enum { UNSTABLE_PER_INPUT = 8 };

// A neuron that the bound passes on its lower line is rarely worth a split.
#define LOWER_LINE_WEIGHT 0.01F

// After so many generations that each close less than this share of the gap, splits have stopped
// helping and the simplex takes over.
#define STALL_SHARE 1e-3
enum { MOST_STALLS = 6 };

// Past this, a search turns depth-first. Every thread may hold a tree of one neuron's bound.
enum { FRONTIER_BYTES = 512 << 20 };
enum { NEURON_FRONTIER_BYTES = 64 << 20 };

// Only decides which points are worth a replay, which has the last word.
#define NEARLY_FEASIBLE 1e-7

// Keeps the reported gap inside the one asked for, whatever rounds on the way.
#define GAP_SHARE 0.9

// -- Dives and the simplex. Every bound is proven from the duals, so no tolerance can make one
// false

// Up to this many entries a dive beats gradient steps from the root on.
enum { SMALL_TABLEAU = 8000 };

// Gradient steps split only ReLUs, so whole numbers and staircases go to the simplex sooner.
enum { SMALL_DISCRETE_TABLEAU = 1 << 18 };

// A value is whole this near to a whole number. A staircase's argument is at a riser within this
// share of its size, which is about what float32 moves it by.
#define WHOLE_TOLERANCE 1e-7
#define RISER_TOLERANCE 1e-6

// A vertex on a riser is pulled towards the centre by shares that double from 2 to this power.
enum { FIRST_PULL = -28 };

// Larger tableaus leave the processor's caches, and a sparse solver does better.
enum { LARGEST_TABLEAU = 1 << 21 };

// What a dive leaves is bounded and linearized afresh, and shared with the other threads.
enum { STEPS_PER_DIVE = 200 };

// Vertices whose average stands in for one that failed its replay.
enum { CENTERING_SOLVES = 16 };

// An output this close to relu(v), relative to the neuron's range, is exact: in a dive, and within
// Clp's own tolerance.
#define DIVE_EXACT_SHARE 1e-11
#define CLP_EXACT_SHARE 1e-7

// Ranks the neurons whose chords have no dual, below all others.
#define NEURON_TIE_BREAK 1e-6

// A gap this large between the tableau's objective and the proven one calls for a fresh start.
#define TABLEAU_DRIFT 1e-8

// In the tableau every variable spans about 1, so these are relative to its range.
#define SIMPLEX_TOLERANCE 1e-10
#define SMALLEST_PIVOT 1e-9

// Added to reduced costs in the ratio test, so that among ties the largest pivot wins.
#define PIVOT_TIE_BREAK 1e-13

// A solve that takes more is cycling.
enum { PIVOTS_PER_VARIABLE = 20 };

// Reading the clock costs as much as a small pivot.
enum { PIVOTS_PER_CLOCK = 64 };

// -- The attack

// Gradient steps before any bound, after CROWN, and between turns: longer as the case proves hard.
enum { GLANCE_STEPS = 5 };
enum { ROOT_ATTACK_STEPS = 25 };
enum { ATTACK_STEPS = 40 };

// Its time, as a share of the trees'. Small, since most cases that get this far are unsat.
#define ATTACK_SHARE 0.08

// Shares of each input's range: the first steps can cross the box, and the last settle.
#define ATTACK_FIRST_STEP 0.3
#define ATTACK_LAST_STEP 0.01

// Keeps signed steps from flipping to and fro across a kink.
#define ATTACK_MOMENTUM 0.6

// The slope that a start may give inactive neurons, which leads out of flat regions.
#define LARGEST_LEAK 0.4

// The noise along a point's gradient is a first-order estimate of what any bound gives up there.
#define SURE_NOISE 0.9

// For the level at which a ball and a box share a pass's coefficients.
enum { BALL_HALVINGS = 10 };

// Without a ball's rows, a subproblem that has nothing left to split gets so many more runs of
// steps.
enum { MOST_BALL_RETRIES = 40 };

// -- Two networks

// A neuron goes by its twin if that leaves less than this many times the gap of its own lines.
#define TWIN_ADVANTAGE 1.0

// Twins are told by their operands at so many points. One is taken if a multiple of it explains all
// but the first share of the other's variance, and at once if all but the second.
enum { TWIN_SAMPLES = 16 };
#define TWIN_RESIDUAL 0.5
#define SURE_TWIN_RESIDUAL 0.01

// Pairs of neurons that may be tried, beyond those in the same place of two layers.
#define TWIN_TRIALS 1e8

// A scale this near to its layer's median, or that to 1, differs by noise alone.
#define TWIN_SCALE_NOISE 0.05

// Slopes get this share of a query's time. Without a time limit they get so many seconds, as does
// the narrowing of a relation's bound.
#define SLOPES_SHARE 0.5
#define PAIR_PATIENCE 10.0

// A bound on a relation is sought between these, by limits that first grow by this factor.
#define LEAST_DIFFERENCE 1e-12
#define GREATEST_DIFFERENCE 1e100
#define FIRST_LIMIT_GROWTH 4
#define FIRST_HIGH_LIMIT 1e12

// Seconds for each limit in a round. Above a limit that stays open, the bisection ends at this gap.
#define FIRST_PROBE_SECONDS 0.05
#define PROBE_SECONDS_GROWTH 3
#define COARSE_GAP 0.1

// Moves that may show a fall: from the input's whole range down to float32's last digit.
enum { FALL_STEPS = 48 };
#define FALL_STEP_DECAY 0.7

// Where that shows none, slopes are sought that are ten times steeper each time.
#define FIRST_STEEPER_FALL 1e-8
enum { STEEPER_FALLS = 12 };

// A slope is measured over this share of the box, from so many points this near or a hundred times
// further, and gives up this share of the outputs for their rounding.
#define SLOPE_STEP 1e-6
#define SLOPE_NUDGE 1e-4
#define SLOPE_NOISE 1e-15
enum { SLOPE_TRIALS = 64 };

// Enough to reach neighbouring doubles of any size.
enum { JUMP_HALVINGS = 2200 };
// A jump is held against moves of this share of the box's size, and this share of the outputs.
#define JUMP_NEIGHBOURHOOD 0x1p-30
#define JUMP_NOISE 0x1p-40

// -- The portfolio

// Seconds. Turns lengthen, so that an easy case does not wait for a hard one.
#define FIRST_TURN 0.004
#define LONGEST_TURN 0.25
#define TURN_GROWTH 1.3

// Seconds that the trees get before neurons are bounded by branching, which throws their work away.
#define FIRST_PATIENCE 0.05

// For each such bound at first. A stage that gains less than this, in e-foldings of the gap, ends
// the round, and the next gets more.
enum { FIRST_PASSES = 2000 };
#define WORTHWHILE_GAIN 0.1
enum { PASSES_GROWTH = 5 };

// CBC proves nothing, so it gets only small networks, late, and for a share of the seconds so far.
enum { CBC_MOST_PRODUCTS = 30000 };
#define CBC_FIRST_AFTER 2.0
#define CBC_SHARE 0.25

// CBC gives false answers on badly scaled programs, and scaling by loose bounds is no cure.
#define CBC_LARGEST_VALUE 1e5

// How many of CBC's points may fail replay before the question counts as a boundary case.
enum { CBC_MOST_ROUNDS = 32 };

// -- Loosely coupled circuits

// A neuron reads at most so many values on average, and no more than one in so many inputs.
enum { MOST_FAN_IN = 8, INPUTS_PER_FAN_IN = 4 };

// The learner's turn, as a multiple of its tree's.
#define LEARNING_SHARE 2.0

// The gain, as a share of a range, for which a bound goes on the trail: by a row of several terms,
// and by what concerns one variable alone.
#define COARSE_GAIN 0.05
#define FINE_GAIN 1e-6

// As a share of the slack. Rounding gives each phase a tiny gap, which would put it in every
// reason.
#define NEGLIGIBLE_GAP 1e-2

// Propagation does better with a flat lower line, unless the range lies this many times more above
// 0.
#define MOSTLY_ACTIVE 3

// As in MiniSat (Eén and Sörensson). A neuron starts with a share of what its chord costs.
#define FIRST_ACTIVITY 1e-3
#define ACTIVITY_GROWTH 1.05
#define LARGEST_ACTIVITY 1e100
enum { RESTART_CONFLICTS = 100, FIRST_KEPT_CLAUSES = 4000, KEPT_CLAUSES_GROWTH = 10 };

// Multiplications for the tree of a domain that propagation leaves open, and for that of a part.
enum { LEAF_WORK = 100000000, PART_WORK = 100000000 };

// Past these, at most half of the clauses may come from such trees.
enum { MOST_FIRST_LEAVES = 16 };

// Finding a term's part looks at all of them.
enum { MOST_PARTS = 20000 };

// A part's first points beside its corners; subgradient steps in a round; and rounds.
enum { PART_SAMPLES = 32, PRICE_STEPS = 200, PRICING_ROUNDS = 8 };

// Steps start at these shares of a part's spread, and end at a twentieth of that.
#define FIRST_PRICE_STEP 0.25
#define LATER_PRICE_STEP 0.05
#define PRICE_STEP_DECAY 0.985

// Of the margin that the points promise, the parts' trees may give up this much.
#define PART_GAP_SHARE 0.25

// -- Large networks

// Multiplications in one evaluation. Below this, the circuit is built in a few milliseconds.
#define LARGE_NETWORK 1e7

// A circuit is condensed if a pass over it takes long enough to matter, if it would then cost that
// many times less, and if the new weights fit in 200 MB.
#define CONDENSED_LEAST_PRODUCTS 2e6
#define CONDENSED_GAIN 2
enum { CONDENSED_MOST_WEIGHTS = 25000000 };

// From this many unstable neurons times products, α-CROWN on them all takes as long as hundreds of
// subproblems do. So the trees go first, for a multiple of the time that CROWN took.
#define DEFERRED_ALPHA_COST 1e11
#define DEFERRED_ALPHA_PATIENCE 10

// From this many steps, a network counts as binarized.
enum { MANY_STEPS = 500 };

// Its attack is all that can find a point, so it gets many restarts, within a count of
// multiplications. Each is long, since single steps are noisy.
enum { SIGN_ATTACK_RESTARTS = 32 };
#define SIGN_ATTACK_WORK 3e11
enum { SIGN_ATTACK_STEPS = 150 };
#define SIGN_ATTACK_MOMENTUM 0.9
#define SIGN_ATTACK_FIRST_STEP 0.5
#define SIGN_ATTACK_LAST_STEP 0.05

// Of a layer's typical operand. A wider ramp counts neurons that cannot flip.
#define RAMP_WIDTH 0.2

// Among many classes, the attack on the graph aims at the nearest few, and briefly.
enum { GRAPH_ATTACK_TARGETS = 3 };
enum { GRAPH_ATTACK_STEPS = 6 };

// Each step is this share of the one before. The first goes from the centre to a corner.
#define GRAPH_ATTACK_DECAY 0.6

// A target is given up if its margin is this many times what the gradient promises over the box.
enum { HOPELESS_MARGIN = 3 };

// Below this, CROWN on each unstable neuron is as quick as a zonotope, and tighter.
#define VERY_LARGE_NETWORK 1e8

// A zonotope's cost is its generators times the network's multiplications, and its memory theirs
// times a layer's elements.
#define ZONOTOPE_WORK 3e12
enum { MOST_ZONOTOPE_INPUTS = 256 };
enum { MOST_GENERATORS = 4096 };
enum { ZONOTOPE_BYTES = 1200 << 20 };

// -- Tree ensembles

// Subproblems for each bound on trees. The first alone gives the bound of their LP, or nearly.
enum { USUAL_TREE_BUDGET = 8, GREATEST_TREE_BUDGET = 1 << 16 };

// Nodes of trees times bounds on them, above which the default is intervals.
#define USUAL_TREE_WORK 5e5

// Every case gets this many subproblems first, so that a hard one hides no easy answer in another.
enum { SURVEY_BUDGET = 32 };

// A round is this many sweeps and a bound. Rounds go on while each leaves at most this share of the
// room above the floors, and the field is restricted when this share of it has died. Halving or
// doubling any of them changes the time by less than a fifth.
enum { DIFFUSION_SWEEPS = 4 };
#define DIFFUSION_PROGRESS 0.7
#define RESTRICTION_SHARE 0.1
// Of the logarithm of a multiplier.
#define FIRST_MULTIPLIER_STEP 0.5
#define LEAST_MULTIPLIER_STEP 0.02
// No row's share of the multipliers falls below this, so that it can come back.
#define LEAST_MULTIPLIER_SHARE 1e-4
// Keeps a cut in the running that no message or bound speaks for.
#define LEAST_CUT_SCORE 1e-9

// A constraint's first multiplier, as a share of the objective's.
#define CONSTRAINT_WEIGHT 0.1
// A floor that rises past a failed point does so by this share of the row's error at least.
#define LEAST_RISE 0.125

// Keeps the reported gap inside the one asked for, whatever rounds on the way.
#define ENSEMBLE_GAP_SHARE 0.9

// -- Smooth units

// Affine forms cost a pass for each input, in time and memory. With more, only units are split.
enum { MOST_FORM_INPUTS = 64 };
enum { FORM_BYTES = 1 << 29 };

// Tuning steps: for a goal without forms at first, for a batch with split units, and for boxes.
enum { SMOOTH_ROOT_STEPS = 20, SPLIT_STEPS = 6, BOX_STEPS = 3 };

// A proof needs all parts, in any order, and a small heap stays in the cache.
enum { SMOOTH_FRONTIER_BYTES = 8 << 20 };

// Each wire of a goal that is weighed costs a pass, and a line search of so many halvings.
enum { MOST_WEIGHED_WIRES = 6, MULTIPLIER_HALVINGS = 20 };

// A multiplier's stride starts as a share of its size, and adapts as in Rprop.
#define FIRST_STRIDE_SHARE 0.25
#define STRIDE_GROWTH 1.5
#define STRIDE_SHRINKAGE 0.4
#define LARGEST_MULTIPLIER 1e100

// A split unit helps nothing before it, and needs tuning, so it counts for less than an input.
#define UNIT_SPLIT_WORTH 0.8
// If it closes less than this share of the gap, an input is split next.
#define UNIT_SPLIT_PROGRESS 0.1
// No split of an input closes a staircase's gap, so it goes first at this share of the best score,
// or once its argument has this share of its first range.
#define STAIRCASE_SHARE 0.5
#define NARROW_STAIRCASE 0x1p-10
// Below these shares of the shortfall, or of the loss, scores say too little, and widths decide.
#define EXPLAINED_SHARE 0.1
#define STALLED_SHARE 1e-3
// Relative to its ends. A narrower range is a point, as far as rounding goes.
#define NARROWEST_SMOOTH_SIDE 1e-14
// Once rounding is this share of what keeps a part open, it is counted over that part alone.
#define NOISY_SHARE 0.05

// A descent's step, as a share of the region, grows after a gain and shrinks after a loss.
#define DESCENT_GROWTH 1.6
#define DESCENT_SHRINKAGE 0.3
#define POLISH_FIRST_SHARE 0.02
#define SHORTEST_DESCENT 1e-7
enum { POLISH_STEPS = 60, MOST_REPAIRS = 12, OFFERING_STEPS = 4 };
// Under constraints few corners are feasible, so one batch in so many descends all the same.
enum { DESCENT_PERIOD = 256 };
// Well inside the replay's tolerance.
#define MET_CONSTRAINT 1e-13

// A search for an argument's sign asks for this share of the least value seen, so many times. It
// has half of the time that is left, or these seconds if there is no limit.
#define DOMAIN_LIMIT_SHARE 0x1p-6
enum { DOMAIN_TRIES = 12 };
#define DOMAIN_SECONDS 20.0

// -- The sieve

// From so many cases on, with so few inputs varying in each, one circuit for all is worth making.
enum { SIEVE_CASES = 64, SIEVE_GENERATORS = 8 };
// A case is bounded by its first wires alone, and left to the search after so many boxes.
enum { SIEVE_WIRES = 4, SIEVE_BOXES = 256 };
// The sieve ends once it has abandoned so many cases, and one more for each as many refuted.
enum { SIEVE_PATIENCE = 8 };

// -- Enumerated inputs

// Each assignment's time limit, round by round, so that a hard one hides no counterexample in
// another.
#define FIRST_ASSIGNMENT_SECONDS 0.25
enum { ASSIGNMENT_SECONDS_GROWTH = 8 };

// -- Proofs

// A claimed range is rounded out to this share of its width, and then fits about four bytes an end.
#define COARSE_SHARE 0x1p-14

// A clip over smooth units costs a lemma with all their lines, so it must leave no more of a side.
#define PROVEN_CLIP_SHARE 0.9

// An optimum or a radius is found first and proven afterwards, which takes about as long again.
#define FINDING_SHARE 0.4

// A proof has a little more rounding error than the search, so a bound may have to weaken: first
// by this share, and then by ten times more each time.
#define FIRST_BOUND_RETREAT 1e-7
enum { BOUND_RETREATS = 7 };
// Below this, a radius without a proof is lost in rounding, and its bound becomes 0.
#define LEAST_PROVEN_RADIUS 1e-7

// -- Counterfactuals

// The cheapest change is sought in balls that double up to the cost of the first point, with room.
enum { CHEAPEST_HALVINGS = 2 };
#define CHEAPEST_ROOM 1e-3

// -- The radius

// Relative to the largest coordinate of the centre, or to 1 at the origin.
#define FIRST_RADIUS 1e-3
#define LAST_RADIUS 1e9

// The first bisection ends within this share of the radius; later ones go to the gap.
#define FIRST_RESOLUTION 0.02

// Each ball's time limit at first, so that one hard ball does not hold up both bounds.
#define RADIUS_FIRST_SECONDS 0.25

// A counterexample that has no flip this near, as a share of its distance, is a tie.
#define TIE_SHARE 1e-5

// Exponents of the shares by which a point is pushed until it flips: from float32's last digit on.
enum { FIRST_PUSH = -23 };
enum { LAST_PUSH = -4 };

// A lead that is clear of rounding, as a share of the largest output at the centre.
#define CLEAR_LEAD 1e-6

#endif
