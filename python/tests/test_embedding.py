import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
from conftest import IMAGE, MODEL, dense
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import milpc

NETWORK, FORWARD = dense(2, 6, 6, 2)
INPUTS = milpc.Scaler([100, -5], [20, -2], names=["power", "heat"])
OUTPUTS = milpc.Scaler(7, [3, 10])
SCALERS = {"input_scaler": INPUTS, "output_scaler": OUTPUTS}
POINTS = np.array([[90.0, -4.0], [119.0, -6.5], [100.0, -5.0]])
VALUES = 7 + FORWARD((POINTS - [100, -5]) / [20, -2]) * [3, 10]


def solve(model):
    return pyo.SolverFactory("highs").solve(model, load_solutions=True)


def test_pyomo_copies_each_follow_the_network_in_physical_units():
    program = milpc.compile(NETWORK, (-1, 1), relu="full")
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(range(3), ["power", "heat"]), pyo.Var(range(4), range(2))
    model.free = pyo.Var(range(2))
    for variable, value in zip(model.x.values(), POINTS.ravel(), strict=True):
        variable.fix(value)

    def rule(block, t):
        block.network = program.to_pyomo(model.x[t, :], model.y[t, :], **SCALERS)

    model.period = pyo.Block(range(3), rule=rule)
    model.other = program.to_pyomo(model.free, [2 * model.y[3, 0], model.y[3, 1]], **SCALERS)
    model.goal = pyo.Objective(expr=sum(model.y.values()) - 1000 * model.free[0])
    solve(model)
    assert [y.value for y in model.y.values()][:6] == pytest.approx(VALUES.ravel(), abs=1e-4)
    assert model.free[0].value == pytest.approx(120)


def test_cvxpy_copies_each_follow_the_network_in_physical_units():
    program = milpc.compile(NETWORK, (-1, 1), relu="full")
    x, y = cp.Variable((3, 2)), cp.Variable((3, 2))
    copies = [program.to_cvxpy([x[t, 0], POINTS[t, 1]], y[t], **SCALERS) for t in range(3)]
    constraints = [row for copy in copies for row in copy.constraints]
    cp.Problem(cp.Minimize(cp.sum(y)), [x == POINTS, *constraints]).solve(cp.HIGHS)
    assert y.value == pytest.approx(VALUES, abs=1e-4)
    assert copies[0].columns.value[program.x_columns] == pytest.approx(INPUTS.scale(POINTS[0]))
    outside = cp.Problem(cp.Minimize(0), [x[0, 0] >= 121, *constraints])
    outside.solve(cp.HIGHS)
    assert outside.status == cp.INFEASIBLE


@pytest.mark.parametrize("eps", [0, 0.01])
def test_an_image_is_read_by_rows(eps):
    ball = milpc.Ball(IMAGE, eps)
    program, least = milpc.compile(MODEL, ball), milpc.optimize(MODEL, ball, minimize="Y_3")
    x, y = cp.Variable((8, 8)), cp.Variable(10)
    problem = cp.Problem(cp.Minimize(y[3]), program.to_cvxpy(x, y).constraints)
    assert problem.solve(cp.HIGHS) == pytest.approx(least.objective, abs=1e-2)
    assert x.value == pytest.approx(IMAGE, abs=eps + 1e-6)

    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(range(8), range(8)), pyo.Var(range(10))
    model.network = program.to_pyomo(model.x, model.y)
    model.goal = pyo.Objective(expr=model.y[3])
    solve(model)
    assert model.goal() == pytest.approx(least.objective, abs=1e-2)
    assert model.x[1, 5].value == pytest.approx(IMAGE[1, 5], abs=eps + 1e-6)


def test_a_region_without_points_makes_the_model_infeasible():
    program = milpc.compile(MODEL, milpc.Ball(IMAGE, 0.001, label=3))
    problem = cp.Problem(
        cp.Minimize(0), program.to_cvxpy(cp.Variable(64), cp.Variable(10)).constraints
    )
    problem.solve(cp.HIGHS)
    assert problem.status == cp.INFEASIBLE

    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(range(64)), pyo.Var(range(10))
    model.network = program.to_pyomo(model.x, model.y)
    model.goal = pyo.Objective(expr=model.y[0])
    outcome = pyo.SolverFactory("highs").solve(model, load_solutions=False)
    assert outcome.solver.termination_condition == pyo.TerminationCondition.infeasible


@pytest.mark.parametrize(
    "theirs", [StandardScaler(), StandardScaler(with_mean=False), MinMaxScaler((-1, 2))]
)
def test_scalers_come_from_scikit_learn(theirs):
    wanted = theirs.fit_transform(POINTS)
    assert milpc.Scaler.from_sklearn(theirs).scale(POINTS) == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("size", "scaler", "cause"),
    [
        (3, None, "2 input"),
        (2, milpc.Scaler(0, 0), "other than 0"),
        (2, milpc.Scaler([1, 2, 3]), "or 2"),
    ],
)
def test_what_does_not_fit_is_refused(size, scaler, cause):
    program = milpc.compile(NETWORK, (-1, 1))
    with pytest.raises(milpc.Error, match=cause):
        program.to_cvxpy(cp.Variable(size), cp.Variable(2), input_scaler=scaler)


@pytest.mark.parametrize("unit", [1e-12, 1e10])
def test_a_scaled_program_is_embedded_in_the_users_units(unit):
    network = milpc.Network(NETWORK, std=unit)
    program = milpc.compile(network, (-unit, unit), scaled=True)
    assert program.column_upper[program.x_columns] * program.x_scales == pytest.approx(unit, abs=0)
    point = np.array([0.25, -0.5])

    y = cp.Variable(2)
    cp.Problem(cp.Minimize(y[0]), program.to_cvxpy(point * unit, y).constraints).solve(cp.HIGHS)
    assert y.value == pytest.approx(FORWARD(point), abs=1e-5)

    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(range(2)), pyo.Var(range(2))
    model.network = program.to_pyomo(model.x, model.y)
    model.goal = pyo.Objective(expr=model.y[0])
    solve(model)
    least = milpc.optimize(NETWORK, (-1, 1), minimize="Y_0").objective
    assert FORWARD(np.array([x.value for x in model.x.values()]) / unit)[0] == pytest.approx(
        least, abs=1e-3
    )


def test_integer_inputs_stay_whole_in_both_packages():
    region = milpc.Box(-3.5, 2.5, integers=[0])
    program = milpc.compile(NETWORK, region)
    assert program.is_integer[0] and not program.is_binary[0]
    x, y = cp.Variable(2), cp.Variable(2)
    limited = [x[0] <= 1.5, *program.to_cvxpy(x, y).constraints]
    assert cp.Problem(cp.Maximize(x[0]), limited).solve(cp.HIGHS) == pytest.approx(1)
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(range(2), bounds=(-2.5, 1.5)), pyo.Var(range(2))
    model.network = program.to_pyomo(model.x, model.y)
    model.goal = pyo.Objective(expr=model.x[0])
    solve(model)
    assert model.x[0].value == pytest.approx(-2)
    one_hot = milpc.Box(-1, 1, one_hot=[range(2)])
    best = milpc.optimize(NETWORK, one_hot, maximize="Y_0", method="milp")
    assert best.objective == pytest.approx(FORWARD(np.eye(2))[:, 0].max())
