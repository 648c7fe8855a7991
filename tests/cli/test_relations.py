"""compare, monotone, lipschitz and fairness against a grid, and their proofs."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
from small_models import UNITS, Forest, Mlp, over_grid

SEEDS = range(int(os.environ.get("MILPC_SEEDS", "1")))
BOX = "--box=-1:1"
REAL = [(), ("--real",)]


def ask(milpc, command, *source, flags=()):
    """The answer, once milpc-check has accepted its proof."""
    found = milpc.json(command, *source, *flags, "--proof", "p", "--timeout", 100)
    assert found["proof"] == (found["status"] in ("holds", "optimal", "bounded"))
    if found["proof"]:
        said = milpc.check(*source, "p", "--claim", command).stdout
        assert said.startswith("valid")
        assert (
            command == "monotone"
            or found["bound"] is None
            or float(said.split("than ")[1].split()[0].rstrip(";")) == found["bound"]
        )
    return found


def assert_encloses(found, most, share=0.1, noise=0.0):
    assert found["status"] in ("optimal", "bounded")
    assert (
        most * (1 - 1e-6)
        <= found["bound"]
        <= (found["reached"] or 0) * (1 + 2 * share) + noise + 1e-9
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("real", REAL)
@pytest.mark.parametrize("unit", ["Relu", "LeakyRelu", "Abs", "HardSigmoid", "Tanh", "trees"])
def test_a_comparison_encloses_the_largest_difference(milpc, seed, real, unit):
    random = np.random.default_rng(seed)
    a = Forest.draw(random, 2, 6) if unit == "trees" else Mlp.draw(random, [2, 8, 6, 2], unit)
    b = a.shaken(random, 0.02)
    found = ask(
        milpc, "compare", a.save("a.onnx"), b.save("b.onnx"), BOX, *real, flags=("--gap", 0.1)
    )
    assert_encloses(found, abs(over_grid(a, 2, 129) - over_grid(b, 2, 129)).max(), noise=1e-4)
    assert found["reached"] == pytest.approx(abs(a(found["x"]) - b(found["x"])).max(), abs=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_twins_are_found_in_another_order_and_scale(milpc, seed):
    random = np.random.default_rng(seed)
    a = Mlp.draw(random, [40, 30, 30, 1])
    (w0, b0), (w1, b1), last = a.shaken(random, 1e-4).layers
    order, scales = random.permutation(30), 2.0 ** random.integers(-2, 3, 30)
    b = Mlp([((w0.T * scales).T[order], (b0 * scales)[order]), ((w1 / scales)[:, order], b1), last])
    x = random.choice([-1, 1], (20000, 40))
    most = abs(a(x) - b(x)).max()
    source = (a.save("a.onnx"), b.save("b.onnx"), BOX)
    assert ask(milpc, "compare", *source, flags=("--limit", 300 * most))["status"] == "holds"
    assert (
        ask(milpc, "compare", *source, "--real", flags=("--limit", most / 2))["status"]
        == "violated"
    )


@pytest.mark.parametrize("model", ["digits.onnx", "trees.onnx"])
def test_a_model_equals_itself_without_a_margin(milpc, model):
    Forest.draw(np.random.default_rng(0), 3, 40, scale=3).save("trees.onnx")
    found = ask(milpc, "compare", model, model, BOX, "--real")
    assert (found["status"], found["bound"]) == ("optimal", 0)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("half_width", [0.02, 0.2, 1])
def test_classes_differ_only_where_a_point_shows_it(milpc, seed, half_width):
    random = np.random.default_rng(seed)
    a = Mlp.draw(random, [2, 8, 3])
    b = a.shaken(random, 0.05)
    found = ask(
        milpc,
        "compare",
        a.save("a.onnx"),
        b.save("b.onnx"),
        f"--box=-{half_width}:{half_width}",
        flags=["--classes"],
    )
    x = found["x"] or random.uniform(-half_width, half_width, (20000, 2))
    assert found["status"] == (
        "violated" if np.any(a(x).argmax(-1) != b(x).argmax(-1)) else "holds"
    )


def leaning(random, unit, lean):
    """A model that rises with X_0 and falls with X_1, more surely the more it leans."""
    if unit == "trees":
        model = Forest.draw(random, 3, 3, depth=2, scale=-1)
        stumps = [
            ([(f, cut / 4)], np.array([0, (2 * f - 1) * lean]))
            for f in (0, 1)
            for cut in range(-3, 4)
        ]
        return replace(model, trees=model.trees + stumps)
    model = Mlp.draw(random, [3, 5, 1], unit)
    (weights, bias), (last, offset) = model.layers
    path = [[0.2, -0.2, 0]], [0.5]
    return replace(
        model,
        layers=[
            (np.vstack([weights, path[0]]), np.append(bias, path[1])),
            (np.append(last, [[10 * lean * (-1 if unit == "Cos" else 1)]], 1), offset),
        ],
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("lean", [0.1, 8])
@pytest.mark.parametrize("unit", [*UNITS, "trees"])
def test_monotone_agrees_with_a_grid(milpc, seed, lean, unit):
    model = leaning(np.random.default_rng(seed), unit, lean)
    found = ask(
        milpc,
        "monotone",
        model.save("m.onnx"),
        BOX,
        *REAL[seed % 2],
        flags=("--rising", 0, "--falling", 1),
    )
    if found["status"] == "violated":
        x, other = np.array(found["x"]), np.array(found["other_x"])
        assert np.all(abs(np.append(x, other)) <= 1)
        assert (x[0] <= other[0], x[1] >= other[1], x[2]) == (True, True, other[2])
        assert model(x) > model(other)
        return
    y = over_grid(model, 3, 33)
    assert found["status"] == "holds"
    assert min(np.diff(y, axis=0).min(), -np.diff(y, axis=1).max()) >= -1e-12
    assert 0 <= found["bound"] < 1e-3 * abs(y).max()


def test_weights_of_one_sign_need_no_margin_where_the_network_is_flat(milpc):
    model = Mlp.draw(np.random.default_rng(0), [30, 40, 40, 40, 1])
    model.layers = [(abs(weights), bias - 1) for weights, bias in model.layers]
    assert (
        ask(milpc, "monotone", model.save("m.onnx"), BOX, flags=("--rising", "0-29"))["status"]
        == "holds"
    )
    assert ask(milpc, "monotone", "m.onnx", BOX, flags=("--falling", 7))["status"] == "violated"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("unit", "norm"), [*((u, "inf") for u in UNITS), ("Relu", 1), ("Relu", 2), ("Tanh", 2)]
)
def test_a_lipschitz_constant_encloses_the_steepest_slope(milpc, seed, unit, norm):
    random = np.random.default_rng(seed)
    model = Mlp.draw(random, [2, 5, 2] if unit == "Exp" else [2, 5, 4, 2], unit)
    found = ask(milpc, "lipschitz", model.save("m.onnx"), BOX, flags=("--norm", norm, "--gap", 0.1))
    x = random.uniform(-0.999, 0.999, (40000, 2))
    moves = 1e-5 * random.normal(size=x.shape)
    slopes = abs(model(x + moves) - model(x)).max(1) / np.linalg.norm(moves, float(norm), axis=1)
    assert_encloses(found, slopes.max() * (1 - 1e-4))
    x, other = np.array(found["x"]), np.array(found["other_x"])
    assert found["reached"] == pytest.approx(
        abs(model(x) - model(other)).max() / np.linalg.norm(x - other, float(norm)), rel=1e-4
    )


def test_trees_have_no_lipschitz_constant_unless_they_are_constant(milpc):
    model = Forest.draw(np.random.default_rng(0), 2, 5)
    found = ask(milpc, "lipschitz", model.save("m.onnx"), BOX)
    assert (found["status"], found["bound"]) == ("unbounded", None)
    assert model(found["x"]) != model(found["other_x"])
    assert abs(np.subtract(found["x"], found["other_x"])).max() < 1e-6
    assert ask(milpc, "lipschitz", "m.onnx", "--box=0.8:1")["bound"] == 0


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("real", REAL)
@pytest.mark.parametrize("unit", ["Relu", "Sigmoid", "trees"])
def test_fairness_encloses_what_one_feature_can_change(milpc, seed, real, unit):
    random = np.random.default_rng(seed)
    model = (
        Forest.draw(random, 3, 8, scale=2)
        if unit == "trees"
        else Mlp.draw(random, [3, 6, 5, 1], unit)
    )
    found = ask(
        milpc,
        "fairness",
        model.save("m.onnx"),
        BOX,
        "--integer",
        1,
        *real,
        flags=("--inputs", 1, "--gap", 0.1),
    )
    assert_encloses(found, np.ptp(over_grid(model, 3, 33)[:, ::16], axis=1).max(), noise=1e-4)
    assert found["x"][::2] == found["other_x"][::2]
    assert {found["x"][1], found["other_x"][1]} <= {-1, 0, 1}


@pytest.mark.parametrize("command", [("compare", "other.onnx"), ("lipschitz",), ("monotone",)])
def test_a_proof_of_a_relation_fails_on_another_model(milpc, command):
    flags = ("--rising", 0, "--only", 0) * (command[0] == "monotone")
    ask(milpc, command[0], "abs.onnx", *command[1:], "--box=0:1", flags=flags)
    Mlp([(np.array([[-3, 1], [1, 1]]), [1, 0]), (np.eye(2), [0, 0])]).save("abs.onnx")
    assert "valid" not in milpc.check("abs.onnx", *command[1:], "--box=0:1", "p", status=1).stdout


@pytest.mark.parametrize(("sign", "verdict"), [(">=", "unsat"), ("<=", "sat")])
def test_a_query_on_two_copies_is_asked_of_the_slopes(milpc, sign, verdict):
    model = leaning(np.random.default_rng(0), "Relu", 8)
    sides = [
        f"(assert (and (>= {v}[0,{i}] -1.0) (<= {v}[0,{i}] 1.0)))" for v in "AC" for i in range(3)
    ]
    Path("q.vnnlib").write_text(f"""(vnnlib-version <2.0>)
        (declare-network f (declare-input A real [1,3]) (declare-output B real [1,1]))
        (declare-network g (equal-to f) (declare-input C real [1,3]) (declare-output D real [1,1]))
        {" ".join(sides)}
        (assert (and ({sign} A[0,0] C[0,0]) (== A[0,1] C[0,1]) (== A[0,2] C[0,2])))
        (assert (> D[0,0] B[0,0]))""")
    source = ("q.vnnlib", f"--network=f={model.save('m.onnx')}")
    found = milpc.json("verify", *source, "--proof", "p")
    assert found["verdict"] == verdict
    if verdict == "unsat":
        assert milpc.check(*source, "p").stdout.startswith("valid")
    else:
        assert found["x"][1:3] == found["x"][4:]
        assert model(found["x"][3:]) > model(found["x"][:3])


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("compare abs.onnx digits.onnx --box=0:1", 1, "2 and 64 inputs"),
        ("compare abs.onnx --box=0:1", 2, "two models"),
        ("compare abs.onnx other.onnx --box=0:1 --limit 0.1 --expect holds", 1, "is violated"),
        ("compare abs.onnx other.onnx --box=0:1 --expect holds", 2, "--limit"),
        ("monotone abs.onnx --box=0:1 --rising 0", 1, "say which"),
        ("monotone abs.onnx --box=0:1 --rising 2 --only 0", 1, "no X_2"),
        ("monotone abs.onnx --box=0:1 --rising 1 --falling 0-1 --only 0", 1, "both rise and fall"),
        ("lipschitz abs.onnx --box=0:1 --only 2", 1, "no Y_2"),
        ("fairness abs.onnx --box=0:1", 2, "--inputs"),
    ],
)
def test_a_faulty_question_is_refused_by_name(milpc, words, status, message):
    assert message in milpc(*words.split(), status=status).stderr


def test_assertions_on_outputs_do_not_empty_the_region(milpc):
    assert milpc.json("compare", "abs.onnx", "other.onnx", "unsat.vnnlib")["reached"] == 0.25


@pytest.mark.parametrize("real", REAL)
@pytest.mark.parametrize("kind", ["float", "double"])
@pytest.mark.parametrize(("height", "status"), [(0, "unknown"), (0.01, "unbounded")])
def test_a_step_whose_sides_meet_is_no_jump(milpc, real, kind, height, status):
    text = f"""<ir_version: 8, opset_import: ["" : 17]> g ({kind}[1] x) => ({kind}[1] y)
        <{kind} knot = {{0.5}}, {kind} root = {{{0.5 - height}}}>
        {{ d = Sub(x, knot)  side = Sign(d)  e = Sub(x, root)  y = Mul(side, e) }}"""
    onnx.save(onnx.parser.parse_model(text), "m.onnx")
    found = milpc.json("lipschitz", "m.onnx", "--box=0.4995:0.5005", *real)
    assert (found["status"], found["bound"]) == (status, None)
    if not height:
        limited = milpc.json("lipschitz", "m.onnx", "--box=0.4995:0.5005", "--limit=1.001", *real)
        assert limited["status"] != "violated"
