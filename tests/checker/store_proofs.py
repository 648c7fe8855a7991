"""Adds to stored/ the small models and proofs that every later checker must accept.

A case that is there already is never written again. A new kind of claim gets new cases.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "frontend"))
from onnx_models import MILPC, Builder, execute

VERSION = 2
RANDOM = np.random.default_rng(0)


def dense(build, x, inputs, outputs):
    return build("Gemm", x, RANDOM.normal(size=(inputs, outputs)), RANDOM.normal(size=outputs) / 4)


def pieces(build, x):
    hidden = build(
        "Relu", build("Add", build("MatMul", x, RANDOM.normal(size=(2, 6))), np.ones(6) / 8)
    )
    hidden = build("Clip", build("LeakyRelu", dense(build, hidden, 6, 4)), -0.5, 1.0)
    return build("ReduceMax", dense(build, hidden, 4, 3), np.array([1]))


def pool(build, x):
    image = build("Reshape", dense(build, x, 2, 9), np.array([1, 1, 3, 3]))
    image = build("Relu", build("Conv", image, RANDOM.normal(size=(2, 1, 2, 2))))
    return dense(build, build("Flatten", build("MaxPool", image, kernel_shape=[2, 2])), 2, 1)


def smooth(build, x):
    shares = build("Softmax", build("Tanh", dense(build, x, 2, 3)))
    ratio = build("Div", shares, build("Add", build("Sigmoid", dense(build, x, 2, 3)), 1.0))
    return dense(build, ratio, 3, 1)


def jumps(build, x):
    hidden = dense(build, x, 2, 3)
    chosen = build("Where", build("Greater", hidden, 0.1), build("Floor", hidden), hidden)
    return dense(build, chosen, 3, 1)


def trees(build, x):
    return build(
        "TreeEnsembleRegressor", x, n_targets=1,
        nodes_treeids=[0] * 5 + [1] * 5, nodes_nodeids=[0, 1, 2, 3, 4] * 2,
        nodes_featureids=[0, 1, 0, 0, 0, 1, 0, 0, 0, 0],
        nodes_values=[0.25, -0.5, 0, 0, 0, 0.5, -0.25, 0, 0, 0],
        nodes_modes=["BRANCH_LEQ", "BRANCH_LT", "LEAF", "LEAF", "LEAF"] * 2,
        nodes_truenodeids=[1, 3, 0, 0, 0] * 2, nodes_falsenodeids=[2, 4, 0, 0, 0] * 2,
        target_treeids=[0, 0, 0, 1, 1, 1], target_nodeids=[2, 3, 4] * 2, target_ids=[0] * 6,
        target_weights=[1.0, 3.0, -1.0, 2.0, -2.0, 0.5],
    )  # fmt: skip


def spelled_trees(build, x):
    return trees(build, dense(build, x, 2, 2))


def prove(cases, name, command, question, *options):
    proof = f"{name}.v{VERSION}.proof"
    if not list(Path().glob(f"{name}.v*.proof")):
        done = execute(MILPC, [command, *question, *options, "--proof", proof, "--threads=1"])
        assert Path(proof).exists(), done.stdout + done.stderr
        cases.append([*question, proof])


def prove_relations(cases):
    box = "--box=-1:1"
    for name, other in (("pieces", "pool"), ("trees", "spelled_trees")):
        prove(
            cases, f"compare_{name}", "compare", [f"{name}.onnx", f"{other}.onnx", box], "--gap=1"
        )
    for name in ("pieces", "smooth", "trees"):
        prove(
            cases,
            f"fairness_{name}",
            "fairness",
            [f"{name}.onnx", "--box=0:0.5"],
            "--inputs=1",
            "--gap=1",
        )
    for name, norm in (("pieces", "inf"), ("smooth", "2")):
        prove(
            cases,
            f"lipschitz_{name}",
            "lipschitz",
            [f"{name}.onnx", "--box=0.4:0.5"],
            "--norm",
            norm,
            "--gap=1",
        )
    ball = ["classes.onnx", "--center=center.txt", "--eps=0.01"]
    prove(cases, "classes", "compare", ["classes.onnx", *ball], "--classes")
    found = execute(MILPC, ["monotone", *ball, "--only=0", "--rising=0"]).stdout
    prove(
        cases,
        "monotone",
        "monotone",
        ball,
        "--only=0",
        "--rising=0" if found.startswith("holds") else "--falling=0",
    )


def main():
    os.chdir(Path(__file__).with_name("stored"))
    listing = Path("cases.json")
    cases = json.loads(listing.read_text()) if listing.exists() else []
    for network in (pieces, pool, smooth, jumps, trees, spelled_trees):
        build, name = Builder(), network.__name__
        model, spec = Path(f"{name}.onnx"), Path(f"{name}.vnnlib")
        made = build.model(network(build, build.input([1, 2])))
        if not model.exists():
            made.graph.node[-1].domain = "ai.onnx.ml" if "trees" in name else ""
            model.write_bytes(made.SerializeToString())
            best = execute(MILPC, ["optimize", model, "--box=-1:1", "--maximize=Y_0", "--json"])
            names = "".join(f"(declare-const {v} Real)\n" for v in ("X_0", "X_1", "Y_0"))
            above = json.loads(best.stdout)["bound"] + 0.02
            spec.write_text(
                f"{names}(assert (<= -1 X_0 1))\n(assert (<= -1 X_1 1))\n"
                f"(assert (or (>= Y_0 {above:.3f}) (< (+ Y_0 X_0) -99)))\n"
            )
        prove(cases, name, "verify", [model.name, spec.name])
    prove(cases, "minimum", "optimize", ["pieces.onnx", "--box=-1:1"], "--minimize=Y_0 - X_1")
    if not Path("classes.onnx").exists():
        build = Builder()
        hidden = build("Relu", dense(build, build.input([1, 2]), 2, 4))
        model = build.model(build("Softmax", dense(build, hidden, 4, 3)))
        Path("classes.onnx").write_bytes(model.SerializeToString())
        Path("center.txt").write_text("0.5 -0.25\n")
    for norm in ("inf", "1"):
        question = ["classes.onnx", "--center=center.txt", "--clip=-9:9"]
        prove(cases, f"radius_{norm}", "radius", question, "--norm", norm)
    prove_relations(cases)
    listing.write_text("[\n" + ",\n".join(map(json.dumps, cases)) + "\n]\n")


if __name__ == "__main__":
    main()
