"""Deadlines, Ctrl-C and progress. No search finishes on hard.onnx."""

import json
import os
import pty
import re
import signal
from pathlib import Path

import pytest

MAXIMIZE = ("optimize", "hard.onnx", "--box=-1:1", "--maximize", "Y_0", "--json")


def test_the_deadline_reports_the_best_so_far(milpc):
    reply = milpc.json(*MAXIMIZE, "--timeout", 0.5)
    assert reply["status"] == "timed-out"
    assert reply["objective"] is None or reply["y"][0] == reply["objective"] < reply["bound"]


@pytest.mark.parametrize("boxes", [1, 2])
def test_a_timeout_says_how_far_it_got(milpc, boxes):
    # One case is closed by intervals, and two are out of reach.
    cases = ["(>= Y_0 1e9)", "(>= Y_0 20)", f"(and (<= Y_0 -20) (<= X_0 {1 / boxes}))"]
    text = Path("hard.vnnlib").read_text().replace("(>= Y_0 20)", f"(or {' '.join(cases)})")
    Path("cases.vnnlib").write_text(text)
    done = milpc("verify", "hard.onnx", "cases.vnnlib", "--timeout", 2, "--json")
    reason = json.loads(done.stdout)["reason"]
    assert done.stderr == f"milpc: {reason}\n"
    said = re.match(r"time ran out in the phase '[\w-]+'.* 2 cases open.* at least (\S+),", reason)
    intervals = milpc.json("bounds", "hard.onnx", "--box=-1:1", "--bounds", "ibp")
    assert 20 - max(intervals["upper"][0], -intervals["lower"][0]) < float(said[1]) < 0


def test_bounds_and_compile_finish_with_the_bounds_so_far(milpc):
    words = ("hard.onnx", "--box=-1:1", "--bounds", "milp", "--timeout", 0.5)
    intervals = milpc.json("bounds", *words[:3], "ibp")
    assert milpc.json("bounds", *words)["upper"] <= intervals["upper"]
    assert milpc.json("compile", *words, "-o", "out.mps")["binaries"] <= intervals["unstable"]
    assert Path("out.mps").read_text().endswith("ENDATA\n")


def test_the_deadline_holds_while_a_file_is_read(milpc):
    os.mkfifo("stalled.onnx")
    words = ("stalled.onnx", "--box=0:1", "--timeout", 0)
    lines = [
        ("verify", *words),
        ("verify", *words, "--json"),
        ("optimize", *words, "--minimize=Y_0", "--json"),
        ("radius", "stalled.onnx", "--center=digit.txt", "--timeout=0", "--json"),
        ("verify", *words, "--expect=unsat"),
        ("compile", *words, "-o", "out.mps"),
    ]
    runs = [milpc.start(*line) for line in lines]
    outputs = [run.communicate(timeout=60) for run in runs]
    assert [run.returncode for run in runs] == [0, 0, 0, 0, 1, 1]
    assert outputs[0][0] == "timed-out\n"
    for (text, _), key in zip(outputs[1:4], ("verdict", "status", "status"), strict=True):
        assert json.loads(text)[key] == "timed-out"
    assert all("time ran out" in err and "while reading" in err for _, err in outputs)
    assert not list(Path().glob("out.mps*"))


def test_ctrl_c_reports_the_best_so_far(milpc, processes):
    run = milpc.start(*MAXIMIZE, start_new_session=True)
    processes.wait_until(lambda: processes.cpu_seconds(run.pid) > 0.5)
    os.killpg(run.pid, signal.SIGINT)
    out, err = run.communicate(timeout=60)
    reply = json.loads(out)
    assert (run.returncode, reply["status"]) == (130, "timed-out")
    assert err.startswith("milpc: interrupted\nmilpc: stopped in the phase")
    assert reply["y"][0] == reply["objective"] < reply["bound"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_solver_is_left_behind(milpc, processes, number):
    run = milpc.start(*MAXIMIZE, "--method=milp", "--bounds=ibp")
    workers = processes.wait_until(lambda: processes.children(run.pid))
    processes.wait_until(lambda: processes.cpu_seconds(workers[0]) > 0.05)
    run.send_signal(number)
    out, _ = run.communicate(timeout=60)
    assert number == signal.SIGKILL or json.loads(out)["status"] == "timed-out"
    assert run.returncode == (-number if number == signal.SIGKILL else 128 + number)
    processes.wait_until_gone(workers)


@pytest.mark.parametrize(
    "words",
    [
        ("verify", "stalled", "sat.vnnlib", "--expect=unsat"),
        ("optimize", "stalled", "sat.vnnlib", "--minimize=Y_0"),
        ("radius", "stalled", "--center=digit.txt"),
        ("bounds", "stalled", "sat.vnnlib"),
        ("eval", "stalled", "--input=0"),
        ("ir", "stalled"),
        ("map", "stalled"),
        ("batch", "stalled"),
    ],
)
def test_ctrl_c_while_a_file_is_read(milpc, words):
    os.mkfifo("stalled")
    run = milpc.start(*words)
    with Path("stalled").open("w"):
        run.send_signal(signal.SIGINT)
        run.communicate(timeout=60)
    assert run.returncode == 130


def test_ctrl_c_during_compile_writes_nothing(milpc, processes):
    run = milpc.start("compile", "hard.onnx", "--box=-1:1", "--bounds=milp", "-o", "out.mps")
    processes.wait_until(lambda: processes.children(run.pid))
    run.send_signal(signal.SIGINT)
    assert "interrupted" in run.communicate(timeout=60)[1]
    assert run.returncode == 130
    assert not list(Path().glob("out.mps*"))


def test_progress_shows_on_a_terminal_and_is_wiped(milpc):
    screen, terminal = pty.openpty()
    run = milpc.start(*MAXIMIZE, stderr=terminal)
    shown = b""
    while b"best" not in shown or b"bound" not in shown:
        shown += os.read(screen, 4096)
    run.send_signal(signal.SIGINT)
    while shown.count(b"\n") < 2:
        shown += os.read(screen, 4096)
    assert json.loads(run.communicate(timeout=60)[0])["status"] == "timed-out"
    first, second, rest = shown.split(b"\r\n")
    assert first.endswith(b"\r\x1b[Kmilpc: interrupted")
    assert second.startswith(b"milpc: stopped in the phase")
    assert not rest
    os.close(screen)
    os.close(terminal)
