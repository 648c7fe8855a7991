"""Properties and vectors as users write them, through the whole command."""

import gzip
import re
from pathlib import Path

import numpy as np
import pytest


def manual_example(milpc, index):
    page = (milpc.root / "docs/properties.md").read_text()
    return re.findall(r"```smt2\n(.*?)```", page, re.DOTALL)[index]


def test_the_manuals_property_is_met_by_its_counterexample(milpc):
    Path("p.vnnlib.gz").write_bytes(gzip.compress(manual_example(milpc, 0).encode()))
    reply = milpc.json("verify", "abs.onnx", "p.vnnlib.gz")
    (x0, x1), (y0, y1) = reply["x"], reply["y"]
    assert -1 <= x0 <= 1
    assert 0 <= x1 <= 1
    assert y1 - y0 > 0.5 * x0


@pytest.mark.parametrize(
    ("raised", "verdict"), [("B[0,1] D[0,1]", "unsat"), ("D[0,1] B[0,1]", "sat")]
)
def test_the_manuals_query_compares_two_models(milpc, raised, verdict):
    # Their first outputs are equal, and the second model's other one is higher.
    query = manual_example(milpc, 1).replace("B[0,0] D[0,0]", raised)
    Path("q.vnnlib").write_text(query)
    models = ("--network", "original=abs.onnx", "--network", "pruned=other.onnx")
    assert milpc.json("verify", "q.vnnlib", *models)["verdict"] == verdict


@pytest.mark.parametrize(("least", "verdict"), [(1.9, "sat"), (2.1, "unsat")])
def test_a_float_query_on_a_hidden_tensor(milpc, least, verdict):
    Path("q.vnnlib").write_text(
        "(vnnlib-version <2.0>)\n(declare-network f (declare-input X float32 [1,2])"
        '(declare-hidden H float32 [1,2] "h0") (declare-output Y float32 [1,2]))'
        f"(assert (<= -1 X[0,0] 1)) (assert (<= -1 X[0,1] 1)) (assert (>= H[0,1] {least}))"
    )
    command = ("verify", "q.vnnlib", "--network", "f=abs.onnx")
    assert milpc.json(*command)["verdict"] == verdict
    assert milpc.json(*command, "--real")["verdict"] == verdict


@pytest.mark.parametrize("kind", ["<f2", ">f4", "<f8", "i1", ">i8", "<u4", "?"])
def test_numpys_files_are_read(milpc, kind):
    image = np.random.default_rng(0).uniform(0, 3, (8, 8)).round(1).astype(kind)
    np.save("image.npy", np.asfortranarray(image))
    np.savetxt("image.csv", image, delimiter=",", header="pixels", newline="\r\n")
    typed = ",".join(map(repr, image.astype(float).ravel().tolist()))
    wanted = milpc.json("eval", "digits.onnx", f"--input={typed}")
    assert milpc.json("eval", "digits.onnx", "--input", "image.npy") == wanted
    assert milpc.json("eval", "digits.onnx", "--input", "image.csv") == wanted


def test_numpy_reads_the_witness(milpc):
    reply = milpc.json("verify", "abs.onnx", "sat.vnnlib", "--witness", "found.npy")
    witness = np.load("found.npy")
    assert (witness.dtype, witness.tolist()) == (np.float32, [reply["x"]])
