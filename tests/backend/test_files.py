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


def by_scip(path):
    scip = pyscipopt.Model()
    scip.hideOutput()
    scip.readProblem(str(path))
    scip.setPresolve(pyscipopt.SCIP_PARAMSETTING.FAST)
    scip.setSeparating(pyscipopt.SCIP_PARAMSETTING.OFF)
    scip.optimize()
    return None if scip.getStatus() == "infeasible" else scip.getObjVal()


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
        MILPC, "compile", model, "--box=-1:1", *objective, *form, "--prefix", "e1", "-o", path
    )
    values = solution_of(path)
    x = np.array([values[f"e1X_{i}"] for i in range(16)], "f")
    y = onnxruntime.InferenceSession(model).run(None, {"x": x.reshape(1, 1, 4, 4)})[0]
    wanted = (y[0, 0] - 0.5 * x[3] + 10) * (-1 if suffix == ".mps" else 1)
    assert [solve(path) for solve in SOLVERS] == pytest.approx([wanted] * 4, rel=1e-5)


@pytest.mark.parametrize("suffix", [".mps", ".lp"])
@pytest.mark.parametrize(
    ("assertion", "wanted"),
    [
        ("(or (>= Y_0 Y_1) (and (<= X_0 0) (>= Y_1 1)))", 0),
        ("(>= Y_0 1e6)", None),
        ("(>= X_0 2)", None),
        ("(and " + " ".join(f"(= X_{i} 0.5)" for i in range(16)) + ")", 0),
    ],
    ids=["disjunction", "refuted", "empty region", "one point"],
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


@pytest.mark.parametrize(
    ("unit", "hidden"), [(1e10, 1), (1e-9, 1), (1e6, 1e6), (1, 1e9), (1, 1e-9)], ids=str
)
def test_the_units_of_inputs_and_layers_do_not_change_the_optimum(tmp_path, unit, hidden):
    def minimum(unit, hidden):
        random = np.random.default_rng(1)
        first, bias, last = (random.normal(size=shape) for shape in ((2, 8), 8, (8, 1)))
        arrays = {"a": first * [[hidden / unit], [hidden]], "b": bias * hidden, "c": last / hidden}
        nodes = [
            helper.make_node("Gemm", ["x", "a", "b"], ["h"]),
            helper.make_node("Relu", ["h"], ["r"]),
            helper.make_node("MatMul", ["r", "c"], ["y"]),
        ]
        x = helper.make_tensor_value_info("x", TensorProto.DOUBLE, [1, 2])
        weights = [numpy_helper.from_array(array, name) for name, array in arrays.items()]
        graph = helper.make_graph(nodes, "units", [x], [onnx.ValueInfoProto(name="y")], weights)
        model, path = tmp_path / "units.onnx", tmp_path / "out.mps"
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), model)
        box = f"--box={-unit}:{2 * unit},-1:1"
        output_of(MILPC, "compile", model, box, "--minimize", "Y_0", "-o", path)
        values = solution_of(path)
        return by_highs(path), by_glpsol(path), values["X_0"] / unit, values["X_1"]

    assert minimum(unit, hidden) == pytest.approx(minimum(1, 1), abs=1e-5)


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
