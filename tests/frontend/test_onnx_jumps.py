"""Jumps, discrete inputs and int8, against onnxruntime at every point of a small region."""

import itertools

import highspy
import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper
from onnx_jumps import WIDTH, Jumps
from onnx_models import Builder, ask, box_query, evaluate, reference, run, save

WHOLE = ("--box=-2:2", "--integer", "0-2")


def outputs(model, points):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return np.array([session.run(None, {"x": np.float32([x])})[0].item() for x in points])


def query(path, assertions, inputs=WIDTH, reach=2):
    return box_query(path, [(-reach, reach)] * inputs, *assertions)


def file_maximum(path, *region):
    ask("compile", path, *region, "--maximize", "Y_0", "-o", path.with_suffix(".lp"))
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("mip_rel_gap", 0)
    solver.readModel(str(path.with_suffix(".lp")))
    solver.run()
    assert solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return solver.getObjectiveValue()


@pytest.mark.parametrize("seed", range(24))
def test_whole_inputs_give_what_brute_force_does(seed, tmp_path):
    model = Jumps(seed, simple=seed % 2).model(depth=2)
    path = save(model, tmp_path)
    points = list(itertools.product(range(-2, 3), repeat=WIDTH))
    values = outputs(model, points)
    top, near = values.max(), 1e-4 * (1 + np.abs(values).max())
    assert evaluate(path, [points[seed % 125]]) == pytest.approx(values[seed % 125], abs=near)
    bounds = ask("bounds", path, *WHOLE)
    assert bounds["lower"][0] <= values.min() and top <= bounds["upper"][0]
    best = ask("optimize", path, *WHOLE, "--maximize", "Y_0")
    # On a riser, an integer kernel may round either way.
    ties = seed % 2 and any(node.op_type == "QuantizeLinear" for node in model.graph.node)
    assert best["status"] == "optimal" or (ties and best["status"] == "unknown")
    assert best["bound"] == pytest.approx(top, abs=near)
    assert outputs(model, [best["x"]]) == pytest.approx(best["objective"], abs=near)
    assert file_maximum(path, *WHOLE) == pytest.approx(top, abs=near)
    for flags in (["--real", "--no-attack"], []):
        below = ask("verify", path, query(path, [f"(>= Y_0 {top - near})"]), *WHOLE[1:], *flags)
        above = ask(
            "verify", path, query(path, [f"(>= Y_0 {top + 10 * near})"]), *WHOLE[1:], *flags
        )
        doubtful = ties and not flags
        assert below["verdict"] == "sat" or (doubtful and below["verdict"] == "unknown")
        assert above["verdict"] == "unsat" or (doubtful and above["verdict"] == "unknown")
        assert below["x"] is None or outputs(model, [below["x"]]) >= top - near


@pytest.mark.parametrize("seed", range(100, 112))
def test_no_sample_beats_a_bound_and_the_optimum_is_on_its_own_side(seed, tmp_path):
    model = Jumps(seed, simple=False).model(depth=1 + seed % 2)
    path = save(model, tmp_path)
    values = outputs(
        model, np.random.default_rng(seed).uniform(-1.2, 1.2, (2000, WIDTH)).clip(-1, 1)
    )
    best = ask("optimize", path, "--box=-1:1", "--maximize", "Y_0", "--gap", 1e-3, "--timeout", 20)
    assert values.max() <= best["bound"] + 1e-5
    assert outputs(model, [best["x"]]) == pytest.approx(best["objective"], abs=1e-4)
    # Only an equation, which a float32 run does not meet, can hold more than any point shows.
    assert best["status"] == "optimal" or any(node.op_type == "Equal" for node in model.graph.node)
    bounds = ask("bounds", path, "--box=-1:1")
    assert bounds["lower"][0] <= values.min() and values.max() <= bounds["upper"][0]


STEPS = {
    "Floor": lambda b, x: b("Floor", x),
    "Ceil": lambda b, x: b("Ceil", x),
    "Round": lambda b, x: b("Round", x),
    "Sign": lambda b, x: b("Sign", b("Sub", x, 1.0)),
    "Cast": lambda b, x: b("Cast", x, to=TensorProto.INT32),
    "Greater": lambda b, x: b("Greater", x, 1.5),
    "LessOrEqual": lambda b, x: b("LessOrEqual", 1.5, x),
    "QuantizeLinear": lambda b, x: b("QuantizeLinear", x, 1.0, np.int8(126)),
}


@pytest.mark.parametrize("name", STEPS)
def test_a_riser_and_its_neighbouring_floats_keep_their_sides(name, tmp_path):
    b = Builder()
    model = b.model(b("Cast", STEPS[name](b, b.input([1, 1])), to=TensorProto.FLOAT))
    path = save(model, tmp_path)
    for riser in np.float32([-1, 0.5, 1, 1.5]):
        points = [float(np.nextafter(riser, np.float32(end))) for end in (-9, riser, 9)]
        for ends in (points[:2], points[1:]):
            values = outputs(model, [[x] for x in ends])
            found = ask("bounds", path, f"--box={ends[0]!r}:{ends[1]!r}", "--real")
            assert (found["lower"][0], found["upper"][0]) == (values.min(), values.max())
            assert evaluate(path, [ends[:1]]) == values[0]


def test_opposite_comparisons_never_hold_together(tmp_path):
    b = Builder()
    v = b("MatMul", b.input([1, WIDTH]), [[0.3], [-0.7], [0.9]])
    sides = [b("Cast", b(op, v, 0.1), to=TensorProto.FLOAT) for op in ("Greater", "Less")]
    path = save(b.model(b("Add", *sides)), tmp_path)
    assert ask("verify", path, query(path, ["(> Y_0 1)"]))["verdict"] == "unsat"
    assert file_maximum(path, "--box=-2:2") == pytest.approx(1)


@pytest.mark.parametrize("seed", range(3))
def test_inputs_that_an_or_holds_to_levels(seed, tmp_path):
    random, b, levels = np.random.default_rng(seed), Builder(), (-1.5, 0.1, 2)
    hidden = b(
        "Relu", b("Gemm", b.input([1, 7]), random.normal(size=(7, 12)), random.normal(size=12))
    )
    model = b.model(b("MatMul", hidden, random.normal(size=(12, 1))))
    path = save(model, tmp_path)
    ors = [f"(or {' '.join(f'(= X_{i} {v})' for v in levels)})" for i in range(7)]
    top = outputs(model, itertools.product(levels, repeat=7)).max()
    best = ask("optimize", path, query(path, ors, 7), "--maximize", "Y_0")
    assert (best["status"], best["objective"]) == ("optimal", pytest.approx(top, abs=1e-4))
    assert set(best["x"]) <= set(levels)
    for shift, verdict in ((-1e-3, "sat"), (1e-3, "unsat")):
        spec = query(path, [*ors, f"(>= Y_0 {top + shift})"], 7)
        assert ask("verify", path, spec)["verdict"] == verdict


def test_an_index_outside_its_table_is_outside_the_region(tmp_path):
    b = Builder()
    rows = b("Gather", [[3.0], [-1.0], [2.0]], b.input([1], kind=TensorProto.INT64))
    path = save(b.model(b("Neg", b("Relu", b("Abs", rows)))), tmp_path)
    best = ask("optimize", path, "--box=-9:9", "--maximize", "Y_0")
    assert (best["status"], best["objective"]) == ("optimal", -1) and best["x"][0] in (-2, 1)


@pytest.mark.parametrize("kind", [TensorProto.BOOL, TensorProto.UINT8])
def test_a_narrow_input_stays_in_its_type(kind, tmp_path):
    b = Builder()
    x = b("Cast", b.input([1, 2], kind=kind), to=TensorProto.FLOAT)
    path = save(b.model(b("Neg", b("Abs", b("Gemm", x, [[1.0], [1.0]], [-1.25])))), tmp_path)
    assert ask("optimize", path, "--box=0:1", "--maximize", "Y_0")["objective"] == -0.25
    assert "takes values from 0" in run("bounds", path, "--box=-1:1").stderr


@pytest.mark.parametrize("op", ["QLinearMatMul", "QGemm", "QLinearAdd", "QLinearConv"])
def test_integer_kernels_give_what_onnxruntime_does(op, tmp_path):
    random, b = np.random.default_rng(1), Builder()
    shape = [1, 2, 1, 1] if op == "QLinearConv" else [1, 2]
    x = (b.input(shape, kind=TensorProto.UINT8), 0.11, np.uint8(5))
    weights = random.integers(0, 60, (3, 2), np.uint8)
    scales, bias = [0.013, 0.021, 0.017], random.integers(-900, 900, 3, np.int32)
    zeros, y = np.full(3, 30, np.uint8), (0.0093, np.uint8(100))
    operands = {
        "QLinearMatMul": (*x, weights.T, scales, zeros, *y),
        "QGemm": (*x, weights, scales, zeros, bias, *y),
        "QLinearAdd": (*x, weights, 0.031, np.uint8(30), *y),
        "QLinearConv": (*x, weights[..., None, None], scales, zeros, *y, bias),
    }[op]
    attributes = {"QGemm": {"transB": 1}}.get(op, {})
    domain = "com.microsoft" if op in ("QGemm", "QLinearAdd") else ""
    model = b.model(b(op, *operands, domain=domain, **attributes))
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    path = save(model, tmp_path)
    points = [np.uint8(point).reshape(shape) for point in itertools.product(range(7), repeat=2)]
    values = np.array([reference(model, [point])[0].ravel() for point in points])
    assert evaluate(path, [points[17]]).tolist() == values[17].tolist()
    found = ask("bounds", path, "--box=0:6")
    assert (found["lower"], found["upper"]) == (values.min(0).tolist(), values.max(0).tolist())


def test_the_attack_breaks_a_binarized_network(tmp_path):
    random, b = np.random.default_rng(0), Builder()
    y = b.input([1, 60])
    for rows, columns in itertools.pairwise([60, 400, 200]):
        y = b(
            "Sign",
            b("Gemm", y, np.sign(random.normal(size=(rows, columns))), np.full(columns, 0.5)),
        )
    model = b.model(b("MatMul", y, np.sign(random.normal(size=(200, 1)))))
    path = save(model, tmp_path)
    far = outputs(model, random.uniform(-2, 2, (500, 60))).max() + 40
    found = ask("verify", path, query(path, [f"(>= Y_0 {far})"], 60))
    assert (found["verdict"], found["method"]) == ("sat", "attack")
    assert outputs(model, [found["x"]]) >= far


def test_one_hot_of_a_varying_index_gives_what_onnxruntime_does(tmp_path):
    b = Builder()
    index = b("Cast", b.input([1, 1]), to=TensorProto.INT64)
    hot = b("OneHot", index, 3, np.float32([0.5, 2]))
    model = b.model(b("MatMul", hot, np.float32([[1], [-3], [7]])))
    path = save(model, tmp_path)
    values = outputs(model, [[k] for k in range(-4, 5)])
    for sense, best in (("--maximize", values.max()), ("--minimize", values.min())):
        found = ask("optimize", path, "--box=-4:4", "--integer=0", sense, "Y_0")
        assert found["objective"] == pytest.approx(best)


@pytest.mark.parametrize("method", ["auto", "milp"])
def test_a_point_that_rounding_takes_across_a_riser_is_not_reported(method, tmp_path):
    b = Builder()
    x = b.input([1, 1])
    model = b.model(b("Sub", x, b("Floor", b("Mul", x, 0.7))))
    path = save(model, tmp_path)
    found = ask("optimize", path, "--box=0:10", "--integer=0", "--maximize=Y_0", "--method", method)
    assert found["status"] in ("optimal", "unknown")
    assert outputs(model, [found["x"]]) == pytest.approx(found["objective"], abs=1e-6)


@pytest.mark.parametrize("flags", [[], ["--real"], ["--no-attack"], ["--method=milp"]])
def test_a_strict_bound_leaves_an_integer_whole(flags, tmp_path):
    b = Builder()
    path = save(b.model(b("Mul", b.input([1, 1]), 1.1)), tmp_path)
    spec = query(path, ["(< X_0 2)", "(>= Y_0 1.5)"], inputs=1)
    assert ask("verify", path, spec, "--integer=0", *flags)["verdict"] == "unsat"
    spec = query(path, ["(< X_0 2)", "(>= Y_0 0.5)"], inputs=1)
    assert ask("verify", path, spec, "--integer=0", *flags)["x"] == [1]
    assert ask("optimize", path, spec, "--integer=0", "--maximize=Y_0")["status"] == "optimal"
    assert file_maximum(path, spec, "--integer=0") == pytest.approx(1.1)
