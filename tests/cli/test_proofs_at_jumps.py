"""The checker follows the search where values lie right on risers, lattices and a ball's edge."""

import json
import os
import subprocess

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

SEEDS = range(int(os.environ.get("MILPC_SEEDS", "1")))
# Each takes {x} to {y}.
UNITS = {
    "relu": "{y} = Relu({x})",
    "leaky": "{y} = LeakyRelu<alpha=0.25>({x})",
    "tanh": "{y} = Tanh({x})",
    "floor": "{y} = Floor({x})",
    "round": "{y} = Round({x})",
    "threshold": "{y} = ThresholdedRelu<alpha=0.5>({x})",
    "truncation": "{y}_whole = Cast<to=6>({x})  {y} = Cast<to=1>({y}_whole)",
}


def halves(random, *shape):
    return random.integers(-4, 5, shape) / 2


def save(path, first, hidden, weights):
    text = f"""<ir_version: 8, opset_import: ["" : 17]> g (float[1,3] x) => (float[1,2] y) {{
        {UNITS[first].format(x="x", y="f")}  s = Gemm(f, w0, w1)
        {UNITS[hidden].format(x="s", y="h")}  y = Gemm(h, w2, w3) }}"""
    model = onnx.parser.parse_model(text)
    for k, values in enumerate(weights):
        model.graph.initializer.append(numpy_helper.from_array(np.float32(values), f"w{k}"))
    onnx.save(model, path)


def draw_ball(random):
    np.save("c.npy", random.integers(-1, 4, 3) / 2)
    ball = ["--center=c.npy", f"--eps={random.choice([1, 1.3, 2])}"]
    ball += [f"--norm={random.choice(['1', '1', '2', 'inf'])}"]
    return ball + ["--integer=0,1", "--clip=-0.5:1.5"] * (random.random() < 0.4)


def is_proven(milpc, command, source, *flags):
    """A tie may leave a question without a proof, but one that is written must be valid."""
    limits = "--threads=1", "--timeout=0.5", "--no-attack", "--proof=p.proof", "--json"
    done = subprocess.run(
        [milpc.path, command, *source, *flags, *limits], capture_output=True, text=True
    )
    if done.returncode:
        assert "cannot write a proof" in done.stderr
        return False
    proven = json.loads(done.stdout)["proof"]
    if proven:
        milpc.check(*source, "p.proof")
    return proven


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("first", ["relu", "floor", "threshold", "truncation"])
def test_every_proof_that_is_written_is_valid(milpc, seed, first):
    random = np.random.default_rng([seed, len(first)])
    proven = []
    for hidden in [*UNITS] * 2:
        weights = [halves(random, *shape) for shape in [(3, 4), (4,), (4, 2), (2,)]]
        save("a.onnx", first, hidden, weights)
        save("b.onnx", first, hidden, [weights[0] + np.eye(3, 4) / 4, *weights[1:]])
        ball = draw_ball(random)
        proven += [
            is_proven(milpc, "optimize", ["a.onnx", *ball], "--maximize=Y_0 - Y_1 + 0.5*X_0"),
            is_proven(milpc, "verify", ["a.onnx", *ball, f"--label={random.integers(2)}"]),
            is_proven(milpc, "compare", ["a.onnx", "b.onnx", *ball]),
        ]
    assert any(proven)
