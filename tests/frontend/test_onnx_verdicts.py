"""Verdicts, optima and radii where rounding decides, held to onnxruntime and to fractions."""

import itertools
import math
import os
import re
import subprocess
from fractions import Fraction

import numpy as np
import pytest
from onnx_machine import EXACT
from onnx_models import ROOT, ask, run, save
from onnx_rounded import DOUBLE, HALF, SINGLE, TypedBuilder, check_bounds, runtime, verify


def network(kind, seed, *sizes, last_bias=0.0):
    rng = np.random.default_rng(seed)
    b = TypedBuilder(kind, [1, sizes[0]])
    y = "x"
    for depth, shape in enumerate(itertools.pairwise(sizes), 2):
        bias = rng.normal(size=shape[1]) / 4 + last_bias * (depth == len(sizes))
        y = b("Gemm", y if y == "x" else b("Relu", y), rng.normal(size=shape), bias)
    return b.model(y)


def graph(kind, size, build):
    b = TypedBuilder(kind, [1, size])
    return b.model(build(b))


@pytest.mark.parametrize("kind", [HALF, SINGLE])
def test_a_hairline_is_unknown_and_says_why(kind, tmp_path):
    model = graph(kind, 1, layers([[0.3, 0.3]], [[1], [-1]]))
    question = (model, tmp_path, [0.5], [1], ">=", 2**-30)
    answer = verify(*question)
    assert answer["verdict"] == "unknown"
    words = rf"margin of (\S+), .* rounding in {kind.__name__} is (\S+) .*--real"
    margin, rounding = map(float, re.search(words, answer["reason"]).groups())
    assert 2**-31 < margin <= rounding < 20 * np.finfo(kind).eps
    assert verify(*question, "--real")["verdict"] == "unsat"
    assert verify(*question[:-1], 4 * rounding)["verdict"] == "unsat"


@pytest.mark.parametrize("kind", [HALF, SINGLE])
@pytest.mark.parametrize("seed", range(5))
def test_counterexamples_replay_without_slack(kind, seed, tmp_path):
    model = network(kind, seed, 3, 6, 1)
    function = runtime(model)
    best = ask("optimize", save(model, tmp_path), "--box=-0.3:0.7", "--maximize", "Y_0")
    verdicts = []
    for roundings in (200, 8, 1, 0, -1):
        threshold = best["objective"] - roundings * float(np.finfo(kind).eps)
        answer = verify(model, tmp_path, [-0.3] * 3, [0.7] * 3, ">=", threshold)
        verdicts.append(answer["verdict"])
        if answer["verdict"] == "sat":
            assert all(-0.3 <= x <= 0.7 and float(kind(x)) == x for x in answer["x"])
            assert function(answer["x"])[0] >= threshold
    assert verdicts[0] == "sat"
    assert "unsat" not in verdicts[:4]


def test_overflow_of_halves_proves_nothing(tmp_path):
    model = graph(HALF, 1, lambda b: b("Mul", b("Mul", "x", 1000.0), 0.001))
    question = (model, tmp_path, [0], [100], ">=", 200)
    answer = verify(*question)
    assert answer["verdict"] == "unknown"
    assert "overflow float16" in answer["reason"]
    assert verify(*question, "--real")["verdict"] == "unsat"
    assert verify(model, tmp_path, [0], [60], ">=", 200)["verdict"] == "unsat"
    refused = run("bounds", save(model, tmp_path), "--box=0:100")
    assert refused.returncode == 1
    assert "overflow float16" in refused.stderr


def dead_by_crown(b):
    """−relu(relu(x + 2) − relu(x + 2) − 1): intervals miss that the last unit is dead."""
    hidden = b("Relu", b("Gemm", "x", [[1.0, 1.0]], [2.0, 2.0]))
    return b("Relu", b("Gemm", hidden, [[1.0], [-1.0]], [-1.0]))


ATTAINED = {
    "negated relu": (lambda b: b("Neg", b("Relu", "x")), ">", 0),
    "shifted relu": (lambda b: b("Sub", 3.0, b("Relu", "x")), ">", 3),
    "clip above": (lambda b: b("Clip", "x", -0.25, 0.5), ">", 0.5),
    "clip below": (lambda b: b("Clip", "x", -0.25, 0.5), "<", -0.25),
    "dead by crown": (dead_by_crown, ">", 0),
}


@pytest.mark.parametrize("options", [(), ("--real",)])
@pytest.mark.parametrize("name", ATTAINED)
def test_a_strict_comparison_at_an_attained_bound(name, options, tmp_path):
    build, relation, bound = ATTAINED[name]
    question = (graph(SINGLE, 1, build), tmp_path, [-1], [1])
    inside = bound + (-1e-6 if relation == ">" else 1e-6)
    assert verify(*question, relation, bound, *options)["verdict"] == "unsat"
    assert verify(*question, relation, inside, *options)["verdict"] == "sat"
    assert verify(*question, relation + "=", bound, *options)["verdict"] == "sat"


@pytest.mark.parametrize("size", range(1, 5))
@pytest.mark.parametrize("x", [-1.0, 1.0])
@pytest.mark.parametrize("fold", ["Identity", "Abs"])
def test_a_point_that_constants_swallow_is_no_counterexample(size, x, fold, tmp_path):
    def build(b):
        swallowed = b(fold, b("Sum", "x", [1e8], [-1e8]))
        return b("Mul", b("Clip", swallowed, -0.25, 0.25), [[x if fold == "Identity" else 1.0]])

    model = graph(SINGLE, size, build)
    assert runtime(model)([x] * size)[0] == 0
    answer = verify(model, tmp_path, [x] * size, [x] * size, ">", 0.125, outputs=size)
    assert answer["verdict"] == "unknown"
    assert "--real" in answer["reason"]


@pytest.mark.parametrize("seed", range(4))
def test_a_half_that_is_computed_wider_stays_a_counterexample(seed, tmp_path):
    model = network(HALF, seed, 4, 2, 1)
    run_model = runtime(model)
    for x in np.random.default_rng(seed).normal(size=(10, 4)).astype(HALF).astype(float):
        for comparison in "<>":
            assert verify(model, tmp_path, x, x, comparison, run_model(x)[0])["verdict"] != "sat"


def layers(*matrices):
    def build(b):
        y = "x"
        for matrix in matrices:
            y = b("MatMul", y, np.array(matrix, float))
        return y

    return build


# Each is linear in one input, and so greatest at an end of the box.
LINES = {
    "weights cancel": (DOUBLE, 1, layers([[1e17, 1, -1e17]], [[1], [1], [1]])),
    "products cancel": (DOUBLE, 1, layers([[0.1, 0.3]], [[3e17], [-1e17]])),
    "weights underflow": (DOUBLE, 1e200, layers([[1e-200]], [[1e-200]], [[1e200]])),
    "subnormal weights": (DOUBLE, 1e300, layers([[3e-162]], [[1e-162]])),
    "singles underflow": (SINGLE, 1, layers([[1e-30]], [[1e-30]], [[1e30]], [[1e30]])),
    "folded": (SINGLE, 1, lambda b: b("Mul", "x", b("Sub", b("Add", 1e8, 1.0), 1e8))),
    "folded doubles": (DOUBLE, 1, lambda b: b("Mul", "x", b("Sub", b("Add", 1e17, 1.0), 1e17))),
    "biases cancel": (DOUBLE, 1, lambda b: b("Sub", b("Add", b("Add", "x", 1e17), 1.0), 1e17)),
    "thirds": (DOUBLE, 1e17, lambda b: b("Sub", "x", b("Mul", b("Div", "x", 3.0), 3.0))),
    "mean": (DOUBLE, 1e17, lambda b: b("Sub", b("Mean", "x", "x", "x"), "x")),
    "division": (SINGLE, 1, lambda b: b("Div", "x", 3.0)),
}


@pytest.mark.parametrize("name", LINES)
def test_real_verdicts_hold_in_fractions(name, tmp_path):
    kind, end, build = LINES[name]
    model = graph(kind, 1, build)
    check_bounds(model, tmp_path, [0.0], [float(end)])
    values = [EXACT.run(model, [x])[0] for x in (0, end)]
    top = float(max(values))
    far = 1e4 + 2 * top
    near = [top / 2, math.nextafter(top, -math.inf), top, math.nextafter(top, math.inf)]
    for threshold, sign in itertools.product([-far, *near, far], (1, -1)):
        relation = ">=" if sign > 0 else "<="
        answer = verify(model, tmp_path, [0], [end], relation, threshold, "--real")
        if answer["verdict"] == "sat":
            assert 0 <= answer["x"][0] <= end
            assert sign * (EXACT.run(model, answer["x"])[0] - Fraction(threshold)) >= 0
        elif answer["verdict"] == "unsat":
            assert all(sign * (y - Fraction(threshold)) < 0 for y in values)
        else:
            assert abs(threshold) < far, answer


@pytest.mark.parametrize("method", ["auto", "milp"])
@pytest.mark.parametrize("seed", range(3))
def test_units_and_offsets_do_not_move_the_optimum(seed, method, tmp_path):
    def best(objective, bias=0.0):
        path = save(network(DOUBLE, seed, 3, 8, 6, 1, last_bias=bias), tmp_path)
        options = ("--maximize", objective, "--method", method, "--threads", 1)
        answer = ask("optimize", path, "--box=-1:1", *options)
        assert answer["status"] == "optimal"
        assert ("CBC" in answer["method"]) == (method == "milp")
        return answer["x"]

    point = pytest.approx(best("Y_0"), abs=1e-4)
    for objective in ("0.000001*Y_0", "1000000*Y_0", "Y_0 + 1000000"):
        assert best(objective) == point, objective
    assert best("Y_0", 1e6) == point


def radius(model, centre, folder, *options):
    np.save(folder / "centre.npy", centre)
    words = ("--center", folder / "centre.npy", "--threads", 1, "--timeout", 10)
    return ask("radius", save(model, folder), *words, *options)


@pytest.mark.parametrize("seed", range(30))
def test_the_point_of_a_radius_changes_the_class(seed, tmp_path):
    kind, norm = (SINGLE, SINGLE, HALF)[seed % 3], ("inf", "1")[seed % 2]
    model = network(kind, seed, 3, 6, 3)
    function = runtime(model)
    rng = np.random.default_rng(seed)
    centre = rng.uniform(-1, 1, 3).astype(kind).astype(float)
    answer = radius(model, centre, tmp_path, "--norm", norm, "--clip=-9:9")
    label = function(centre).argmax()
    assert answer["label"] == label
    assert "CBC" not in answer["method"]
    assert bool(answer["reason"]) == (answer["status"] == "unknown")
    y = function(answer["x"])
    assert y.max() > y[label]
    change = answer["x"] - centre
    assert np.linalg.norm(change, float(norm)) == pytest.approx(answer["radius"], 1e-12)
    assert 0 <= answer["bound"] <= answer["radius"]
    assert answer["radius"] - answer["bound"] < 2000 * np.finfo(kind).eps
    for direction in [change, *(change + rng.normal(size=(20, 3)) * answer["radius"] / 9)]:
        step = direction / np.linalg.norm(direction, float(norm)) * answer["bound"] * (1 - 1e-9)
        assert function(np.clip(centre + step, -9, 9)).argmax() == label


@pytest.mark.parametrize("kind", [HALF, SINGLE])
def test_a_tie_is_no_change_of_class(kind, tmp_path):
    """The second score equals the first from x = 1 to x = 2, and passes it only then."""

    def plateau(b):
        hinges = b("Relu", b("Gemm", "x", [[-1.0, 1.0]], [1.0, -2.0]))
        return b("MatMul", hinges, [[1.0, 0.0], [0.0, 1.0]])

    model = graph(kind, 1, plateau)
    answer = radius(model, [0.0], tmp_path, "--clip=-4:4")
    first, second = runtime(model)(answer["x"])
    assert second > first
    assert answer["bound"] <= 2 < answer["radius"] < 2.1


def test_a_centre_outside_the_clip_is_refused(tmp_path):
    np.save(tmp_path / "centre.npy", [0.5, 1.5, 0.5])
    path = save(network(SINGLE, 0, 3, 6, 3), tmp_path)
    done = run("radius", path, "--center", tmp_path / "centre.npy", "--clip=0:1")
    assert done.returncode != 0
    assert "outside the clip" in done.stderr


@pytest.mark.parametrize("flag", ["-O2", "-ffast-math", "-Ofast", "-ffinite-math-only"])
def test_fast_math_stops_the_build(flag):
    header = ROOT / "support" / "rounding.h"
    command = [os.environ.get("CC", "cc"), flag, "-fsyntax-only", "-xc", header]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode == 0) == (flag == "-O2")
    assert ("need IEEE arithmetic" in done.stderr) == (flag != "-O2")
