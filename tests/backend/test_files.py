"""The files that `milpc compile` writes, in the four solvers that should read them alike."""

import json
import os
import re
import subprocess
from pathlib import Path

import highspy
import numpy as np
import onnx
import onnxruntime
import pyscipopt
import pytest
from onnx import TensorProto, helper, numpy_helper

MILPC = os.environ.get("MILPC", "build/milpc")
FULL = ("--relu", "full", "--maxpool", "full")


def output_of(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=True)
    return done.stdout


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Conv, ReLU, a padded MaxPool and Gemm, under names that no format allows."""
    random = np.random.default_rng(1)
    shapes = {"k": (2, 1, 2, 2), "w": (8, 2)}
    weights = [
        numpy_helper.from_array(random.normal(size=s).astype("f"), n) for n, s in shapes.items()
    ]
    window = {"kernel_shape": [2, 2], "strides": [2, 2], "pads": [1, 1, 1, 1]}
    nodes = [
        helper.make_node("Conv", ["x", "k"], ["c"], "End\nENDATA"),
        helper.make_node("Relu", ["c"], ["r"], "a + b <= 3: é"),
        helper.make_node("MaxPool", ["r"], ["p"], "/pool", **window),
        helper.make_node("Flatten", ["p"], ["f"]),
        helper.make_node("MatMul", ["f", "w"], ["y"], "*"),
    ]
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 1, 4, 4])
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 2])
    graph = helper.make_graph(nodes, "pooled", [x], [y], weights)
    path = tmp_path_factory.mktemp("model") / "pooled.onnx"
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path
    )
    return path


def solved_in_highs(path):
    highs = highspy.Highs()
    highs.silent()
    highs.setOptionValue("mip_rel_gap", 1e-7)
    assert highs.readModel(str(path)) != highspy.HighsStatus.kError
    highs.run()
    return highs


def by_highs(path):
    highs = solved_in_highs(path)
    if highs.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
        return None
    assert highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return highs.getObjectiveValue()


def by_scip(path, quick=True):
    scip = pyscipopt.Model()
    scip.hideOutput()
    scip.readProblem(str(path))
    if quick:
        scip.setPresolve(pyscipopt.SCIP_PARAMSETTING.FAST)
        scip.setSeparating(pyscipopt.SCIP_PARAMSETTING.OFF)
    scip.optimize()
    return None if scip.getStatus() == "infeasible" else scip.getObjVal()


def by_default_scip(path):
    return by_scip(path, quick=False)


def by_cbc(path):
    solution = path.with_suffix(".txt")
    output_of("cbc", path, "cuts", "off", "heuristics", "off", "solve", "solution", solution)
    verdict = solution.read_text().splitlines()[0]
    return None if "nfeasible" in verdict else float(verdict.split()[-1])


def by_glpsol(path):
    kind = "--lp" if path.suffix == ".lp" else "--freemps"
    report = output_of("glpsol", kind, path, "-o", "/dev/stdout")
    if re.search(r"HAS NO (PRIMAL |INTEGER )?FEASIBLE SOLUTION", report):
        return None
    return float(re.search(r"objective = (\S+)", report)[1])


SOLVERS = (by_highs, by_scip, by_cbc, by_glpsol)


def solution_of(path):
    highs = solved_in_highs(path)
    return dict(zip(highs.getLp().col_names_, highs.getSolution().col_value, strict=True))


@pytest.mark.parametrize("suffix", [".mps", ".lp"])
@pytest.mark.parametrize("form", [(), FULL], ids=["reduced", "full"])
def test_all_solvers_find_the_networks_maximum(model, tmp_path, suffix, form):
    path = tmp_path / f"out{suffix}"
    objective = "--maximize", "Y_0 - 0.5*X_3 + 10"
    output_of(
        MILPC, "compile", model, "--box=-1:1", *objective, *form, "--prefix", "e_", "-o", path
    )
    values = solution_of(path)
    x = np.array([values[f"e_X_{i}"] for i in range(16)], "f")
    y = onnxruntime.InferenceSession(model).run(None, {"x": x.reshape(1, 1, 4, 4)})[0]
    wanted = (y[0, 0] - 0.5 * x[3] + 10) * (-1 if suffix == ".mps" else 1)
    assert [solve(path) for solve in SOLVERS] == pytest.approx([wanted] * 4, rel=1e-5)


@pytest.mark.parametrize("suffix", [".mps", ".lp"])
@pytest.mark.parametrize(
    ("assertion", "wanted"),
    [
        ("(or (>= Y_0 Y_1) (and (<= X_0 0) (>= Y_1 1)))", 0),
        ("(>= Y_0 1e6)", None),
        ("(>= (+ X_0 X_1) 3)", None),
        ("(and " + " ".join(f"(= X_{i} 0.5)" for i in range(16)) + ")", 0),
    ],
    ids=["disjunction", "refuted", "no input", "one point"],
)
def test_all_solvers_agree_on_feasibility(model, tmp_path, suffix, assertion, wanted):
    names = [f"X_{i}" for i in range(16)]
    lines = [f"(declare-const {name} Real)" for name in (*names, "Y_0", "Y_1")]
    lines += [f"(assert (and (>= {name} -1) (<= {name} 1)))" for name in names]
    spec, path = tmp_path / "spec.vnnlib", tmp_path / f"out{suffix}"
    spec.write_text("\n".join([*lines, f"(assert {assertion})"]))
    output_of(MILPC, "compile", model, spec, "-o", path)
    assert [solve(path) for solve in SOLVERS] == [wanted] * 4


@pytest.mark.parametrize("eps", [1e-7, 1e-6, 1e-5])
def test_a_narrow_region_stays_feasible_beside_tiny_weights(tmp_path, eps):
    """Weight decay has left the digits model with weights near 1e-15."""
    digits, path = Path(__file__).parents[2] / "examples/digits", tmp_path / "out.mps"
    model, center = digits / "digits.onnx", digits / "digit.txt"
    region = "--center", center, "--eps", eps
    output_of(MILPC, "compile", model, *region, "--minimize", "Y_3", *FULL, "-o", path)
    image = np.loadtxt(center, "f").reshape(1, 1, 8, 8)
    wanted = onnxruntime.InferenceSession(model).run(None, {"image": image})[0][0, 3]
    assert [by_highs(path), by_scip(path)] == pytest.approx([wanted] * 2, abs=1e-3)


class Scaled:
    """One seeded network on [-1, 1]^3, restated in other units and with offsets."""

    def __init__(self, folder, seed=0, x=1, y=1, hidden=1, x_offset=0, y_offset=0):
        random = np.random.default_rng(seed)
        a, b, c = (random.normal(size=shape) / 2 for shape in ((3, 6), (6, 6), (6, 1)))
        self.plain = lambda point: (np.maximum(np.maximum(point @ a + 0.1, 0) @ b, 0) @ c)[0]
        self.x, self.y, self.x_offset, self.y_offset = np.ones(3) * x, y, x_offset, y_offset
        hidden = np.resize(hidden, 6)
        arrays = {
            "a": a / self.x[:, None] * hidden,
            "a0": (0.1 - x_offset * a.sum(0)) * hidden,
            "b": b / hidden[:, None],
            "c": c * y,
            "c0": np.full(1, y_offset * y, float),
        }
        nodes = [
            helper.make_node("Gemm", ["x", "a", "a0"], ["g"]),
            helper.make_node("Relu", ["g"], ["h"]),
            helper.make_node("MatMul", ["h", "b"], ["k"]),
            helper.make_node("Relu", ["k"], ["r"]),
            helper.make_node("Gemm", ["r", "c", "c0"], ["y"]),
        ]
        source = helper.make_tensor_value_info("x", TensorProto.DOUBLE, [1, 3])
        weights = [numpy_helper.from_array(array, name) for name, array in arrays.items()]
        graph = helper.make_graph(nodes, "g", [source], [onnx.ValueInfoProto(name="y")], weights)
        self.model, self.spec = folder / "units.onnx", folder / "units.vnnlib"
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), self.model)

    def output(self, plain):
        return float((plain + self.y_offset) * self.y)

    def run(self, command, *flags, assertion=None):
        lines = [f"(declare-const {name} Real)" for name in ("X_0", "X_1", "X_2", "Y_0")]
        for i, unit in enumerate(self.x):
            lines.append(f"(assert (>= X_{i} {(self.x_offset - 1) * unit}))")
            lines.append(f"(assert (<= X_{i} {(self.x_offset + 1) * unit}))")
        self.spec.write_text("\n".join(lines + [f"(assert {assertion})"] * bool(assertion)))
        return output_of(MILPC, command, self.model, self.spec, "--json", *flags)


def plain_maximum(folder, seed):
    return json.loads(Scaled(folder, seed).run("optimize", "--maximize", "Y_0"))["objective"]


SAFE_UNITS = [
    {"x": 1e6},
    {"x": 1e8, "y": 1e8},
    {"y": 1e9},
    {"x": 1e-8},
    {"x": (1e7, 1, 1e-7)},
    {"hidden": 1e9},
    {"hidden": 1e-9},
    {"hidden": (1e8, 1, 1e-8)},
    {"x_offset": 1e9},
    {"x": 1e-6, "x_offset": 1e6},
]
UNSAFE_UNITS = [
    {"x": 1e10},
    {"x": 1e-12},
    {"y": 1e13},
    {"y": 1e-6},
    {"x": 1e6, "x_offset": 2000},
    {"x": (1e25, 1, 1e-25), "y": 1e-20},
]


@pytest.mark.parametrize("units", SAFE_UNITS, ids=str)
@pytest.mark.parametrize(("seed", "suffix"), [(0, ".lp"), (1, ".mps")])
def test_units_do_not_change_the_optimum(tmp_path, units, seed, suffix):
    wanted = plain_maximum(tmp_path, seed) * (-1 if suffix == ".mps" else 1)
    network, path = Scaled(tmp_path, seed, **units), tmp_path / f"out{suffix}"
    network.run("compile", "--maximize", "Y_0", "-o", path)
    found = [solve(path) / network.y for solve in (*SOLVERS, by_default_scip)]
    assert found == pytest.approx([wanted] * 5, abs=1e-5)


@pytest.mark.parametrize("units", [*SAFE_UNITS, {"y": 1e-6}, {"y_offset": 1e8}], ids=str)
def test_units_do_not_change_feasibility(tmp_path, units):
    top = plain_maximum(tmp_path, 2)
    network, path = Scaled(tmp_path, 2, **units), tmp_path / "out.mps"
    for margin, wanted in ((-1e-3, 0), (1e-3, None)):
        network.run("compile", "-o", path, assertion=f"(>= Y_0 {network.output(top + margin)})")
        assert [by_highs(path), by_default_scip(path)] == [wanted] * 2


@pytest.mark.parametrize("units", [*SAFE_UNITS, {"y_offset": 1e8}], ids=str)
def test_inputs_fixed_in_the_users_units_give_the_output_in_them(tmp_path, units):
    network, path = Scaled(tmp_path, 3, **units), tmp_path / "out.lp"
    network.run("compile", "-o", path)
    highs, point = solved_in_highs(path), np.array([0.9, -0.7, 0.4])
    for i, value in enumerate((point + network.x_offset) * network.x):
        highs.changeColBounds(highs.getColByName(f"X_{i}")[1], value, value)
    highs.run()
    found = highs.getSolution().col_value[highs.getColByName("Y_0")[1]]
    assert found == pytest.approx(network.output(network.plain(point)), abs=1e-5 * network.y)


@pytest.mark.parametrize("units", UNSAFE_UNITS, ids=str)
@pytest.mark.parametrize("suffix", [".lp", ".mps"])
def test_unsafe_units_are_refused_unless_scaled(tmp_path, units, suffix):
    wanted = plain_maximum(tmp_path, 4)
    network, path = Scaled(tmp_path, 4, **units), tmp_path / f"out{suffix}"
    for objective in ((), ("--maximize", "Y_0")):
        with pytest.raises(subprocess.CalledProcessError) as refusal:
            network.run("compile", *objective, "-o", path)
        assert re.search("units.*--scaled", refusal.value.stderr)
        assert not path.exists()

    report = json.loads(network.run("compile", "--maximize", "Y_0", "--scaled", "-o", path))
    noted = re.findall(r"(\w+) is in units of 2\^(\S+)", path.read_text())
    names = ("X_0", "X_1", "X_2", "Y_0", "objective")
    scales = [2.0 ** int(dict(noted).get(name, 0)) for name in names]
    assert scales == [*report["x_scales"], *report["y_scales"], report["objective_scale"]]
    factor = scales[4] / network.y * (-1 if suffix == ".mps" else 1)
    assert [solve(path) * factor for solve in SOLVERS] == pytest.approx([wanted] * 4, abs=1e-5)
    columns = solution_of(path)
    values = np.array([columns[name] for name in names[:4]]) * scales[:4]
    point = values[:3] / network.x - network.x_offset
    assert [network.plain(point), values[3] / network.y] == pytest.approx([wanted] * 2, abs=1e-5)


@pytest.mark.parametrize(
    ("units", "objective"), [({}, "1e-9*Y_0"), ({"x_offset": 1e12}, "Y_0")], ids=str
)
def test_a_tiny_objective_or_a_vast_offset_is_refused(tmp_path, units, objective):
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        Scaled(tmp_path, **units).run("compile", "--minimize", objective, "-o", tmp_path / "a.lp")
    assert "units" in refusal.value.stderr


def test_selectors_are_named_after_their_windows(model, tmp_path):
    path = tmp_path / "out.mps"
    counts = json.loads(
        output_of(MILPC, "compile", model, "--box=-1:1", *FULL, "-o", path, "--json")
    )
    found = re.findall(r"_pool_z_(\d)_(\d)_(\d)_from_(\d)_(\d)_(\d) ", path.read_text())
    cells = np.ndindex(2, 3, 3)
    wanted = {(c, (h + 1) // 2, (w + 1) // 2, c, h, w) for c, h, w in cells}
    assert {tuple(map(int, name)) for name in found} == wanted
    assert counts["maxpool_binaries"] == len(wanted)
