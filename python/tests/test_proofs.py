"""Proofs from Python, checked there and by the program in the wheel."""

import math
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import DIGITS, IMAGE, MODEL

import milpc

HOLDS = DIGITS / "holds.vnnlib"


def test_an_unsat_has_a_proof_and_a_sat_removes_it(tmp_path):
    proof = tmp_path / "proof"
    assert milpc.verify(MODEL, HOLDS, proof=proof).has_proof
    assert milpc.check(MODEL, HOLDS, proof) == milpc.Claim("unsat", False, None, None)
    program = Path(milpc.__file__).with_name("native") / "milpc-check"
    assert subprocess.check_output([program, MODEL, HOLDS, proof]).startswith(b"valid")
    with pytest.raises(milpc.Error, match="fails"):
        milpc.check(MODEL, DIGITS / "fails.vnnlib", proof)
    assert not milpc.verify(MODEL, DIGITS / "fails.vnnlib", proof=proof).has_proof
    assert not proof.exists()


def test_bounds_have_proofs(tmp_path):
    proof, box = tmp_path / "proof", (IMAGE - 0.01, IMAGE + 0.01)
    best = milpc.optimize(MODEL, box, minimize="Y_3", proof=proof)
    assert milpc.check(MODEL, box, proof) == milpc.Claim("minimum", True, best.bound, "Y_3")
    near = milpc.radius(MODEL, IMAGE, clip=(0, 1), gap=0.5, timeout=5, proof=proof)
    claim = milpc.check(MODEL, milpc.Ball(IMAGE, math.inf, (0, 1), near.label), proof)
    assert (claim.kind, claim.bound) == ("radius-inf", near.bound)


def test_a_proof_never_replaces_an_input(tmp_path):
    spec = shutil.copy(HOLDS, tmp_path)
    with pytest.raises(milpc.Error, match="is an input"):
        milpc.verify(MODEL, spec, proof=spec)
