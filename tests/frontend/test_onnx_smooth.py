"""Networks with smooth units, against onnxruntime on a grid."""

import os
import re

import highspy
import numpy as np
import onnx
import pytest
from onnx_models import Builder, ask, evaluate, reference, refusal, run, save
from onnx_random import RandomBuilder
from onnx_smooth import LAYERS, random_network

SEEDS = range(int(os.environ.get("MILPC_SEEDS", len(LAYERS))))
SIDE = np.linspace(-1, 1, 81, dtype=np.float32)
GRID = np.stack(np.meshgrid(SIDE, SIDE), -1).reshape(-1, 2)
# Between float32 and the reals.
CLOSE = 2e-4


def outputs(model, points):
    return reference(model, [np.float32(points)])[0].astype(float)


def query(path, *assertions, inputs=2, results=2, box=(-1, 1)):
    lines = [f"(declare-const X_{i} Real)" for i in range(inputs)]
    lines += [f"(declare-const Y_{j} Real)" for j in range(results)]
    lines += [f"(assert (<= {box[0]} X_{i} {box[1]}))" for i in range(inputs if box else 0)]
    spec = path.with_suffix(".vnnlib")
    spec.write_text("\n".join(lines + [f"(assert {text})" for text in assertions]))
    return spec


def in_version_two(spec):
    """Only that has products."""
    text = re.sub(r"\(declare-const.*", "", spec.read_text())
    network = "(declare-network f (declare-input X real [1,2]) (declare-output Y real [1,2]))"
    spec.write_text("(vnnlib-version <2.0>)" + network + re.sub(r"_(\d)", r"[0,\1]", text))
    return spec


def single(function, folder, shape=(1, 2)):
    b = Builder(20)
    return save(b.model(function(b, b.input(shape))), folder)


def check_maximum(model, path, spec, objective, function, points, *flags):
    """No point beats the bound, and the optimum is a value that the model takes."""
    found = ask("optimize", path, spec, "--maximize", objective, "--timeout=30", *flags)
    best = function(points, outputs(model, points)).max()
    size = CLOSE * max(1, abs(best))
    assert found["status"] == "optimal"
    assert found["bound"] >= best - size
    x = np.array([found["x"]])
    assert function(x, outputs(model, x))[0] == pytest.approx(found["objective"], abs=size)
    return found


@pytest.mark.parametrize("seed", SEEDS)
def test_values_bounds_optima_and_verdicts_agree_with_onnxruntime(seed, tmp_path):
    model = random_network(seed)
    path = save(model, tmp_path)
    y = outputs(model, GRID)
    np.testing.assert_allclose(evaluate(path, [GRID[100]]), y[100], CLOSE, CLOSE)
    level = ("ibp", "crown", "alpha", "milp")[seed % 4]
    found = ask("bounds", path, "--box=-1:1", "--bounds", level)
    assert (found["lower"] <= y.min(0)).all() and (y.max(0) <= found["upper"]).all()
    point = ",".join(f"{v}:{v}" for v in GRID[200].tolist())
    found = ask("bounds", path, f"--box={point}")
    assert (found["lower"] <= y[200]).all() and (y[200] <= found["upper"]).all()

    top = check_maximum(model, path, query(path), "Y_0", lambda x, y: y[:, 0], GRID)["bound"]
    step = 0.02 * (1 + abs(top))
    flags = ["--real"] * (seed % 2)
    assert ask("verify", path, query(path, f"(>= Y_0 {top + step})"), *flags)["verdict"] == "unsat"
    below = query(path, f"(>= Y_0 {top - step / 8})")
    found = ask("verify", path, below, "--no-attack", *flags)
    assert found["verdict"] == "sat" and outputs(model, [found["x"]])[0, 0] >= top - step / 8


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_optima_under_constraints(seed, tmp_path):
    model = random_network(1000 + seed)
    path = save(model, tmp_path)
    y = outputs(model, GRID)[:, 1]
    limit = np.median(y) + 1e-3
    disc = "(<= (+ (* X_0 X_0) (* X_1 X_1)) 1.5)"
    spec = in_version_two(query(path, f"(<= Y_1 {limit})", disc))
    inside = GRID[(y < limit - CLOSE) & ((GRID**2).sum(1) < 1.499)]
    revenue = lambda x, y: (x[:, 0] + 2) * y[:, 0]  # noqa: E731
    found = check_maximum(model, path, spec, "(X_0 + 2) * Y_0", revenue, inside, "--gap=1e-4")
    assert found["y"][1] <= limit + 1e-8 and np.square(found["x"]).sum() <= 1.5 + 1e-8
    line = np.stack([SIDE, 0.25 - SIDE / 2], 1)
    spec = query(path, "(= (+ X_0 (* 2 X_1)) 0.5)")
    check_maximum(model, path, spec, "Y_0", lambda x, y: y[:, 0], line)
    whole = GRID[GRID[:, 0] % 1 == 0]
    check_maximum(model, path, query(path), "Y_0", lambda x, y: y[:, 0], whole, "--integer=0")


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_a_jump_after_smooth_units(seed, tmp_path):
    model = random_network(2000 + seed, jumps=True)
    path = save(model, tmp_path)
    top = outputs(model, GRID)[:, 0].max()
    reached = ask("verify", path, query(path, f"(>= Y_0 {top - 0.01})"), "--no-attack")
    assert reached["verdict"] == "sat" and outputs(model, [reached["x"]])[0, 0] >= top - 0.01
    found = ask("optimize", path, query(path), "--maximize=Y_0", "--gap=1e-3", "--timeout=20")
    assert top - CLOSE <= found["bound"] <= found["objective"] + 0.05


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_many_inputs(seed, tmp_path):
    """Past 64 inputs, only units are split."""
    model = random_network(3000 + seed, inputs=80)
    path = save(model, tmp_path)
    spec = query(path, inputs=80, box=(-0.05, 0.05))
    found = ask("optimize", path, spec, "--maximize=Y_0", "--gap=1e-2", "--timeout=1")
    corners = 0.05 * np.sign(np.random.default_rng(seed).normal(size=(500, 80)))
    y = outputs(model, [found["x"], *corners])[:, 0]
    assert (
        y[0] == pytest.approx(found["objective"], abs=CLOSE) and y.max() <= found["bound"] + CLOSE
    )
    spec = query(path, f"(>= Y_0 {y[0] - 2 * CLOSE})", inputs=80, box=(-0.05, 0.05))
    assert ask("verify", path, spec, "--no-attack", "--timeout=1")["verdict"] != "unsat"


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_many_boxes(seed, tmp_path):
    model = random_network(4000 + seed)
    path = save(model, tmp_path)
    y = outputs(model, GRID)[:, 0].reshape(81, 81)
    cases = []
    for k in range(80):
        box = f"(<= {SIDE[k]} X_0 {SIDE[k + 1]}) (= X_1 {SIDE[k // 10 * 10]})"
        cases.append((box, y[k // 10 * 10, k : k + 2].max()))

    def verdict(lowered):
        limits = [top + (-1e-3 if k == lowered else 0.3) for k, (_, top) in enumerate(cases)]
        parts = [f"(and {box} (>= Y_0 {v}))" for (box, _), v in zip(cases, limits, strict=True)]
        return ask("verify", path, query(path, f"(or {' '.join(parts)})"), "--no-attack")["verdict"]

    assert (verdict(None), verdict(seed % 80)) == ("unsat", "sat")


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_a_program_keeps_every_point_within_its_tolerance(seed, tmp_path):
    model = random_network(5000 + seed + seed // 18)
    path, written = save(model, tmp_path), tmp_path / "out.mps"
    refused = run("compile", path, "--box=0:0.25", "-o", written)
    assert refused.returncode == 1 and "--tolerance" in refused.stderr
    report = ask("compile", path, "--box=0:0.25", "--tolerance=0.02", "-o", written)
    assert report["error"] <= 0.02 and report["smooth_binaries"] <= report["binaries"]
    solver = highspy.Highs()
    solver.silent()
    solver.readModel(str(written))
    x = np.float32(np.random.default_rng(seed).uniform(0, 0.25, 2))
    for i, value in enumerate(x):
        solver.changeColBounds(solver.getColByName(f"X_{i}")[1], value, value)
    y, column = outputs(model, [x])[0, 0], solver.getColByName("Y_0")[1]
    for sign in (1, -1):
        solver.changeColCost(column, sign)
        solver.run()
        assert solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
        beyond = sign * (y - solver.getSolution().col_value[column])
        assert -CLOSE <= beyond <= report["error"] + CLOSE


def test_no_tolerance_passes_a_jump_or_needs_too_many_pieces(tmp_path):
    words = ("--box=-2:2", "-o", tmp_path / "out.lp")
    path = single(lambda b, x: b("Sign", b("Tanh", x)), tmp_path)
    assert "(Sign) jumps" in run("compile", path, *words, "--tolerance=0.1").stderr
    path = single(lambda b, x: b("Tanh", x), tmp_path)
    assert "pieces" in run("compile", path, *words, "--tolerance=1e-12").stderr
    assert "--method" in run("verify", path, "--box=-2:2", "--method=milp").stderr


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("layer", "unit"),
    [("silu", "silu"), ("swish", "silu"), ("gelu_by_erf", "gelu"), ("gelu_by_tanh", "gelu_tanh")],
)
def test_a_spelled_out_curve_is_one_unit(layer, unit, seed, tmp_path):
    b = RandomBuilder(np.random.default_rng(seed), 24)
    y = LAYERS[layer](b, b("Add", b("MatMul", b.input([1, 2]), b.weights(2, 4)), b.weights(4)))
    kinds = re.findall(r"= (\w+)\(", run("ir", save(b.model(y), tmp_path)).stdout)
    assert set(kinds) - {"input", "dense", "affine"} == {unit}


def test_a_product_that_only_resembles_a_silu_stays_a_product(tmp_path):
    path = single(lambda b, x: b("Mul", x, b("Sigmoid", b("Add", x, 1.0))), tmp_path)
    assert evaluate(path, [[1, -2]]) == pytest.approx([1 / (1 + np.exp(-2)), -2 / (1 + np.e)])


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda b, x: b("Div", 1.0, x), "divide by zero"),
        (lambda b, x: b("Pow", b("Mul", x, x), -1.0), "divide by zero"),
        (lambda b, x: b("Log", b("Add", x, 1.0)), "not positive"),
        (lambda b, x: b("Sqrt", b("Add", x, 0.999)), "negative"),
        (lambda b, x: b("Exp", b("Mul", x, 800.0)), "overflow"),
    ],
)
def test_a_region_that_leaves_a_domain_is_refused_by_name(function, cause, tmp_path):
    message = refusal(single(function, tmp_path), "--real")
    assert cause in message and re.search(r"node 't\d'", message)


def test_an_argument_is_tightened_before_it_is_refused(tmp_path):
    """sin² + cos² is 1, which only a search shows, and x₀ − x₁ is kept from 0 by a constraint."""

    def function(b, x):
        waves = [b(op, b("Mul", x, 4.0)) for op in ("Sin", "Cos")]
        return b("Log", b("Sub", b("Add", *[b("Mul", w, w) for w in waves]), 0.9))

    found = ask("bounds", single(function, tmp_path), "--box=-1:1")
    assert found["lower"][0] <= np.log(0.1) <= found["upper"][0]
    path = single(lambda b, x: b("Reciprocal", b("MatMul", x, [[-1.0], [1.0]])), tmp_path)
    spec = query(path, "(>= (- X_0 X_1) 0.5)", results=1)
    assert ask("optimize", path, spec, "--minimize=Y_0")["objective"] == pytest.approx(-2, abs=1e-5)


@pytest.mark.parametrize(
    ("assertion", "verdict"),
    [
        ("(>= (* X[0,0] Y[0,1]) 0.77)", "unsat"),
        ("(>= (* X[0,0] Y[0,1]) 0.76)", "sat"),
        ("(>= (* 2.0 X[0,0] (- Y[0,1] 1.0)) 3.6)", "unsat"),
        ("(<= (/ 1.0 (+ Y[0,0] 2.0)) 0.37)", "sat"),
        ("(<= (/ 1.0 (+ Y[0,0] 2.0)) 0.36)", "unsat"),
    ],
)
@pytest.mark.parametrize("kind", ["real", "float32"])
def test_products_in_a_query(assertion, verdict, kind, tmp_path):
    path = single(lambda b, x: b("Tanh", x), tmp_path)
    spec = tmp_path / "q.vnnlib"
    spec.write_text(
        f"(vnnlib-version <2.0>)(declare-network f (declare-input X {kind} [1,2])"
        f"(declare-output Y {kind} [1,2]))(assert (<= -1.0 X[0,0] 1.0))"
        f"(assert (<= -1.0 X[0,1] 1.0))(assert {assertion})"
    )
    assert ask("verify", path, spec)["verdict"] == verdict


def test_a_softplus_with_a_threshold_is_split_at_its_jump(tmp_path):
    path = single(lambda b, x: b("Where", b("Greater", x, 20.0), x, b("Softplus", x)), tmp_path)
    found = ask("optimize", path, "--box=-100:100", "--minimize=Y_0")
    assert found["status"] == "optimal" and abs(found["bound"]) < 1e-3


@pytest.mark.parametrize(("kind", "op"), [("f8", "Gelu"), ("f2", "LayerNormalization")])
def test_bounds_hold_the_runtimes_value_in_other_types(kind, op, tmp_path):
    b = Builder(20)
    x = b.input([1, 3], kind=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(kind)))
    y = b(op, x, approximate="tanh") if op == "Gelu" else b(op, x, np.ones(3, kind))
    model, point = b.model(y), np.array([[-0.64, 2, 0.3]], kind)
    box = ",".join(f"{v}:{v}" for v in point[0].tolist())
    found, y = ask("bounds", save(model, tmp_path), f"--box={box}"), reference(model, [point])[0][0]
    assert (found["lower"] <= y).all() and (y <= found["upper"]).all()


def test_ir_shows_a_refused_model_and_a_refusal_names_every_operator(tmp_path):
    def function(b, x):
        for op in ["Atan"] * 40 + ["Relu", "Softsign", "Cosh"]:
            x = b(op, x)
        return x

    path = single(function, tmp_path)
    assert set(re.findall(r"' \((\w+)\)", refusal(path))) == {"Atan", "Softsign", "Cosh"}
    for region in ([], ["--box=0:1"]):
        shown = run("ir", path, *region).stdout
        assert shown.count("= unsupported(%") == 42 and "= relu(" in shown
    for form in ("json", "dot", "html"):
        assert "not supported" in run("ir", path, "--format", form).stdout
