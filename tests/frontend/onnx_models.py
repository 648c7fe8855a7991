"""Builds small ONNX models, and runs them through milpc and onnxruntime."""

import json
import os
import re
import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
MILPC = os.environ.get("MILPC", ROOT / "build" / "milpc")
SEARCH_OPTIONS = ("--timeout", "--gap", "--norm", "--bounds", "--method", "--relu", "--maxpool")


def operator_table():
    """Each operator's note. A Check test holds this page to the importer's table."""
    page = (ROOT / "docs" / "operators.md").read_text()
    return dict(re.findall(r"^\| `(\w+)` \| ?(.*?) ?\|$", page, re.MULTILINE))


def execute(program, words):
    command = [program, *map(str, words)]
    return subprocess.run(
        command, capture_output=True, text=True, errors="replace", timeout=60, check=False
    )


def without_search_options(words):
    kept, words = [], iter(map(str, words))
    for word in words:
        if word in SEARCH_OPTIONS:
            next(words)
        elif word.split("=")[0] not in (*SEARCH_OPTIONS, "--no-attack", "--json"):
            kept.append(word)
    return kept


def with_bound(proof, bound):
    """The same steps under another claim, whose number starts at byte 15."""
    end = next(at for at in range(15, 25) if proof[at] < 128) + 1
    bits = struct.unpack("Q", struct.pack("d", bound))[0] << 6
    number = bytes((bits >> 7 * (9 - k)) & 127 | 128 * (k < 9) for k in range(10))
    return proof[:15] + number + proof[end:]


def check_proof(words):
    """The same question has a proof, which is accepted. A bound past the optimum is not."""
    with tempfile.TemporaryDirectory() as folder:
        proof = Path(folder, "proof")
        proved = execute(MILPC, [*words, "--proof", proof, "--json"])
        if "--norm" in words and "cannot write a proof" in proved.stderr:
            # Spelled-out trees cannot tell the sides of a threshold that the centre lies on.
            assert (
                words[words.index("--norm") + 1] == "1"
                and b"TreeEnsemble" in Path(words[1]).read_bytes()
            )
            return
        assert proved.returncode == 0, proved.stderr
        answer = json.loads(proved.stdout)
        if words[0] == "radius" and answer["bound"] == 0:
            return
        question = [*without_search_options(words[1:]), proof]
        checked = execute(f"{MILPC}-check", question)
        assert checked.stdout.startswith("valid"), checked.stderr
        if words[0] == "optimize" and answer["objective"] is not None:
            past = answer["objective"] + (answer["objective"] - answer["bound"]) / 10
            proof.write_bytes(with_bound(proof.read_bytes(), past))
            assert "fails" in execute(f"{MILPC}-check", question).stderr


def run(*words):
    """Every unsat and every optimum that a test meets is also proven, and checked."""
    done = execute(MILPC, words)
    proves = re.match(r'(\{"\w+": ")?(unsat|optimal|infeasible)', done.stdout)
    if proves and not any(str(word).endswith("milp") for word in words):
        check_proof(words)
    return done


def ask(*words):
    done = run(*words, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def flat(arrays):
    return np.concatenate([np.asarray(array).astype(np.float64).ravel() for array in arrays])


def input_option(arrays):
    return "--input=" + ",".join(map(repr, flat(arrays).tolist()))


def evaluate(path, arrays, *options):
    return np.array(ask("eval", path, input_option(arrays), *options)["y"])


def refusal(path, *options):
    """The message with which the model is refused."""
    done = run("bounds", path, "--box=-1:1", *options)
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stderr.replace(str(path.parent), "")


def reference(model, arrays):
    """The model's outputs by onnxruntime."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    onnxruntime.set_default_logger_severity(4)
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {i.name: a for i, a in zip(session.get_inputs(), arrays, strict=True)})


class Builder:
    """A model under construction. Tensors are names; any other operand becomes an initializer."""

    def __init__(self, opset=18):
        self.opset = opset
        self.nodes, self.inputs, self.initializers = [], [], []

    def input(self, shape, name="x", kind=onnx.TensorProto.FLOAT):
        self.inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def constant(self, value):
        array = np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        self.initializers.append(numpy_helper.from_array(array, f"c{len(self.initializers)}"))
        return self.initializers[-1].name

    def __call__(self, op, *operands, outputs=1, **attributes):
        inputs = [x if isinstance(x, str) else self.constant(x) for x in operands]
        name = f"t{len(self.nodes)}"
        names = [name] + [f"{name}_{k}" for k in range(1, outputs)]
        self.nodes.append(helper.make_node(op, inputs, names, **attributes))
        return names if outputs > 1 else name

    def model(self, *outputs):
        results = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, results, self.initializers)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("ai.onnx.ml", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def box_query(path, boxes, *assertions):
    lines = [f"(declare-const X_{i} Real)" for i in range(len(boxes))]
    lines += ["(declare-const Y_0 Real)"]
    lines += [f"(assert (and (>= X_{i} {a}) (<= X_{i} {b})))" for i, (a, b) in enumerate(boxes)]
    spec = path.with_suffix(".vnnlib")
    spec.write_text("\n".join(lines + [f"(assert {text})" for text in assertions]))
    return spec


def save(model, folder):
    path = folder / "model.onnx"
    path.write_bytes(model.SerializeToString())
    return path
