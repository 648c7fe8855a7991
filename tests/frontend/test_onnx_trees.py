"""Tree ensembles against onnxruntime at every threshold and its neighbouring floats."""

import re
from functools import partial

import highspy
import numpy as np
import onnx
import onnx_trees as trees
import pytest
from onnx_models import Builder, ask, refusal, run, save
from onnx_trees import ML, finish

CLOSE = 1e-4


def through_relus(b, y):
    return b("MatMul", b("Relu", b("MatMul", y, [[1, -1, 0.5], [0.5, -0.3, -1]])), np.eye(3, 2))


REGRESSORS = {
    **{name: partial(trees.regressor, aggregate=name) for name in ("SUM", "AVERAGE", "MIN", "MAX")},
    "many trees": partial(trees.regressor, trees=60, depth=5),
    "relus": partial(trees.regressor, after=through_relus),
    "float32": partial(trees.indexed, kind=np.float32),
    "float64": partial(trees.indexed, kind=np.float64),
    "scaled": partial(trees.scaled, whole=False),
    "scaled integers": partial(trees.scaled, whole=True),
    "encoded": trees.encoded,
}
CLASSIFIERS = {
    f"{transform}-{classes}-{scores}": partial(
        trees.classifier, classes=classes, transform=transform, scores=scores
    )
    for classes, scores, transforms in (
        (2, 1, ["NONE", "LOGISTIC"]),
        (2, 2, ["LOGISTIC", "SOFTMAX"]),
        (4, 4, ["NONE", "LOGISTIC", "SOFTMAX"]),
    )
    for transform in transforms
}


def check_values(case):
    """All points at once, as one batch."""
    x = case.x[:: 1 + len(case.x) // 400]
    np.save(case.folder / "x.npy", x)
    found = ask("eval", case.path, "--shape", f"n={len(x)}", "--input", case.folder / "x.npy")["y"]
    wanted = case.run(x)
    if len(case.model.graph.output) > 1:
        wanted = np.append(wanted[:, 0], wanted[:, 1:])
    np.testing.assert_allclose(found, wanted.ravel(), atol=CLOSE)


def check_bounds(case):
    found = ask("bounds", *case.source())
    assert (found["lower"] <= case.y.min(0)).all() and (found["upper"] >= case.y.max(0)).all()


def check_maximum(case, objective, gain, *assertions, allowed=lambda x, y: True, method="auto"):
    found = ask("optimize", *case.source(*assertions), "--maximize", objective, "--method", method)
    gains = gain(case.x.T, case.y.T)[np.ones(len(case.x), bool) & allowed(case.x.T, case.y.T)]
    assert found["status"] == ("optimal" if gains.size else "infeasible"), found
    if gains.size:
        x, y = found["x"], case.run(found["x"])[0]
        assert allowed(x, y)
        assert [found["objective"], found["bound"], gain(x, y)] == pytest.approx(
            [gains.max()] * 3, abs=CLOSE
        )


def check_verdict(case, assertion, holds, *options, may_be_unknown=False):
    found = ask("verify", *case.source(assertion), *options)
    wanted = "sat" if holds(case.y.T).any() else "unsat"
    assert found["verdict"] in (wanted, "unknown" if may_be_unknown else wanted), (assertion, found)
    assert found["verdict"] != "sat" or holds(case.run(found["x"])[0])


def check_file(case, suffix):
    path = case.folder / f"trees.{suffix}"
    ask("compile", *case.source(), "--maximize", "Y_0 - Y_1", "-o", path)
    solver = highspy.Highs()
    solver.silent()
    solver.setOptionValue("mip_rel_gap", 0)
    solver.readModel(str(path))
    solver.run()
    best = (case.y[:, 0] - case.y[:, 1]).max()
    sign = -1 if suffix == "mps" else 1
    assert sign * solver.getObjectiveValue() == pytest.approx(best, abs=1e-4)
    return dict(zip(solver.getLp().col_names_, solver.getSolution().col_value, strict=True)), best


def check_regressor(case, name, seed):
    check_values(case)
    check_bounds(case)
    check_maximum(case, "Y_0 - 2*Y_1", lambda x, y: y[0] - 2 * y[1])
    level = float(np.quantile(case.y[:, 1], 0.3, method="lower")) + 10 * CLOSE
    check_maximum(
        case, "Y_0", lambda x, y: y[0], f"(<= Y_1 {level!r})", allowed=lambda x, y: y[1] <= level
    )
    if name in ("SUM", "MAX", "many trees", "encoded", "scaled integers"):
        check_maximum(case, "Y_0 - 0.5*X_0", lambda x, y: y[0] - 0.5 * x[0])
    # Another execution of a scaler may take another branch, at a threshold that was put there.
    doubtful = name.startswith("scaled")
    top = float(case.y[case.y[:, 1] <= level, 0].max())
    for limit in (top - 10 * CLOSE, top + 10 * CLOSE):
        assertion = f"(and (>= Y_0 {limit!r}) (<= Y_1 {level!r}))"

        def holds(y, limit=limit):
            return (y[0] >= limit) & (y[1] <= level)

        check_verdict(case, assertion, holds, may_be_unknown=doubtful)
        if doubtful:
            check_verdict(case, assertion, holds, "--real")
    if name != "many trees":  # on which HiGHS is slow
        check_file(case, ["mps", "lp"][seed % 2])


def check_radius(case, norm):
    center = case.x[len(case.x) // 2]
    np.save(case.folder / "center.npy", center)
    clip = "--clip=" + ",".join(f"{float(low)!r}:{float(high)!r}" for low, high in case.box)
    found = ask("radius", case.path, "--center", case.folder / "center.npy", clip, "--norm", norm)
    label = case.run(center)[0, 1:].argmax()
    others = np.float64(case.x[case.y[:, 1:].argmax(1) != label]) - center
    if not others.size:
        assert found["status"] == "infeasible", found
        return
    nearest = np.linalg.norm(others, float(norm), axis=1).min()
    assert found["bound"] <= nearest <= found["radius"] <= nearest + CLOSE, found
    assert case.run(found["x"])[0, 1:].argmax() != label


def check_classifier(case, name, seed):
    check_values(case)
    check_bounds(case)
    for label in np.unique(np.append(case.y[:, 0], 5))[-2:]:
        check_verdict(
            case, f"(and (<= Y_0 {label}) (>= Y_0 {label}))", lambda y, k=label: y[0] == k
        )
        check_verdict(case, f"(or (< Y_0 {label}) (> Y_0 {label}))", lambda y, k=label: y[0] != k)
    check_verdict(case, "(>= Y_1 Y_2)", lambda y: y[1] >= y[2])
    check_verdict(case, "(< Y_1 Y_2)", lambda y: y[1] < y[2], "--real")
    top = float(case.y[:, 2].max())
    for limit in (top - 10 * CLOSE, top + 10 * CLOSE):
        check_verdict(case, f"(>= Y_2 {limit!r})", lambda y, limit=limit: y[2] >= limit)
    check_maximum(case, "-Y_1", lambda x, y: -y[1], "(<= Y_0 4)", allowed=lambda x, y: y[0] <= 4)
    check_radius(case, ["inf", "1"][seed % 2])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", REGRESSORS)
def test_a_regressor_answers_as_brute_force_does(name, seed, tmp_path):
    check_regressor(REGRESSORS[name](seed, tmp_path), name, seed)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_answers_as_brute_force_does(name, seed, tmp_path):
    check_classifier(CLASSIFIERS[name](seed, tmp_path), name, seed)


def stump(votes=(5.0, 1.0), **changes):
    """The first vote where X_0 <= 0, and else the second."""
    attributes = {
        "n_targets": 1,
        "nodes_treeids": [4, 4, 4],
        "nodes_nodeids": [0, 1, 2],
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
        "nodes_featureids": [0, 0, 0],
        "nodes_values": [0.0, 0.0, 0.0],
        "nodes_truenodeids": [1, 0, 0],
        "nodes_falsenodeids": [2, 0, 0],
        "target_treeids": [4, 4],
        "target_nodeids": [1, 2],
        "target_ids": [0, 0],
        "target_weights": list(votes),
    }
    return lambda b, x: b("TreeEnsembleRegressor", x, **(attributes | changes), **ML)


def saved(build, folder, features=2):
    b = Builder()
    outputs = build(b, b.input([1, features]))
    return save(finish(b, *([outputs] if isinstance(outputs, str) else outputs)), folder)


def verdict(path, assertion, *options, inputs=2, outputs=1):
    names = [f"X_{i}" for i in range(inputs)] + [f"Y_{j}" for j in range(outputs)]
    lines = [f"(declare-const {name} Real)" for name in names]
    lines += [f"(assert (and (>= {x} -1) (<= {x} 1)))" for x in names[:inputs]]
    query = path.with_suffix(".vnnlib")
    query.write_text("\n".join([*lines, f"(assert {assertion})"]))
    return ask("verify", path, query, *options)["verdict"]


DAMAGE = {
    "tree 4, node 0: it is its own descendant": {"nodes_falsenodeids": [0, 0, 0]},
    "tree 4, node 0: its child 9 is missing": {"nodes_truenodeids": [9, 0, 0]},
    "tree 4, node 0: it splits on feature 2, of 2": {"nodes_featureids": [2, 0, 0]},
    "tree 4, node 0: its threshold is NaN": {"nodes_values": [np.nan, 0.0, 0.0]},
    "tree 4, node 1: it is listed twice": {"nodes_nodeids": [0, 1, 1]},
    "tree 4, node 2: the tree's first node does not lead": {"nodes_falsenodeids": [1, 0, 0]},
    "tree 4, node 0: it has the unknown mode 'ODD'": {"nodes_modes": ["ODD", "LEAF", "LEAF"]},
    "tree 4, node 0: it has a weight, but is no leaf": {"target_nodeids": [0, 2]},
    "tree 4, node 2: it votes for output 1, of 1": {"target_ids": [0, 1]},
    "tree 4, node 2: it votes for output 0 twice": {"target_nodeids": [2, 2]},
    "tree 4, node 1: its weight is inf": {"target_weights": [np.inf, 0.0]},
    "'nodes_values' has 1 entries, not 3": {"nodes_values": [0.0]},
    "output 1 has a base value, but no tree": {"n_targets": 2, "base_values": [1.0, 1.0]},
    "PROBIT": {"post_transform": "PROBIT"},
}


@pytest.mark.parametrize("message", DAMAGE)
def test_damage_is_named_by_tree_and_node(message, tmp_path):
    assert message in refusal(saved(stump(**DAMAGE[message]), tmp_path))


@pytest.mark.parametrize(
    ("splits", "shared", "message"),
    [(1001, False, "node 1000: it passes the limit of 1000 levels"), (40, True, "16777216 nodes")],
)
def test_a_tree_past_a_limit_is_refused(splits, shared, message, tmp_path):
    onwards = [*range(1, splits + 1), 0]
    chain = stump(
        nodes_treeids=[4] * (splits + 1),
        nodes_nodeids=range(splits + 1),
        nodes_modes=["BRANCH_LEQ"] * splits + ["LEAF"],
        nodes_featureids=[0] * (splits + 1),
        nodes_values=[0.0] * (splits + 1),
        nodes_truenodeids=onwards,
        nodes_falsenodeids=onwards if shared else [splits] * (splits + 1),
        target_treeids=[4],
        target_nodeids=[splits],
        target_ids=[0],
        votes=[1.0],
    )
    assert message in refusal(saved(chain, tmp_path))


def test_the_order_of_a_float32_sum_is_covered(tmp_path):
    """In order, 2^24 swallows the 1 before it is taken away again."""
    forest = trees.Forest(None, [], None, trees=0)
    forest.trees = [(0, 0, 0.0, {0: vote}, {0: 0.0}) for vote in (2.0**24, 1.0, -(2.0**24))]
    attributes = forest.numbered("target")
    path = saved(
        lambda b, x: b("TreeEnsembleRegressor", x, n_targets=1, **attributes, **ML), tmp_path
    )
    assert verdict(path, "(and (<= X_0 0) (<= Y_0 0.5))") == "unknown"
    assert verdict(path, "(and (<= X_0 0) (<= Y_0 0.5))", "--real") == "unsat"


def test_exact_sums_decide_ties(tmp_path):
    path = saved(stump(), tmp_path)
    assert [verdict(path, f"({sign} Y_0 5)") for sign in (">=", ">")] == ["sat", "unsat"]


def scores_through(op, low, high):
    """Three constant scores, of a network with no trees."""
    return lambda b, x: b(op, b("Gemm", x, np.zeros((2, 3)), [low, high, 0.0]))


@pytest.mark.parametrize(
    ("op", "low", "high"),
    [
        ("Softmax", -200, -150),
        ("Softmax", 1e-9, 2e-9),
        ("Sigmoid", 20, 30),
        ("Sigmoid", -200, -150),
    ],
)
def test_probabilities_that_tie_in_float32_are_not_proven_apart(op, low, high, tmp_path):
    path = saved(scores_through(op, low, high), tmp_path)
    assert verdict(path, "(>= Y_0 Y_1)", outputs=3) != "unsat"
    assert verdict(path, "(>= Y_0 Y_1)", "--real", outputs=3) == "unsat"


def test_the_last_digit_of_a_probability_makes_no_counterexample(tmp_path):
    for seed in range(6):
        case = trees.classifier(seed, tmp_path, 4, "SOFTMAX", 4)
        for j in range(1, 5):
            top = float(case.y[:, j].max())
            found = ask("verify", *case.source(f"(> Y_{j} {top!r})"))
            assert found["verdict"] in ("unsat", "unknown")


@pytest.mark.parametrize("op", ["Softmax", "Sigmoid"])
def test_a_network_is_asked_on_its_scores(op, tmp_path):
    weights = [[1, 0, -1], [0, 1, -1]]
    path = saved(lambda b, x: b(op, b("Gemm", b("Relu", x), weights, [0, 1.25, 0.5])), tmp_path)
    assert verdict(path, "(or (>= Y_0 Y_1) (>= Y_2 Y_1))", outputs=3) == "unsat"
    for method in ("auto", "milp"):
        assert verdict(path, "(>= Y_0 Y_2)", "--method", method, outputs=3) == "sat"
    np.save(tmp_path / "center.npy", np.zeros(2))
    found = ask("radius", path, "--center", tmp_path / "center.npy")
    assert found["bound"] <= 1.25 <= found["radius"] <= found["bound"] + 0.01
    found = ask("bounds", path, "--box=-1:1")
    assert 0 < min(found["lower"]) < max(found["upper"]) < 1
    # A sum of probabilities says nothing simple of the scores. It is greatest at (1, 1).
    shares = np.exp([1, 2.25, -1.5])
    shares /= shares.sum() if op == "Softmax" else 1 + shares
    found = ask("optimize", path, "--box=-1:1", "--maximize", "Y_0 + Y_1")
    assert found["objective"] == pytest.approx(shares[:2].sum(), abs=1e-6)


@pytest.mark.parametrize("transform", ["LOGISTIC", "SOFTMAX"])
def test_a_linear_classifier_has_its_label_and_its_normalized_probabilities(transform, tmp_path):
    b = Builder()
    label, probabilities = b(
        "LinearClassifier",
        b.input(["n", 2]),
        outputs=2,
        coefficients=[1.0, 0, 0, 1, -1, -1],
        intercepts=[0, 0.1, -2.5],
        classlabels_ints=[4, 6, 9],
        post_transform=transform,
        **ML,
    )
    model = finish(b, label, b("Normalizer", probabilities, norm="L1", **ML))
    case = trees.Case(model, tmp_path, [(-1, 1)] * 2, [np.linspace(-1, 1, 5)] * 2)
    check_values(case)
    check_bounds(case)
    for label in (4, 9):
        check_verdict(
            case, f"(and (<= Y_0 {label}) (>= Y_0 {label}))", lambda y, k=label: y[0] == k
        )
    check_verdict(case, "(>= Y_1 Y_2)", lambda y: y[1] >= y[2])
    check_verdict(case, "(and (>= Y_3 Y_1) (>= Y_3 Y_2))", lambda y: y[3] >= np.maximum(y[1], y[2]))


def test_a_classifier_is_compiled_from_the_scores_that_its_refusal_names(tmp_path):
    case = CLASSIFIERS["SOFTMAX-4-4"](0, tmp_path)
    done = run("compile", *case.source(), "-o", tmp_path / "out.mps")
    (cut,) = re.findall(r"--output (\S+)", done.stderr)
    point = "--input=" + ",".join(map(repr, case.x[0].tolist()))
    scores = np.exp(ask("eval", case.path, point, "--output", cut)["y"])
    assert scores / scores.sum() == pytest.approx(case.y[0, 1:], abs=CLOSE)
    assert ask("compile", case.path, "--box=-1:1", "--output", cut, "-o", tmp_path / "out.mps")


def test_a_file_says_how_to_read_a_point_and_that_point_replays(tmp_path):
    pools = [np.float32([0, 0.3, -0.6])] * 3
    forest = trees.Forest(
        random := np.random.default_rng(0),
        pools,
        lambda _: dict(enumerate(random.normal(size=2))),
        modes=1,
    )
    b = Builder()
    y = b(
        "TreeEnsembleRegressor", b.input(["n", 3]), n_targets=2, **forest.numbered("target"), **ML
    )
    case = trees.Case(finish(b, y), tmp_path, [(-1, 1)] * 3, pools)
    columns, best = check_file(case, "lp")
    assert "tolerance" in (tmp_path / "trees.lp").read_text()
    x = [next(v for name, v in columns.items() if name.endswith(f"mid_X_{i}")) for i in range(3)]
    assert -np.diff(case.run(x)) == pytest.approx(best, abs=CLOSE)
    check_maximum(case, "Y_0", lambda x, y: y[0], method="milp")


def test_trees_beside_or_behind_layers_go_into_the_circuit(tmp_path):
    def beside(b, x):
        return b("Add", stump()(b, x), b("MatMul", b("Relu", x), [[1.0], [2.0]]))

    def mixed(b, x):
        return stump()(b, b("MatMul", x, [[1.0], [1.0]]))

    for build, best in ((beside, 7), (mixed, 5)):
        words = ("optimize", saved(build, tmp_path), "--box=-1:1", "--maximize", "Y_0")
        found = ask(*words)
        assert (found["status"], found["objective"]) == ("optimal", pytest.approx(best))
        assert ask(*words, "--method", "milp")["objective"] == pytest.approx(best)
        assert ask("bounds", words[1], "--box=-1:1")["upper"][0] >= best
        assert "= ensemble(" in run("ir", words[1], "--box=-1:1", "--after", "circuit").stdout


def test_trees_may_read_trees(tmp_path):
    path = saved(lambda b, x: stump((2.0, 3.0))(b, stump((1.0, -1.0))(b, x)), tmp_path)
    assert [verdict(path, f"(and (<= X_0 0) ({sign} Y_0 2.5))") for sign in ("<=", ">=")] == [
        "unsat",
        "sat",
    ]


def test_unknown_categories_are_outside_the_region(tmp_path):
    b = Builder()
    x = b.input([1], kind=onnx.TensorProto.INT64)
    code = b("OneHotEncoder", x, cats_int64s=[2, 5, 9], zeros=0, **ML)
    path = save(finish(b, b("MatMul", code, [[3.0], [1.0], [2.0]])), tmp_path)
    for method in ("auto", "milp"):
        found = ask("optimize", path, "--box=0:20", "--minimize", "Y_0", "--method", method)
        assert (found["status"], found["x"]) == ("optimal", [5])
    assert ask("optimize", path, "--box=6:8", "--minimize", "Y_0")["status"] == "infeasible"
    assert "no such category" in run("eval", path, "--input=3").stderr
    assert "not a whole number" in run("eval", path, "--input=2.5").stderr


@pytest.mark.parametrize(("seed", "aggregate"), [(0, "SUM"), (1, "SUM"), (2, "MIN")])
def test_one_hot_groups_and_integers_are_honoured(seed, aggregate, tmp_path):
    random = np.random.default_rng(seed)
    pools = [[0.5]] * 3 + [[0.5, 1.2, 1.7, 3]] * 2
    forest = trees.Forest(random, pools, lambda _: dict(enumerate(random.normal(size=2))), modes=4)
    b = Builder()
    y = b(
        "TreeEnsembleRegressor",
        b.input(["n", 5]),
        n_targets=2,
        aggregate_function=aggregate,
        **forest.numbered("target"),
        **ML,
    )
    options = ("--one-hot", "0-2", "--integer", "3,4")
    case = trees.Case(finish(b, y), tmp_path, [(0, 1)] * 3 + [(0, 4)] * 2, [range(5)] * 5, options)
    one_hot = case.x[:, :3].sum(1) == 1
    case.x, case.y = case.x[one_hot], case.y[one_hot]
    for method in ("auto", "milp"):
        check_maximum(
            case,
            "Y_0 + 0.1*X_3",
            lambda x, y: y[0] + 0.1 * x[3],
            "(<= (+ X_3 X_4) 4)",
            allowed=lambda x, y: (x[3] + x[4] <= 4) & (x[0] + x[1] + x[2] == 1),
            method=method,
        )
    columns, _ = check_file(case, "mps")
    assert [columns[f"X_{i}"] for i in range(5)] == pytest.approx(
        [round(columns[f"X_{i}"]) for i in range(5)]
    )


@pytest.mark.parametrize("kind", ["text", "json", "dot", "html"])
def test_every_dump_shows_the_trees(kind, tmp_path):
    case = CLASSIFIERS["SOFTMAX-4-4"](0, tmp_path)
    done = run("ir", *case.source(), "--format", kind)
    assert all(word in done.stdout for word in ("ensemble", "leaves", "label", "softmax")), (
        done.stderr
    )
