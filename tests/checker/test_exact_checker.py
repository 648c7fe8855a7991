"""The checker written from docs/proof-format.md agrees with the proofs that milpc writes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
MILPC = os.environ.get("MILPC", ROOT / "build/milpc")
CHECKER = ROOT / "examples/proofs/exact_checker.py"
sys.path.insert(0, str(CHECKER.parent))

import exact_checker  # noqa: E402

NETWORKS = {
    "gemm": ([2, 8, 8, 2], False),
    "matmul": ([3, 6, 6, 6, 2], True),
    "wide": ([25, 6, 6, 2], False),
}


def write_network(path, sizes, matmul, seed=1):
    rng = np.random.default_rng(seed)
    nodes, weights = [], []

    def add(op, *arrays, **attributes):
        inputs = [nodes[-1].output[0] if nodes else "x"]
        for array in arrays:
            inputs.append(f"w{len(weights)}")
            weights.append(numpy_helper.from_array(array.astype(np.float32), inputs[-1]))
        nodes.append(helper.make_node(op, inputs, [f"v{len(nodes)}"], **attributes))

    if matmul:
        add("Sub", rng.normal(size=sizes[0]) / 10)
        add("Flatten")
    for k in range(1, len(sizes)):
        w = rng.normal(size=(sizes[k], sizes[k - 1])) / np.sqrt(sizes[k - 1])
        b = rng.normal(size=sizes[k]) / 4
        if matmul:
            add("MatMul", w.T)
            add("Add", b)
        else:
            add("Gemm", w, b, transB=1)
        add("Relu" if k + 1 < len(sizes) else "Identity")
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, sizes[0]])]
    if matmul:  # Old exporters list the weights as inputs too.
        inputs += [helper.make_tensor_value_info(w.name, w.data_type, w.dims) for w in weights]
    output = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, [1, sizes[-1]])
    graph = helper.make_graph(nodes, "net", inputs, [output], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), path)


def box(n, low=-1, high=1):
    return [c for i in range(n) for c in (f"(>= X_{i} {low})", f"(<= X_{i} {high})")]


def region(name, n):
    if name == "boxes":
        return [f"(or (and {' '.join(box(n, -0.3, 1))}) (and {' '.join(box(n, -1, 0.2))}))"]
    return box(n) + (["(<= (+ X_0 (* 0.5 X_1)) 0.25)"] if name == "linear" else [])


class Problem:
    def __init__(self, folder, sizes, matmul, seed=1):
        self.model, self.spec, self.proof = (folder / f for f in ("m.onnx", "p.vnnlib", "proof"))
        self.n = sizes[0]
        write_network(self.model, sizes, matmul, seed)

    def state(self, assertions):
        variables = [f"X_{i}" for i in range(self.n)] + ["Y_0", "Y_1"]
        lines = [f"(declare-const {v} Real)" for v in variables]
        self.spec.write_text("\n".join(lines + [f"(assert {a})" for a in assertions]))

    def milpc(self, command, *options):
        argv = [MILPC, command, self.model, self.spec, "--json", *options]
        done = subprocess.run(argv, capture_output=True, text=True, timeout=20, check=False)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def maximum(self, assertions, output):
        """A threshold that the output reaches, and one just out of its reach."""
        self.state(assertions)
        best = self.milpc("optimize", "--maximize", output)
        return f"{best['objective'] - 1e-3:.6f}", f"{best['bound'] + 1e-3:.6f}"

    def prove(self, assertions, *options):
        self.state(assertions)
        assert self.milpc("verify", "--proof", self.proof, *options)["proof"]

    def check(self):
        """In this process, since importing onnx takes longer than a check."""
        statement = exact_checker.Statement(str(self.model), self.spec.read_text())
        exact_checker.Checker(statement, exact_checker.Reader(self.proof.read_bytes())).check()


@pytest.mark.parametrize("shape", ["box", "outputs", "boxes", "linear"])
@pytest.mark.parametrize("network", NETWORKS)
def test_only_true_properties_pass(tmp_path, network, shape):
    problem = Problem(tmp_path, *NETWORKS[network])
    inputs = region(shape, problem.n)
    reached, beyond = problem.maximum(inputs, "Y_0")
    goal = "(>= Y_0 {})"
    if shape == "outputs":
        goal = f"(or (> Y_1 {problem.maximum(inputs, 'Y_1')[1]}) {goal})"
    true = [*inputs, goal.format(beyond)]
    for options in ([], ["--real"]):
        problem.prove(true, *options)
        problem.check()
    problem.state(true[::-1])
    problem.check()
    problem.state([*inputs, goal.format(reached)])
    with pytest.raises(ValueError, match=r"not positive|does not follow|points are left"):
        problem.check()


@pytest.fixture
def proved(tmp_path):
    problem = Problem(tmp_path, *NETWORKS["gemm"])
    problem.prove([*box(2), f"(>= Y_0 {problem.maximum(box(2), 'Y_0')[1]})"])
    return problem


def test_command_accepts_a_whole_file_only(proved):
    def run():
        argv = [sys.executable, CHECKER, proved.model, proved.spec, proved.proof]
        done = subprocess.run(argv, capture_output=True, text=True, timeout=20, check=False)
        return done.returncode, done.stdout, done.stderr

    assert run() == (0, "valid\n", "")
    whole = proved.proof.read_bytes()
    proved.proof.write_bytes(whole[:-5])
    assert run() == (1, "", "not valid: the proof is cut short\n")
    for size in range(0, len(whole), len(whole) // 20):
        proved.proof.write_bytes(whole[:size])
        with pytest.raises(ValueError, match=r"cut short|no proof|no proper end"):
            proved.check()


@pytest.mark.parametrize(
    "extra",
    ["(<= 0 1)", "(or (<= 1 0) (<= Y_1 50))", "(<= (+ Y_0 0.1) 77.3)", "(<= (* 3 X_0) 2.9)"],
)
def test_odd_comparisons_leave_the_names_in_step(proved, extra):
    proved.prove([*box(2), extra, f"(> Y_0 {proved.maximum(box(2), 'Y_0')[1]})"])
    proved.check()


def test_the_rest_is_refused_by_name(proved):
    proved.state([*box(2), "(not (<= Y_0 9))"])
    with pytest.raises(ValueError, match=r"unsupported.*not"):
        proved.check()
    model = onnx.load(proved.model)
    model.graph.node[1].op_type = "Tanh"
    onnx.save(model, proved.model)
    with pytest.raises(ValueError, match="unsupported: Tanh"):
        proved.check()


@pytest.mark.parametrize("of_parts", [False, True])
def test_clauses_and_parts_are_checked(tmp_path, of_parts):
    problem = Problem(tmp_path, [12, 104, 2], False)
    random = np.random.default_rng(0)
    clauses = np.zeros((80, 12))
    for clause in clauses:
        clause[random.choice(12, 3, replace=False)] = random.choice([-0.5, 0.5], 3)
    first = np.vstack([clauses, np.eye(12), -np.eye(12)]), np.repeat([-0.5, 0], [80, 24])
    last = np.repeat([[1, 0], [0, -1]], [80, 24], 1), np.array([0, 12])
    goal = "(and (<= Y_0 0.5) (<= Y_1 0.01))"
    if of_parts:
        first = np.repeat(np.eye(12), 8, 0) * random.normal(size=(96, 1)), random.normal(size=96)
        last = random.normal(size=(2, 96)), np.zeros(2)
    model = onnx.load(problem.model)
    for tensor, values in zip(model.graph.initializer, (*first, *last), strict=True):
        tensor.CopyFrom(numpy_helper.from_array(np.float32(values), tensor.name))
    onnx.save(model, problem.model)
    if of_parts:
        goal = f"(>= Y_0 {problem.maximum(box(12), 'Y_0')[1]})"
    problem.prove([*box(12), goal], "--real")
    assert problem.milpc("verify", "--real")["method"] == "parts-and-clauses"
    problem.check()
