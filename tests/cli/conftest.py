"""Runs the command in a scratch folder that holds the digits example and a few small models."""

import itertools
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 120


class Milpc:
    root = ROOT
    path = str(Path(os.environ.get("MILPC", ROOT / "build/milpc")).resolve())

    def start(self, *words, **settings):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([self.path, *map(str, words)], **(pipes | settings))

    def __call__(self, *words, status=0):
        done = subprocess.run(
            [self.path, *map(str, words)], capture_output=True, text=True, timeout=PATIENCE
        )
        assert done.returncode == status, done.stderr
        return done

    def check(self, *words, status=0):
        """Runs milpc-check."""
        checker = Milpc()
        checker.path = f"{self.path}-check"
        return checker(*words, status=status)

    def json(self, *words):
        return json.loads(self(*words, "--json").stdout)


def save_mlp(path, layers, batch=1):
    """Gemm layers named h0, h1, ... with ReLUs between them."""
    nodes, tensors, value = [], [], "x"
    for i, (weights, bias) in enumerate(layers):
        if i:
            nodes.append(helper.make_node("Relu", [value], [value := f"r{i}"], name=f"relu{i}"))
        tensors += [
            numpy_helper.from_array(np.float32(weights), f"w{i}"),
            numpy_helper.from_array(np.float32(bias), f"b{i}"),
        ]
        inputs = [value, f"w{i}", f"b{i}"]
        nodes.append(helper.make_node("Gemm", inputs, [value := f"h{i}"], transB=1))
    ends = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [batch, size])]
        for name, size in (("x", len(layers[0][0][0])), (value, len(layers[-1][1])))
    ]
    graph = helper.make_graph(nodes, "mlp", *ends, tensors)
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def box_property(inputs, outputs, assertion):
    names = [f"X_{i}" for i in range(inputs)] + [f"Y_{j}" for j in range(outputs)]
    lines = [f"(declare-const {name} Real)" for name in names]
    lines += [f"(assert (and (>= {x} -1) (<= {x} 1)))" for x in names[:inputs]]
    return "\n".join([*lines, f"(assert {assertion})"])


@pytest.fixture(scope="session")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    shutil.copytree(ROOT / "examples/digits", folder, dirs_exist_ok=True)

    # Y_0 = |X_0 + X_1| and Y_1 = 1. The other model's Y_1 is 1.25.
    fold = ([[1, 1], [-1, -1]], [0, 0])
    save_mlp(folder / "abs.onnx", [fold, ([[1, 1], [0, 0]], [0, 1])], batch="n")
    save_mlp(folder / "other.onnx", [fold, ([[1, 1], [0, 0]], [0, 1.25])])
    (folder / "sat.vnnlib").write_text(box_property(2, 2, "(>= Y_0 1.5)"))
    (folder / "unsat.vnnlib").write_text(box_property(2, 2, "(>= Y_0 2.5)"))

    # Far above what an attack reaches, and far below what any relaxation proves.
    random = np.random.default_rng(0)
    widths = [40, *[64] * 8, 1]
    layers = [
        (random.normal(0, (2 / columns) ** 0.5, (rows, columns)), np.zeros(rows))
        for columns, rows in itertools.pairwise(widths)
    ]
    save_mlp(folder / "hard.onnx", layers)
    (folder / "hard.vnnlib").write_text(box_property(40, 1, "(>= Y_0 20)"))
    return folder


@pytest.fixture
def milpc(template, tmp_path, monkeypatch):
    shutil.copytree(template, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return Milpc()


@pytest.fixture
def pair_query():
    """Asks whether the first output of g can pass that of f, at one input."""
    return """(vnnlib-version <2.0>)
        (declare-network f (declare-input A real [1,2]) (declare-output B real [1,2]))
        (declare-network g {} (declare-input C real [1,2]) (declare-output D real [1,2]))
        (assert (and (== A[0,0] 0.5) (== A[0,1] 0.25) (== C[0,0] 0.5) (== C[0,1] 0.25)))
        (assert (>= D[0,0] (+ B[0,0] 0.125)))""".format


class Processes:
    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.005)
        return found

    @staticmethod
    def status(pid):
        """The fields of /proc/PID/stat from the state on; none once the process is gone."""
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        except OSError:
            return []

    def children(self, parent):
        pids = [int(entry.name) for entry in Path("/proc").glob("[0-9]*")]
        return [pid for pid in pids if self.status(pid)[1:2] == [str(parent)]]

    def cpu_seconds(self, pid):
        return sum(map(int, self.status(pid)[11:13])) / os.sysconf("SC_CLK_TCK")

    def wait_until_gone(self, pids):
        self.wait_until(lambda: all(self.status(pid)[:1] in ([], ["Z"]) for pid in pids))


@pytest.fixture
def processes():
    return Processes()
