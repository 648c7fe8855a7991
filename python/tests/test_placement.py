"""Pushed outputs, starts and chains on seeded random networks, against plain runs."""

import modelling
import numpy as np
import onnx
import pytest
from conftest import dense
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import milpc


def mixed(seed, jumps=False):
    """Layers of any piecewise-linear unit. Later weights are mostly positive."""
    random, nodes, constants = np.random.default_rng(seed), [], {"low": -0.3, "high": 0.6}
    kinds = ["Relu", "Relu", "LeakyRelu", "Abs", "Clip", "Max", "Min"] + ["Floor", "Sign"] * jumps
    for layer, shape in enumerate([(2, 4), (4, 4), (4, 2)]):
        weights = random.normal(size=shape) + 0.8 * (layer > 0)
        constants |= {f"w{layer}": weights, f"b{layer}": random.normal(size=shape[1]) / 2 - layer}
        nodes.append(
            helper.make_node("Gemm", [f"x{layer}", f"w{layer}", f"b{layer}"], [f"v{layer}"])
        )
        if layer < 2:
            kind, operands = random.choice(kinds), [f"v{layer}"]
            if kind in ("Max", "Min"):
                constants[f"u{layer}"] = np.abs(random.normal(size=shape))
                nodes.append(helper.make_node("MatMul", [f"x{layer}", f"u{layer}"], [f"o{layer}"]))
                operands.append(f"o{layer}")
            operands += ["low", "high"] * (kind == "Clip")
            nodes.append(helper.make_node(kind, operands, [f"x{layer + 1}"]))
    ports = (
        [helper.make_tensor_value_info(n, onnx.TensorProto.DOUBLE, ["rows", 2])]
        for n in ("x0", "v2")
    )
    tensors = [numpy_helper.from_array(np.array(value), name) for name, value in constants.items()]
    model = helper.make_model(
        helper.make_graph(nodes, "mixed", *ports, tensors),
        opset_imports=[helper.make_opsetid("", 17)],
    )
    return model, lambda x: ReferenceEvaluator(model).run(None, {"x0": np.array(x, float)})[0]


@pytest.mark.parametrize("seed", range(30))
def test_a_pushed_output_cannot_pass_the_true_one_and_can_reach_it(seed):
    model, run = mixed(seed)
    random = np.random.default_rng(seed)
    pushed = [["down", "down"], ["up", "up"], ["down", "up"], [None, "down"]][seed % 4]
    for point in random.uniform(-1, 1, (3, 2)):
        solver = modelling.Highs()
        x = [solver.variable(-1, 1) for _ in range(2)]
        embedding = milpc.embed(solver.model, model, x, pushed=pushed)
        for variable, value in zip(x, point, strict=True):
            solver.require(variable == value)
        signs = [{"down": 1, "up": -1}.get(way, random.normal()) for way in pushed]
        solver.minimize(signs[0] * embedding.y[0, 0] + signs[1] * embedding.y[0, 1])
        assert embedding.solution().y == pytest.approx(run([point]), abs=1e-5)


def test_a_convex_network_that_is_pushed_down_needs_no_binary():
    model, _ = dense(2, 10, 10, 1)
    for weights in model.graph.initializer[2::2]:
        weights.CopyFrom(
            numpy_helper.from_array(np.abs(numpy_helper.to_array(weights)), weights.name)
        )
    solver = modelling.Highs()
    x = [solver.variable(-1, 1) for _ in range(2)]
    down, up = (milpc.embed(solver.model, model, x, pushed=way) for way in ("down", "up"))
    assert down.binaries == 0 < up.binaries
    line = (milpc.embed(solver.model, model, [x[0], 0], pushed=way) for way in ("down", "up"))
    assert next(line).binaries == 0 < next(line).binaries
    with pytest.raises(milpc.Error, match="pushed output"):
        milpc.embed(solver.model, model, [down.y[0, 0], 0])


@pytest.mark.parametrize("seed", range(20))
def test_the_start_is_the_run_at_the_middle(seed):
    (model, run), solver = mixed(seed, jumps=True), modelling.Gurobi()
    x = [solver.variable(-1, 0.74), solver.variable(-2, 3, whole=True)]
    first = milpc.embed(solver.model, model, x)
    second = milpc.embed(solver.model, model, [first.y[0, 1] / 8, x[0]])
    for variable in solver.model.getVars()[2:]:
        if variable.VType != "C":
            variable.LB = variable.UB = variable.Start
    solver.require(x[0] == -0.13)
    solver.require(x[1] == 0)
    solver.minimize(second.y[0, 0])
    wanted = run([[run([[-0.13, 0]])[0, 1] / 8, -0.13]])
    assert second.solution().y == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_a_chain_keeps_every_run(seed):
    (model, run), solver = mixed(seed), modelling.Scip()
    random = np.random.default_rng(seed)
    start, controls = solver.variable(-1, 1), [solver.variable(-1, 1) for _ in range(4)]
    y, links = [start, start], []
    for control in controls:
        links.append(
            milpc.embed(solver.model, model, [0.1 * y[0] - 0.1 * y[1] + control, 0.1 * y[1]])
        )
        y = links[-1].y[0]
    for _ in range(4):
        point = random.choice([-1, 1, *random.uniform(-1, 1, 2)], 5)
        for variable, value in zip((start, *controls), point, strict=True):
            solver.model.chgVarLb(variable, -1)
            solver.model.chgVarUb(variable, value)
            solver.model.chgVarLb(variable, value)
        solver.minimize(y[0])
        wanted = [point[0]] * 2
        for control in point[1:]:
            wanted = run([[0.1 * wanted[0] - 0.1 * wanted[1] + control, 0.1 * wanted[1]]])[0]
        assert links[-1].solution().y[0] == pytest.approx(wanted, abs=1e-4)
        solver.model.freeTransform()


@pytest.mark.parametrize("size", [1e-7, 1e7])
def test_outputs_keep_their_units(size):
    model, forward = dense(1, 6, 1, seed=2)
    for weights in model.graph.initializer[2:]:
        weights.CopyFrom(
            numpy_helper.from_array(size * numpy_helper.to_array(weights), weights.name)
        )
    solver = modelling.Highs()
    embedding = milpc.embed(solver.model, model, [solver.variable(-1, 1)])
    wanted = forward(np.linspace(-1, 1, 4001)[:, None]).min()
    solver.minimize(embedding.y[0, 0] * min(1 / size, 1e7) * max(size, 1))
    assert embedding.solution().y[0, 0] / size == pytest.approx(wanted, abs=1e-3)


def test_progress_counts_the_rows():
    solver, reports = modelling.Highs(), []
    x = [solver.variable(0, 1) for _ in range(5)]
    milpc.embed(solver.model, dense(1, 4, 1)[0], x, progress=reports.append)
    assert [(report.done, report.total) for report in reports] == [(k, 5) for k in range(1, 6)]


@pytest.mark.parametrize("seed", range(40))
def test_inputs_on_a_segment_give_the_outputs_all_along_it(seed):
    (model, run), random = mixed(seed, jumps=seed % 4 == 0), np.random.default_rng(seed)
    slope, offset = (seed % 2) * random.normal(), random.normal()
    way = [None, "down", "up"][seed % 3]
    for value in (-3, 3, *random.uniform(-3, 3, 4)):
        solver = modelling.Highs()
        t = solver.variable(-3, 3)
        embedding = milpc.embed(solver.model, model, [t, slope * t + offset], pushed=way)
        solver.require(t == value)
        sign = {"down": 1, "up": -1}.get(way, random.normal())
        solver.minimize(sign * (embedding.y[0, 0] + embedding.y[0, 1]))
        assert embedding.solution().y == pytest.approx(
            run([[value, slope * value + offset]]), abs=1e-5
        )


def test_one_decision_takes_a_few_binaries_and_starts_on_its_piece():
    (model, forward), solver = dense(2, 60, 60, 1), modelling.Gurobi()
    x = solver.variable(-4, 5)
    embedding = milpc.embed(solver.model, model, [x, 0.3])
    assert 4 < embedding.binaries <= 8
    for variable in solver.model.getVars():
        if variable.VType != "C":
            variable.LB = variable.UB = variable.Start
    solver.require(x == 0.5)
    assert solver.minimize(embedding.y[0, 0]) == pytest.approx(forward(np.array([0.5, 0.3]))[0])
