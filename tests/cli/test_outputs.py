"""No output costs an input, and no answer of an earlier run outlives a run that has none."""

import gzip
import os
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

PAIR = "[('f', 'abs.onnx'), ('g', 'set/split.onnx')]"
QUERY = ("pair.vnnlib", "--network=f=abs.onnx", "--network=g=set/split.onnx")
WRITERS = [
    ("verify", "set/split.onnx", "sat.vnnlib", "--result"),
    ("verify", "set/split.onnx.gz", "sat.vnnlib", "--witness"),
    ("verify", "set/split.onnx", "sat.vnnlib", "--no-such-option", "--witness"),
    ("verify", *QUERY, "--result"),
    ("verify", PAIR, "pair.vnnlib", "--result"),
    ("optimize", "set/split.onnx", "--box=0:1", "--minimize=Y_0", "--witness"),
    ("radius", "set/split.onnx", "--center=center.npy", "--witness"),
    ("compile", *QUERY, "-o"),
    ("ir", "set/split.onnx", "-o"),
    ("batch", "list.csv", "-o"),
]


@pytest.fixture
def weights(milpc):
    """External data that starts as a witness does."""
    Path("set").mkdir()
    np.save("center.npy", np.zeros(2))
    path = Path(shutil.copy("center.npy", "set/weights"))
    model = onnx.load("abs.onnx")
    for tensor in model.graph.initializer:
        onnx.external_data_helper.set_external_data(tensor, "weights", offset=path.stat().st_size)
        onnx.external_data_helper.save_external_data(tensor, "set")
        tensor.ClearField("raw_data")
    Path("set/split.onnx").write_bytes(model.SerializeToString())
    Path("set/split.onnx.gz").write_bytes(gzip.compress(model.SerializeToString()))
    Path("pair.vnnlib").write_text("(vnnlib-version <2.0>)")
    Path("list.csv").write_text(f'abs.onnx,sat.vnnlib\n"{PAIR}",pair.vnnlib\n')
    assert milpc.json("eval", "set/split.onnx", "--input=1,2")["y"] == [3, 1]
    return path


@pytest.mark.parametrize("words", WRITERS)
@pytest.mark.parametrize("alias", [os.link, os.symlink])
def test_external_data_is_not_overwritten(milpc, weights, words, alias):
    before = weights.read_bytes()
    alias(weights, "out.mps")
    for name in (weights, "out.mps"):
        if "--no-such-option" in words:
            milpc(*words, name, status=2)
        else:
            assert "is an input" in milpc(*words, name, status=1).stderr
        assert Path(name).read_bytes() == weights.read_bytes() == before


def test_no_other_input_is_overwritten(milpc, weights):
    shutil.copy(milpc.root / "examples/fields/triangle.evid", "seen")
    for *words, path in [
        ("verify", *QUERY, "--result", "abs.onnx"),
        ("verify", *QUERY, "--witness", "pair.vnnlib"),
        ("radius", "abs.onnx", "--center=center.npy", "--witness", "center.npy"),
        ("map", "field.uai", "--evidence=seen", "--result", "seen"),
    ]:
        before = Path(path).read_bytes()
        assert "is an input" in milpc(*words, path, status=1).stderr
        assert Path(path).read_bytes() == before


def test_results_do_not_become_a_missing_or_empty_input(milpc, weights):
    weights.unlink()
    Path("empty.vnnlib").touch()
    Path("list.csv").write_text("set/split.onnx,empty.vnnlib\nlater.onnx,sat.vnnlib\n")
    for path in (weights, "./later.onnx", "empty.vnnlib"):
        assert "is an input" in milpc("batch", "list.csv", "-o", path, status=1).stderr
        assert not Path(path).exists() or not Path(path).read_bytes()


def test_two_outputs_do_not_share_a_file(milpc):
    words = ("verify", "abs.onnx", "sat.vnnlib")
    assert "same file" in milpc(*words, "--result=out", "--witness=./out", status=2).stderr
    milpc(*words, "--result=/dev/null", "--witness=/dev/null")


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (("verify", "missing.onnx", "sat.vnnlib"), 1),
        (("verify", "abs.onnx"), 2),
        (("verify", "abs.onnx", "sat.vnnlib", "--timeout=soon"), 2),
        (("verify", "stalled.onnx", "sat.vnnlib", "--timeout=0"), 0),
        (("optimize", "abs.onnx", "unsat.vnnlib", "--minimize=Y_0"), 0),
        (("radius", "abs.onnx", "--center=zero.txt", "--eps=0.1"), 0),
        (("map", "missing.uai"), 1),
    ],
)
def test_an_earlier_answer_does_not_stay(milpc, words, status):
    os.mkfifo("stalled.onnx")
    Path("zero.txt").write_text("0 0")
    milpc("verify", "abs.onnx", "sat.vnnlib", "--result=result", "--witness=witness")
    names = {"verify": ["result", "witness"], "map": ["result"]}.get(words[0], ["witness"])
    assert all(map(os.path.exists, names))
    milpc(*words, *(f"--{name}={name}" for name in names), status=status)
    assert not any(map(os.path.exists, names))


def test_a_link_keeps_leading_to_the_answer(milpc):
    Path("kept").mkdir()
    Path("x.npy").symlink_to("kept/x.npy")
    for verdict in ("sat", "unsat", "sat"):
        milpc("verify", "abs.onnx", f"{verdict}.vnnlib", "--witness=x.npy")
        assert Path("kept/x.npy").exists() == (verdict == "sat")
    assert abs(np.load("x.npy").sum()) >= 1.5


def test_a_failed_run_removes_nothing_but_answers(milpc):
    milpc("verify", "--result", "abs.onnx", "sat.vnnlib", status=2)
    assert milpc.json("eval", "abs.onnx", "--input=1,2")["y"] == [3, 1]
