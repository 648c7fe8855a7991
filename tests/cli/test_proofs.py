"""--proof, milpc-check and provenance, as a user meets them."""

import hashlib
import json
import random
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from conftest import ROOT, box_property, save_mlp

HOLDS = ("digits.onnx", "holds.vnnlib")
STORED = ROOT / "tests/checker/stored"


def files():
    return {path.name for path in Path().iterdir()}


@pytest.mark.parametrize(
    "case", json.loads((STORED / "cases.json").read_text()), ids=lambda c: c[-1]
)
def test_a_stored_proof_is_still_valid(milpc, monkeypatch, case):
    monkeypatch.chdir(STORED)
    assert milpc.check(*case).stdout.startswith("valid\n")


def test_comments_and_order_do_not_matter(milpc):
    assert milpc.json("verify", *HOLDS, "--proof", "p")["proof"]
    commands = re.split(r"\n(?=\((?:assert|declare))", Path(HOLDS[1]).read_text())
    assertions = [text for text in commands if text.startswith("(assert")]
    rest = [text for text in commands if text not in assertions]
    random.Random(0).shuffle(assertions)
    Path("same.vnnlib").write_text("\n".join(["; again", *rest, *assertions]))
    lines = milpc.check("digits.onnx", "same.vnnlib", "p").stdout.splitlines()
    assert lines == ["valid", "unsat: no input meets every assertion", "meaning: execution"]


def test_the_order_of_a_connective_does_not_matter(milpc):
    def write(seed):
        parts = [
            [f"(>= (+ Y_0 (* {k} X_0)) {2.1 + k})", f"(>= X_1 {k / 9})", "(<= Y_1 0)"]
            for k in range(6)
        ]
        order = random.Random(seed)
        ors = [f"(or {' '.join(order.sample(part, 3))})" for part in parts]
        ors += ["(or (>= Y_0 2.5) (<= Y_0 -1))"]
        Path("many.vnnlib").write_text(
            box_property(2, 2, f"(and {' '.join(order.sample(ors, 7))})")
        )

    write(0)
    assert milpc.json("verify", "abs.onnx", "many.vnnlib", "--proof", "p")["verdict"] == "unsat"
    write(1)
    milpc.check("abs.onnx", "many.vnnlib", "p")


def test_a_false_claim_names_the_step_that_fails(milpc):
    milpc("verify", *HOLDS, "--proof", "p")
    done = milpc.check("digits.onnx", "fails.vnnlib", "p", status=1)
    assert re.search(r"step at byte \d+, in scope \d+, fails", done.stderr) and not done.stdout
    milpc.check("abs.onnx", "sat.vnnlib", "p", status=1)


def test_a_proof_about_the_reals_does_not_pass_for_one_about_executions(milpc):
    # (x + 2^24) − 2^24 is x, but in float32 it reaches 2.
    save_mlp("shift.onnx", [([[1]], [2**24]), ([[1]], [-(2**24)])])
    region = "(declare-const X_0 Real) (declare-const Y_0 Real) (assert (<= 0 X_0 1.5))"
    Path("shift.vnnlib").write_text(f"{region} (assert (>= Y_0 1.75))")
    question = ("shift.onnx", "shift.vnnlib")
    assert milpc.json("verify", *question, "--proof", "p")["verdict"] != "unsat"
    assert milpc.json("verify", *question, "--real", "--proof", "p")["meaning"] == "reals"
    assert "meaning: reals" in milpc.check(*question, "p", "--real").stdout
    assert "--real" in milpc.check(*question, "p", status=1).stderr
    forged = bytearray(Path("p").read_bytes())
    forged[13] = 1
    Path("p").write_bytes(forged)
    assert "fails" in milpc.check(*question, "p", status=1).stderr


def test_a_bound_does_not_pass_for_unsat(milpc):
    found = milpc.json("optimize", "abs.onnx", "sat.vnnlib", "--maximize", "Y_0", "--proof", "p")
    claim = milpc.check("abs.onnx", "sat.vnnlib", "p", "--maximize", "Y_0").stdout
    assert float(re.search(r"bound: Y_0 < (\S+)", claim)[1]) == found["bound"]
    milpc.check("abs.onnx", "sat.vnnlib", "p", "--claim", "unsat", status=1)
    milpc.check("abs.onnx", "sat.vnnlib", "p", "--minimize", "Y_0", status=1)


def test_the_bound_of_a_timeout_is_proven_or_there_is_no_file(milpc):
    found = milpc.json(
        "optimize", "hard.onnx", "--box=-1:1", "--maximize=Y_0", "--timeout=1", "--proof=p"
    )
    assert found["status"] == "timed-out" and found["proof"] == Path("p").exists()
    if found["proof"]:
        milpc.check("hard.onnx", "--box=-1:1", "p")


@pytest.mark.parametrize(
    "question", [("abs.onnx", "sat.vnnlib"), ("hard.onnx", "hard.vnnlib", "--timeout", 0.3)]
)
def test_any_other_verdict_leaves_no_proof(milpc, question):
    before = files()
    milpc("verify", *HOLDS, "--proof", "p")
    assert not milpc.json("verify", *question, "--proof", "p")["proof"]
    assert files() == before


def test_what_is_refused(milpc):
    before = files()
    assert "--proof" in milpc("verify", *HOLDS, "--proof=p", "--method=milp", status=1).stderr
    assert "is an input" in milpc("verify", *HOLDS, "--proof", HOLDS[1], status=1).stderr
    assert "space" in milpc("verify", *HOLDS, "--proof", "/dev/full", status=1).stderr
    milpc("verify", *HOLDS, "--proof=p", "--witness=p", status=2)
    milpc.check("digits.onnx", status=2)
    assert files() == before


def test_damaged_files_are_refused(milpc):
    milpc("verify", *HOLDS, "--proof", "p")
    whole = Path("p").read_bytes()
    for data, words in (
        (b"", "empty"),
        (b"unsat\n", "not a proof"),
        (whole[:-1], "cut short"),
        (whole + b"\n", "after its end"),
        (whole[:12] + b"\3" + whole[13:], "format 3"),
        (whole[:18] + whole[-5:], "no root"),
        (whole[:-5] + whole[18:], "two records"),
    ):
        Path("p").write_bytes(data)
        assert words in milpc.check(*HOLDS, "p", status=1).stderr
    for size, words in ((1 << 34, "damaged"), (1 << 37, "limit")):
        with Path("p").open("wb") as sparse:
            sparse.write(whole[:18])
            sparse.seek(size)
            sparse.write(whole[-5:])
        assert words in milpc.check(*HOLDS, "p", status=1).stderr
    Path("p").unlink()


def test_a_batch_proves_each_unsat_and_replaces_a_missing_proof(milpc):
    milpc("batch", "instances.csv", "-o", "r.csv")
    for _ in range(2):
        assert milpc.json("batch", "instances.csv", "-o", "r.csv", "--proof", "all")["unsat"] == 1
        (proof,) = Path("all").iterdir()
        assert proof.name.startswith("digits-holds-")
        milpc.check(*HOLDS, proof)
        proof.unlink()
    milpc("batch", "instances.csv", "--proof", "digits.onnx", status=1)


def test_the_checker_holds_none_of_the_search(milpc):
    symbols = subprocess.check_output(["nm", "--just-symbols", f"{milpc.path}-check"], text=True)
    headers = [p for f in ("passes", "backend", "search") for p in (ROOT / f).rglob("*.h")]
    declared = {
        n for p in headers for n in re.findall(r"^(?!static)\w+ \*?(\w+)\(", p.read_text(), re.M)
    }
    assert "search_solve" in declared and "proof_check" in symbols.split()
    assert not declared & set(symbols.split())


@pytest.mark.parametrize(
    ("words", "meaning"),
    [
        (["verify"], "execution"),
        (["bounds", "--real"], "reals"),
        (["optimize", "--minimize=Y_0"], "reals"),
        (["compile", "-o", "out.lp"], "reals"),
    ],
)
def test_json_says_where_an_answer_comes_from(milpc, words, meaning):
    onnx.save(
        onnx.load("abs.onnx"),
        "split.onnx",
        save_as_external_data=True,
        location="weights",
        size_threshold=0,
    )
    found = milpc.json(*words, "split.onnx", "sat.vnnlib", "--integer=0")
    assert (found["version"], found["meaning"]) == (milpc("--version").stdout.strip(), meaning)
    assert found["options"]["integer"] == "0"
    assert found["files"] == [
        {"role": role, "path": path, "sha256": hashlib.sha256(Path(path).read_bytes()).hexdigest()}
        for role, path in (
            ("model", "split.onnx"),
            ("property", "sat.vnnlib"),
            ("external data", "weights"),
        )
    ]


def test_a_radius_is_claimed_only_of_the_region_that_was_checked(milpc):
    ball = ("digits.onnx", "--center", "digit.txt", "--clip=0:1")
    found = milpc.json("radius", *ball, "--gap", "0.5", "--timeout", "2", "--proof", "p")
    center = np.loadtxt("digit.txt").tobytes()
    assert found["center_sha256"] == hashlib.sha256(center).hexdigest()
    assert found["bound"] > 0.001
    assert "within 0.001 of" in milpc.check(*ball, "--eps", "0.001", "--norm", "inf", "p").stdout
    assert "1 norm" in milpc.check(*ball, "--norm", "1", "p", status=1).stderr
    milpc.check(*HOLDS, status=2)
