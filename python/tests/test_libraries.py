"""Each adapter with its real library and a real solve, against a grid."""

import subprocess
import sys
from itertools import pairwise, product

import modelling
import numpy as np
import pytest
from conftest import dense

import milpc

NETWORK, FORWARD = dense(3, 8, 8, 1, seed=4)
GRID = np.linspace(-1, 1, 4001)


def rows_with_a_shared_budget(solver):
    counts = [solver.variable(-2, 2, whole=True) for _ in range(3)]
    level, known = solver.variable(-1, 1), [0.3, -0.8, 0.1]
    solver.require(counts[0] + counts[1] + counts[2] == 1)
    x = [[count, 0.5 * level + 0.25, value] for count, value in zip(counts, known, strict=True)]
    embedding = milpc.embed(solver.model, NETWORK, x)
    assert embedding.y.shape == (3, 1) and f"{embedding.binaries}\n" in str(embedding)
    with pytest.raises(milpc.Error, match="no solution"):
        embedding.solution()
    embedding.offer_start()
    found = solver.minimize(sum(embedding.y[i][0] for i in range(3)), embedding)

    def run(count, value):
        return FORWARD(np.c_[np.full_like(GRID, count), GRID / 2 + 0.25, np.full_like(GRID, value)])

    choices = (choice for choice in product(range(-2, 3), repeat=3) if sum(choice) == 1)
    assert found == pytest.approx(min(sum(map(run, c, known)).min() for c in choices), abs=1e-3)
    solution = embedding.solution(solver.result)
    assert solution.y == pytest.approx(FORWARD(solution.x), abs=1e-5)
    assert solution.difference < 1e-5 and solution.y.sum() == pytest.approx(found, abs=1e-5)


def a_chain_is_bounded_as_a_whole(solver):
    control = solver.variable(-1, 1)
    state, states, links = 0.3, np.full_like(GRID, 0.3), []
    for _ in range(3):
        links.append(milpc.embed(solver.model, NETWORK, [state, control, 2 * control]))
        state, states = links[-1].y[0][0], FORWARD(np.c_[states, GRID, 2 * GRID])[:, 0]
        reach = states.min(), states.max()
    assert solver.minimize(state, *links) == pytest.approx(states.min(), abs=1e-3)

    apart = type(solver)()
    x = [apart.variable(*reach), apart.variable(-1, 1), apart.variable(-2, 2)]
    assert milpc.embed(apart.model, NETWORK, [0, 0, 0]).binaries == 0
    assert links[-1].binaries < milpc.embed(apart.model, NETWORK, x).binaries


def given_outputs_need_no_bounds(solver):
    control, states = solver.variable(-1, 1), [0.3, *(solver.variable() for _ in range(3))]
    x = [[state, control, 0.0] for state in states[:-1]]
    steps = [later - state for state, later in pairwise(states)]
    embedding = milpc.embed(solver.model, NETWORK, x, steps)
    wanted = np.full_like(GRID, 0.3)
    for _ in range(3):
        wanted = wanted + FORWARD(np.c_[wanted, GRID, 0 * GRID])[:, 0]
    assert solver.minimize(-states[-1], embedding) == pytest.approx(-wanted.max(), abs=2e-3)


def refusals_name_their_cause(solver):
    free, bounded = solver.variable(0, None, name="flow"), solver.variable(0, 1)
    for x, words in (
        ([bounded, free, 0], "flow has no finite upper bound"),
        ([bounded, np.nan, 0], "'X_1' takes a finite number"),
        ([bounded, 0], "a row has 3 elements"),
    ):
        with pytest.raises(milpc.Error, match=words):
            milpc.embed(solver.model, NETWORK, x)


JOBS = [
    rows_with_a_shared_budget,
    a_chain_is_bounded_as_a_whole,
    given_outputs_need_no_bounds,
    refusals_name_their_cause,
]


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.__name__)
@pytest.mark.parametrize("library", ["Highs", "Scip", "Gurobi", "Pulp", "Pyomo", "Cvxpy"])
def test_library(library, job):
    job(getattr(modelling, library)())


def test_mathopt():
    """OR-Tools and highspy hold libraries of one name, and cannot share a process."""
    done = subprocess.run([sys.executable, __file__], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_matrices_of_variables():
    import cvxpy as cp

    network, forward = dense(2, 6, 1, seed=1)
    lower = np.array([[-1, 0.2], [0, -1], [0.5, 0]])
    steps = np.array(list(product(np.linspace(0, 1, 201), repeat=2)))
    wanted = pytest.approx(sum(forward(2 * (low + steps)).min() for low in lower), abs=2e-2)
    for solver, make in (
        (modelling.Gurobi(), lambda m: m.addMVar((3, 2), lower, lower + 1)),
        (modelling.Scip(), lambda m: m.addMatrixVar((3, 2), lb=lower, ub=lower + 1)),
        (modelling.Cvxpy(), lambda _: cp.Variable((3, 2), bounds=[lower, lower + 1])),
    ):
        embedding = milpc.embed(solver.model, network, 2 * make(solver.model))
        assert solver.minimize(sum(embedding.y[i][0] for i in range(3)), embedding) == wanted
        assert embedding.solution().difference < 1e-5


def test_a_changed_parameter_leaves_no_solution_and_never_a_wrong_one():
    import cvxpy as cp
    import pyomo.environ as pyo

    solver = modelling.Pyomo()
    solver.model.heat = pyo.Param(initialize=0.5, mutable=True)
    embedding = milpc.embed(solver.model, NETWORK, [solver.variable(-1, 1), solver.model.heat, 0])
    solver.minimize(embedding.y[0, 0])
    assert embedding.solution().x[0, 1] == 0.5
    solver.model.clone()
    solver.model.heat = 0.9
    results = pyo.SolverFactory("highs").solve(solver.model, load_solutions=False)
    assert "infeasible" in str(results.solver.termination_condition)

    solver, heat = modelling.Cvxpy(), cp.Parameter(value=0.5)
    embedding = milpc.embed(None, NETWORK, [solver.variable(-1, 1), heat, 0])
    assert np.isfinite(solver.minimize(embedding.y[0, 0], embedding))
    heat.value = 0.9
    assert solver.minimize(embedding.y[0, 0], embedding) == np.inf


def test_a_cleared_model_forgets_its_embeddings():
    solver = modelling.Highs()
    output = milpc.embed(solver.model, NETWORK, [solver.variable(0, 0.1), 0, 0]).y[0, 0]
    solver.model.clearModel()
    variables = [solver.variable(-1, 1) for _ in range(50)]
    embedding = milpc.embed(solver.model, NETWORK, [variables[output.index], 0, 0])
    wanted = FORWARD(np.c_[GRID, 0 * GRID, 0 * GRID]).min()
    assert solver.minimize(embedding.y[0, 0]) == pytest.approx(wanted, abs=1e-3)


if __name__ == "__main__":
    for each in JOBS:
        each(modelling.MathOpt())
