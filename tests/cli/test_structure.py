"""The searches that use a network's structure, against enumeration and closed forms."""

import itertools
import os
from pathlib import Path

import highspy
import numpy as np
import pytest
from conftest import box_property
from small_models import Forest, Mlp, grid

SEEDS = range(int(os.environ.get("MILPC_SEEDS", "2")))
REAL = [(), ("--real",)]


def decide(milpc, *source):
    """The verdict and its method. An unsat has the same with a proof, which is accepted."""
    found = milpc.json("verify", *source, "--no-attack")
    assert (
        milpc.json("verify", *source, "--no-attack", "--proof", "p")["verdict"] == found["verdict"]
    )
    assert found["verdict"] == "sat" or milpc.check(*source, "p").stdout.startswith("valid")
    return found["verdict"], found["method"]


def decide_assertion(milpc, model, assertion, real):
    inputs, outputs = len(model.layers[0][0][0]), len(model.layers[-1][1])
    Path("p.vnnlib").write_text(box_property(inputs, outputs, assertion))
    return decide(milpc, model.save("m.onnx"), "p.vnnlib", *real)


def assert_threshold(milpc, model, never, sometimes, real):
    """The verdicts differ, and the proof of the first does not pass for the second."""
    assert decide_assertion(milpc, model, never, real)[0] == "unsat"
    Path("p").rename("never")
    assert decide_assertion(milpc, model, sometimes, real)[0] == "sat"
    assert "fails" in milpc.check("m.onnx", "p.vnnlib", "never", *real, status=1).stderr


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("real", REAL)
def test_a_formula_fails_as_many_clauses_as_enumeration_finds(milpc, seed, real):
    random, count = np.random.default_rng(seed), 14
    clauses = np.zeros((8 * count, count))
    for clause in clauses:
        clause[random.choice(count, 3, replace=False)] = random.choice([-1, 1], 3)
    fewest = min((np.array(list(itertools.product([-1, 1], repeat=count))) @ clauses.T == 3).sum(1))
    # Y_0 counts the clauses that fail, and Y_1 how far the inputs are from ±1.
    first = (
        np.vstack([clauses / 2, np.eye(count), -np.eye(count)]),
        np.repeat([-0.5, 0], [len(clauses), 2 * count]),
    )
    sums = np.repeat([[1, 0], [0, -1]], [len(clauses), 2 * count], 1), [0, count]
    assertions = [f"(and (<= Y_0 {fewest + more}) (<= Y_1 0.01))" for more in (-0.5, 0.5)]
    assert_threshold(milpc, Mlp([first, sums]), *assertions, real)


def ring(random, inputs, unit, depth):
    """Each block of four neurons reads two neighbouring inputs, and then itself."""
    first = np.zeros((4 * inputs, inputs))
    for row, weights in enumerate(first):
        weights[[row // 4, (row // 4 + 1) % inputs]] = random.normal(size=2)
    inner = [
        np.kron(np.eye(inputs), np.ones((4, 4))) * random.normal(size=(4 * inputs, 4 * inputs))
        for _ in range(depth - 1)
    ]
    return Mlp(
        [
            (w, random.normal(0, 0.5, len(w)))
            for w in (first, *inner, random.normal(size=(1, 4 * inputs)))
        ],
        unit,
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("real", REAL)
@pytest.mark.parametrize(("unit", "depth"), [("Relu", 1), ("LeakyRelu", 1), ("Relu", 2)])
def test_loose_parts_agree_with_a_solver(milpc, seed, real, unit, depth):
    model = ring(np.random.default_rng(seed), 12 if depth == 2 else 16, unit, depth)
    milpc(
        "compile",
        model.save("m.onnx"),
        "--box=-1:1",
        "--minimize=Y_0",
        "--bounds=ibp",
        "-o",
        "m.mps",
    )
    solver = highspy.Highs()
    solver.readModel("m.mps")
    solver.run()
    least = solver.getObjectiveValue()
    assert_threshold(milpc, model, f"(<= Y_0 {least - 0.02})", f"(<= Y_0 {least + 0.02})", real)


def test_many_separate_parts_are_solved_apart(milpc):
    random = np.random.default_rng(0)
    parts = [Mlp.draw(random, [2, 8, 1]) for _ in range(60)]
    first = np.zeros((60, 8, 60, 2))
    first[range(60), :, range(60)] = [part.layers[0][0] for part in parts]
    bias = np.ravel([part.layers[0][1] for part in parts])
    model = Mlp(
        [
            (first.reshape(480, 120), bias),
            (
                np.hstack([part.layers[1][0] for part in parts]),
                [sum(part.layers[1][1][0] for part in parts)],
            ),
        ]
    )
    least = sum(part(grid(2, 201).reshape(-1, 2)).min() for part in parts)
    assert decide_assertion(milpc, model, f"(<= Y_0 {least - 0.2})", ()) == (
        "unsat",
        "parts-and-clauses",
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("real", REAL)
@pytest.mark.parametrize("inputs", [3, 50])
@pytest.mark.parametrize("norm", [1, 2])
def test_a_ball_flips_a_linear_classifier_at_the_dual_norm(milpc, seed, real, inputs, norm):
    random = np.random.default_rng(seed)
    weights, center = np.float32(random.normal(size=(2, inputs))), random.normal(size=inputs)
    np.save("c.npy", center := np.float32(center))
    model = Mlp([(weights, [0, 0])])
    radius = np.ptp(model(center)) / np.linalg.norm(
        weights[0] - weights[1], 2 if norm == 2 else np.inf
    )
    source = (
        model.save("m.onnx"),
        "--center",
        "c.npy",
        "--norm",
        norm,
        "--label",
        model(center).argmax(),
        *real,
    )
    assert decide(milpc, *source, "--eps", 0.99 * radius)[0] == "unsat"
    assert decide(milpc, *source, "--eps", 1.01 * radius)[0] == "sat"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("norm", [1, 2])
def test_no_ball_is_proven_past_a_counterexample(milpc, seed, norm):
    random = np.random.default_rng(seed)
    model = Mlp.draw(random, [30, 12, 12, 3])
    np.save("c.npy", center := np.float32(random.uniform(-0.5, 1, 30).clip(0)))
    label = model(center).argmax()
    source = (
        model.save("m.onnx"),
        "--center",
        "c.npy",
        "--clip=0:1",
        "--norm",
        norm,
        "--label",
        label,
        "--timeout",
        20,
    )
    verdicts = []
    for eps in (0.01, 0.1, 0.3, 1, 3, 10):
        found = milpc.json("verify", *source, "--eps", eps, "--proof", "p")
        verdicts.append(found["verdict"])
        if found["x"]:
            assert np.linalg.norm(found["x"] - center, norm) <= eps
            assert model(found["x"]).argmax() != label
        else:
            assert milpc.check(*source, "--eps", eps, "p").stdout.startswith("valid")
    assert verdicts == sorted(verdicts, reverse=True)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("norm", [1, 2])
def test_trees_in_a_ball_reach_what_a_grid_does(milpc, seed, norm):
    model = Forest.draw(np.random.default_rng(seed), 2, 6)
    np.save("c.npy", center := np.float32([0.1, -0.07]))
    points = grid(2, 801).reshape(-1, 2)
    most = model(points[np.linalg.norm(points - center, norm, axis=1) <= 0.56]).max()
    found = milpc.json(
        "optimize",
        model.save("m.onnx"),
        "--center",
        "c.npy",
        "--eps",
        0.56,
        "--norm",
        norm,
        "--maximize",
        "Y_0",
    )
    assert (found["status"], found["objective"]) == ("optimal", pytest.approx(most))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("norm", [1, 2])
def test_a_ball_keeps_every_step_that_it_reaches(milpc, seed, norm):
    random = np.random.default_rng(seed)
    np.save("c.npy", np.zeros(2))
    points = grid(2, 201).reshape(-1, 2)
    points = points[np.linalg.norm(points, norm, axis=1) < 0.99]
    for _ in range(8):
        model = Mlp.draw(random, [2, 3, 2], "Floor")
        model.layers[0] = (3 * model.layers[0][0], model.layers[0][1])
        model.layers[1][1][0] += np.diff(model(points)).max() - 1e-3
        source = (
            model.save("m.onnx"),
            "--center",
            "c.npy",
            "--eps",
            1,
            "--norm",
            norm,
            "--label",
            0,
        )
        assert decide(milpc, *source)[0] == "sat"
