"""The VNN-LIB 2.0 solver interface, and VNN-COMP's scripts."""

import os
import re
import subprocess
from pathlib import Path

import pytest

TWO_NETWORKS = """(vnnlib-version <2.0>)
(declare-network f (declare-input A real [1,2]) (declare-hidden H real [1,2] "h0")
  (declare-output B real [1,2]))
(declare-network g {relation} (declare-input C real [1,2]) (declare-output D real [1,2]))
(assert (and (== A[0,0] 0.5) (== A[0,1] 0.25) (== C[0,0] A[0,0]) (== C[0,1] A[0,1])))
(assert (>= D[0,1] (+ B[0,1] 0.125)))
"""


def test_name_and_version(milpc):
    assert milpc("--name").stdout == "milpc\n"
    assert re.fullmatch(r"\d+\.\d+\.\d+\n", milpc("--version").stdout)


def test_capabilities(milpc):
    answers = {
        name: milpc("supports", name).stdout.split() for name in milpc("supports").stdout.split()
    }
    assert len(answers) == 11
    assert answers["--onnx-element-types"] == ["real", "float16", "float32", "float64"]
    assert {"Conv", "MaxPool", "Sigmoid"} <= set(answers["--onnx-operators"])
    assert "Mod" not in answers["--onnx-operators"]
    oldest, newest = map(int, answers["--onnx-opset-versions"])
    assert oldest == 7 < newest


def test_an_assignment_comes_in_the_order_declared(milpc):
    Path("q.vnnlib").write_text(TWO_NETWORKS.format(relation=""))
    out = milpc("verify", "q.vnnlib", "--network", "g=other.onnx", "--network", "f=abs.onnx").stdout
    assert out.replace("\n", "|") == (
        "sat|A real [1,2]|0.5|0.25|H real [1,2]|0.75|-0.75|B real [1,2]|0.75|1|"
        "C real [1,2]|0.5|0.25|D real [1,2]|0.75|1.25|"
    )
    words = ("verify", "q.vnnlib", "--network", "f=other.onnx")
    assert milpc(*words, "--network", "g=abs.onnx").stdout == "unsat\n"
    assert "'g' has no model" in milpc(*words, status=1).stderr
    assert "two models" in milpc(*words, "--network", "f=abs.onnx", status=1).stderr


def test_an_equal_network_takes_no_model(milpc):
    query = TWO_NETWORKS.format(relation="(equal-to f)").replace(
        '(declare-hidden H real [1,2] "h0")', ""
    )
    Path("q.vnnlib").write_text(query)
    words = ("verify", "q.vnnlib", "--network", "f=abs.onnx")
    assert milpc(*words).stdout == "unsat\n"
    assert "takes no model" in milpc(*words, "--network", "g=other.onnx", status=1).stderr


def test_a_declaration_sets_symbolic_dimensions(milpc):
    Path("q.vnnlib").write_text(
        "(vnnlib-version <2.0>)"
        "(declare-network f (declare-input X float32 [2,2]) (declare-output Y float32 [2,2]))"
        "(assert (and (== X[0,0] 1.0) (== X[0,1] 2.0) (== X[1,0] -3.0) (== X[1,1] -4.0)))"
    )
    out = milpc("verify", "q.vnnlib", "--network=f=abs.onnx").stdout
    assert out.endswith("Y float32 [2,2]\n3\n1\n7\n1\n")


@pytest.mark.parametrize(
    ("model", "spec", "seconds", "wanted"),
    [
        ("abs.onnx", "sat.vnnlib", 60, "sat"),
        ("abs.onnx", "unsat.vnnlib", 60, "unsat"),
        ("digits.onnx", "query.vnnlib", 60, "unsat"),
        ("[('f', 'abs.onnx'), ('g', 'abs.onnx')]", "pair.vnnlib", 60, "unsat"),
        ("stalled.onnx", "sat.vnnlib", 0, "timeout"),
        ("hard.onnx", "hard.vnnlib", 0.1, "timeout"),
        ("missing.onnx", "sat.vnnlib", 60, "error"),
    ],
)
def test_the_competitions_scripts(milpc, pair_query, model, spec, seconds, wanted):
    Path("pair.vnnlib").write_text(pair_query("(equal-to f)"))
    os.mkfifo("stalled.onnx")
    scripts, words = milpc.root / "vnncomp", ["v1", "test", model, spec]
    subprocess.run([scripts / "prepare_instance.sh", *words], check=True)
    subprocess.run(
        [scripts / "run_instance.sh", *words, "result.txt", str(seconds)],
        env=os.environ | {"MILPC": milpc.path},
        check=True,
    )
    verdict, _, rest = Path("result.txt").read_text().partition("\n")
    assert verdict == wanted
    if wanted == "sat":
        pairs = r"\(\(X_0 (\S+)\)\n \(X_1 (\S+)\)\n \(Y_0 (\S+)\)\n \(Y_1 1\)\)\n"
        x0, x1, y0 = map(float, re.fullmatch(pairs, rest).groups())
        assert abs(x0 + x1) == y0 >= 1.5
    else:
        assert rest == ""
