"""A batch survives crashes and kills, and records each instance once."""

import csv
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

RESULTS = Path("list.results.csv")
# The middle instance waits for its property, a pipe, until the test lets it go on.
STALLING = "abs.onnx,sat.vnnlib,60\nabs.onnx,later.vnnlib,600\nabs.onnx,sat.vnnlib,60\n"


def verdicts(path=RESULTS):
    with path.open(newline="") as stream:
        return [row["verdict"] for row in csv.DictReader(stream)]


@pytest.fixture
def stalled(milpc, processes):
    """A running batch, and the process of its second instance."""
    os.mkfifo("later.vnnlib")
    Path("list.csv").write_text(STALLING)
    run = milpc.start("batch", "list.csv")
    processes.wait_until(lambda: RESULTS.exists() and verdicts())
    (child,) = processes.wait_until(lambda: processes.children(run.pid))
    yield run, child
    run.kill()
    run.communicate()


def test_each_outcome_is_recorded_and_summed_up(milpc):
    Path("set").mkdir()
    shutil.copy("abs.onnx", 'set/a, "b".onnx')
    Path("set/list.csv").write_text(
        '"a, ""b"".onnx",../sat.vnnlib,60\n../abs.onnx,../unsat.vnnlib\n'
        "../hard.onnx,../hard.vnnlib,0.1\nmissing.onnx,../sat.vnnlib,60\n"
    )
    done = milpc("batch", "set/list.csv", status=1)
    assert "4 of 4 done, 1 sat, 1 unsat, 0 unknown, 1 timed-out, 1 error" in done.stdout
    assert "[4/4] missing.onnx" in done.stderr
    results = Path("set") / RESULTS
    assert verdicts(results) == ["sat", "unsat", "timed-out", "error"]
    recorded = results.read_text()
    assert "set/missing.onnx: No such file" in recorded

    again = milpc("batch", "set/list.csv", status=1)
    assert (again.stdout, again.stderr, results.read_text()) == (done.stdout, "", recorded)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffabs.onnx,sat.vnnlib,60\r\nabs.onnx,unsat.vnnlib,60\r\n",
        "\n abs.onnx , sat.vnnlib , 60.0\n,,\n\nabs.onnx,unsat.vnnlib,inf",
        "abs.onnx;sat.vnnlib;60\nabs.onnx;unsat.vnnlib;60\n",
        "abs.onnx\tsat.vnnlib\t60\nabs.onnx\tunsat.vnnlib\t60\n",
        "family,VNNLIB,ONNX\na,sat.vnnlib,abs.onnx\nb,unsat.vnnlib,abs.onnx\n",
    ],
)
def test_lists_as_people_save_them(milpc, text):
    Path("list.csv").write_bytes(text.encode())
    assert milpc.json("batch", "list.csv")["instances"] == 2
    assert verdicts() == ["sat", "unsat"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "lists no instance"),
        (b"abs.onnx,sat.vnnlib,60\nabs.onnx;sat.vnnlib;60\n", "list.csv:2: expected"),
        (b"abs.onnx,sat.vnnlib,soon\n", "list.csv:1: 'soon'"),
        ("abs.onnx,sat.vnnlib,60\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_faulty_list_runs_nothing(milpc, data, cause):
    Path("list.csv").write_bytes(data)
    assert cause in milpc("batch", "list.csv", status=1).stderr
    assert not RESULTS.exists()


def test_another_file_is_not_taken_for_results(milpc):
    Path("notes.csv").write_text("precious")
    assert (
        "notes.csv: exists" in milpc("batch", "instances.csv", "-o", "notes.csv", status=1).stderr
    )
    assert Path("notes.csv").read_text() == "precious"


@pytest.mark.parametrize(("mark", "end"), [("", "\r\n"), ("\ufeff", "\n")])
def test_results_resume_after_an_editor_has_saved_them(milpc, mark, end):
    Path("list.csv").write_text("abs.onnx,sat.vnnlib\nabs.onnx,unsat.vnnlib\n" * 2)
    milpc("batch", "list.csv")
    RESULTS.write_bytes((mark + end.join(RESULTS.read_text().splitlines()[:-1]) + end).encode())
    assert re.findall(r"\[(\d)/4\]", milpc("batch", "list.csv").stderr) == ["4"]
    assert verdicts() == ["sat", "unsat", "sat", "unsat"]


def test_another_question_under_the_same_names_takes_no_earlier_result(milpc):
    def verdict(*options):
        summary = milpc.json("batch", "list.csv", *options)
        return next(word for word in ("sat", "unsat") if summary[word])

    Path("list.csv").write_text("abs.onnx,sat.vnnlib\n")
    assert [verdict(), verdict("--std=2"), verdict()] == ["sat", "unsat", "sat"]
    shutil.copy("unsat.vnnlib", "sat.vnnlib")
    assert verdict() == "unsat"
    assert verdicts() == ["sat", "unsat", "unsat"]


def test_a_crash_costs_one_instance(stalled):
    run, child = stalled
    os.kill(child, signal.SIGABRT)
    assert "crashed" in run.communicate(timeout=60)[1]
    assert verdicts() == ["sat", "error", "sat"]


def test_two_batches_do_not_share_results(milpc, stalled):
    assert "another batch" in milpc("batch", "list.csv", status=1).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_batch_resumes(milpc, processes, stalled, number):
    run, child = stalled
    run.send_signal(number)
    run.communicate(timeout=60)
    processes.wait_until_gone([child])
    assert run.returncode != 0
    first = RESULTS.read_text()
    assert verdicts() == ["sat"]

    RESULTS.write_text(first + "abs.onnx,later.vnnlib,sat")  # as if killed while it wrote
    Path("unsat.vnnlib").replace("later.vnnlib")
    milpc("batch", "list.csv")
    assert RESULTS.read_text().startswith(first)
    assert verdicts() == ["sat", "unsat", "sat"]
