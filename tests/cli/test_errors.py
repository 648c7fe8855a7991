"""Wrong usage exits with 2, refused input with 1; both name the cause and lose nothing."""

import resource
import shlex
import signal
from pathlib import Path

import onnx
import pytest

USAGE = {
    "": "Usage:",
    "prove abs.onnx": "'prove' is not a command",
    "verify": "give a MODEL",
    "verify abs.onnx": "REGION",
    "verify abs.onnx sat.vnnlib extra": "unexpected argument 'extra'",
    "verify abs.onnx sat.vnnlib --box=0:1": "one REGION",
    "verify abs.onnx sat.vnnlib --fast": "--fast",
    "verify abs.onnx sat.vnnlib --timeout": "--timeout",
    "verify abs.onnx sat.vnnlib --timeout 1,5": "not '1,5'",
    "verify abs.onnx sat.vnnlib --timeout nan": "not 'nan'",
    "verify abs.onnx sat.vnnlib --timeout -1": "at least 0",
    "verify abs.onnx sat.vnnlib --threads 1.5": "whole number",
    "verify abs.onnx sat.vnnlib --threads 9999": "at most 1024",
    "verify abs.onnx sat.vnnlib --bounds crow": "auto|ibp|crown",
    "verify abs.onnx --box=0:1 --box=2:3": "--box is given twice",
    "verify abs.onnx --box=0": "--box: ",
    "verify abs.onnx --box=0:1 --eps 1": "go with --center",
    "verify digits.onnx --center digit.txt": "needs --eps",
    "verify query.vnnlib --network digits.onnx": "NAME=FILE",
    "verify digits.onnx query.vnnlib --network digits=digits.onnx": "no MODEL",
    "optimize abs.onnx --box=0:1": "OBJECTIVE",
    "optimize abs.onnx --box=0:1 --minimize Y_0 --maximize Y_0": "not both",
    "compile abs.onnx --box=0:1 --output out.mps": "--output names a tensor",
    "compile abs.onnx --box=0:1 -o out.txt": ".mps",
    "eval abs.onnx": "--input",
    "ir abs.onnx --after lunch": "pool_first",
    "ir abs.onnx --counterexample digit.txt": "html",
    "radius abs.onnx": "--center",
    "supports --everything": "no capability",
    "batch": "list of instances",
}

REFUSED = {
    "missing.onnx --box=0:1": ["missing.onnx", "No such file"],
    "abs.onnx missing.vnnlib": ["missing.vnnlib", "No such file"],
    ". --box=0:1": ["directory"],
    "sigmoid.onnx --box=0:1": ["relu1", "Sigmoid", "--tolerance"],
    "abs.onnx holds.vnnlib": ["holds.vnnlib", "X_63", "2 inputs"],
    "abs.onnx open.vnnlib": ["open.vnnlib", "X_1", "no upper bound"],
    "abs.onnx --center digit.txt --eps 1": ["64", "2"],
    "abs.onnx --box=0:1 --label 2": ["label", "2"],
    "abs.onnx --box=0:1 --maximize Y_7": ["Y_7"],
    "abs.onnx --box=0:1 --output nowhere": ["nowhere"],
    "abs.onnx --box=0:1 --prefix 'a b'": ["prefix"],
    "query.vnnlib --real --network f=digits.onnx": ["no network 'f'", "'digits'"],
    "query.vnnlib --real --network digits=abs.onnx": ["query.vnnlib:4", "[1,2]"],
}


@pytest.mark.parametrize("line", USAGE)
def test_wrong_usage(milpc, line):
    done = milpc(*line.split(), status=2)
    assert USAGE[line] in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("line", REFUSED)
def test_a_refusal_leaves_the_output_as_it_was(milpc, line):
    model = onnx.load("abs.onnx")
    model.graph.node[1].op_type = "Sigmoid"
    onnx.save(model, "sigmoid.onnx")
    Path("open.vnnlib").write_text(Path("sat.vnnlib").read_text().replace("(<= X_1 1)", ""))
    Path("out.mps").write_text("precious")
    before = set(Path().iterdir())

    done = milpc("compile", *shlex.split(line), "-o", "out.mps", status=1)
    assert [word for word in REFUSED[line] if word not in done.stderr] == [], done.stderr
    assert done.stdout == ""
    assert Path("out.mps").read_text() == "precious"
    assert set(Path().iterdir()) == before


def test_a_write_that_fails_midway_leaves_the_output_as_it_was(milpc):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    Path("out.mps").write_text("precious")
    words = ("compile", "digits.onnx", "--box=0:1", "--bounds=ibp", "-o", "out.mps")
    process = milpc.start(*words, preexec_fn=limit_file_size)
    assert "out.mps: File too large" in process.communicate()[1]
    assert process.returncode == 1
    assert [path.read_text() for path in Path().glob("out.mps*")] == ["precious"]


def test_a_bad_destination_is_refused_before_the_search(milpc):
    words = ("verify", "hard.onnx", "hard.vnnlib", "--witness")
    assert "nowhere/x.npy: No such file" in milpc(*words, "nowhere/x.npy", status=1).stderr
    assert "would be overwritten" in milpc(*words, "./hard.onnx", status=1).stderr


def test_a_result_that_cannot_be_printed_is_a_failure(milpc):
    with Path("/dev/full").open("w") as full:
        process = milpc.start("eval", "abs.onnx", "--input=1,2", stdout=full)
        assert "No space left" in process.communicate()[1]
    assert process.returncode == 1
