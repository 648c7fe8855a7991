"""Tree ensembles: the maximum beside Veritas and PySCIPOpt-ML, and how compiling scales.

`peers` fits scikit-learn ensembles to Friedman's function and maximizes each over the unit box.
Times are CPU seconds: of milpc's whole process, and of the peers from the fitted model on.
`scaling` compiles random ensembles, of which each has ten times the trees of the one before.
"""

import math
import multiprocessing
import tempfile
import time
from pathlib import Path
from typing import Any

from common import geometric_mean, options, print_row, print_table, run

# The kind, the inputs, the trees and their depth.
ENSEMBLES = [
    ("boost", 6, 50, 3),
    ("boost", 10, 100, 3),
    ("boost", 10, 200, 4),
    ("boost", 10, 300, 6),
    ("forest", 6, 30, 5),
    ("forest", 8, 50, 7),
]
Result = tuple[float, bool]  # the best value, and whether it is proven


def fit(kind: str, inputs: int, trees: int, depth: int, path: Path) -> Any:
    from skl2onnx import to_onnx
    from sklearn.datasets import make_friedman1
    from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor

    x, y = make_friedman1(1000, inputs, noise=1, random_state=0)
    x = x.astype("float32")
    family = GradientBoostingRegressor if kind == "boost" else RandomForestRegressor
    model = family(n_estimators=trees, max_depth=depth, random_state=0).fit(x, y)
    path.write_bytes(to_onnx(model, x[:1]).SerializeToString())
    return model


def by_veritas(model: Any, limit: float) -> Result:
    import veritas

    trees = veritas.get_addtree(model, silent=True)
    box = [(i, veritas.Interval(0, 1)) for i in range(model.n_features_in_)]
    config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
    config.max_memory = 2 << 30
    search, start = config.get_search(trees, box), time.process_time()
    going = (veritas.StopReason.NONE, veritas.StopReason.OUT_OF_TIME)
    reason = going[0]
    while reason in going and time.process_time() - start < limit:
        reason = search.step_for(0.2, 100)
    if not search.num_solutions():
        return math.nan, False
    # A forest's trees are added up, not averaged.
    count = 1 if hasattr(model, "learning_rate") else len(model.estimators_)
    return search.get_solution(0).output / count, search.is_optimal()


def by_scip(model: Any, limit: float) -> Result:
    from pyscipopt import Model
    from pyscipopt_ml import add_predictor_constr

    scip = Model()
    scip.hideOutput()
    scip.setParams({"timing/clocktype": 1, "limits/time": limit, "limits/gap": 1e-6})
    x = [[scip.addVar(lb=0, ub=1) for _ in range(model.n_features_in_)]]
    y = [[scip.addVar(lb=None)]]
    # Without a margin, a point on a threshold may take either branch.
    add_predictor_constr(scip, model, x, y, epsilon=1e-5)
    scip.setObjective(y[0][0], "maximize")
    scip.optimize()
    found = scip.getObjVal() if scip.getNSols() else math.nan
    return found, scip.getStatus() in ("optimal", "gaplimit")


def compare(milpc: Path, folder: Path, limit: float) -> None:
    peers = {"Veritas": by_veritas, "PySCIPOpt-ML": by_scip}
    ratios: dict[str, list[float]] = {name: [] for name in peers}
    print_table(["Ensemble", "Inputs", "Maximum", "milpc, s", *(f"{name}, s" for name in peers)])
    for kind, inputs, trees, depth in ENSEMBLES:
        model = fit(kind, inputs, trees, depth, path := folder / "trees.onnx")
        ours = run(milpc, "optimize", path, "--box=0:1", "--maximize", "Y_0", "--json")
        row = [f"{kind}, {trees} × {depth}", inputs, ours.json()["objective"], ours.cpu_seconds]
        for name, solve in peers.items():
            start = time.process_time()
            value, proven = solve(model, limit)
            seconds = time.process_time() - start
            ratios[name].append(min(seconds, limit) / ours.cpu_seconds)
            reached = "no point" if math.isnan(value) else f"at {value:.3g}"
            agrees = math.isclose(value, ours.json()["objective"], rel_tol=1e-4)
            row.append(seconds if proven and agrees else f"{seconds:.3g}: open, {reached}")
            if proven and not agrees:
                row[-1] = f"{seconds:.3g}: claims {value:.6g}"
        print_row(row)
    print_row(["× milpc", "", "", 1, *map(geometric_mean, ratios.values())])


def write_random(trees: int, path: Path) -> None:
    """Full trees of depth 6 on 20 inputs, whose thresholds are rarely shared."""
    import numpy as np
    from onnx import TensorProto, helper

    random, size, splits = np.random.default_rng(0), 127, 63
    tree, node = np.divmod(np.arange(trees * size), size)
    leaf = node >= splits
    columns = {
        "nodes_treeids": tree,
        "nodes_nodeids": node,
        "nodes_modes": np.where(leaf, "LEAF", "BRANCH_LEQ"),
        "nodes_featureids": random.integers(20, size=node.size),
        "nodes_values": random.random(node.size),
        "nodes_truenodeids": np.where(leaf, 0, 2 * node + 1),
        "nodes_falsenodeids": np.where(leaf, 0, 2 * node + 2),
        "target_treeids": tree[leaf],
        "target_nodeids": node[leaf],
        "target_ids": 0 * node[leaf],
        "target_weights": random.normal(size=leaf.sum()),
    }
    lists = {name: column.tolist() for name, column in columns.items()}
    ensemble = helper.make_node(
        "TreeEnsembleRegressor", ["x"], ["y"], domain="ai.onnx.ml", n_targets=1, **lists
    )
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 20])
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 1])
    opsets = [helper.make_opsetid("ai.onnx.ml", 3)]
    model = helper.make_model(helper.make_graph([ensemble], "g", [x], [y]), opset_imports=opsets)
    path.write_bytes(model.SerializeToString())


def scale(milpc: Path, folder: Path) -> None:
    print_table(["Trees", "Nonzeros", "CPU s", "Peak MB", "× time", "× memory"])
    before = None
    for trees in (200, 2000, 20000):
        # In another process, so that this one stays small.
        writer = multiprocessing.Process(target=write_random, args=(trees, folder / "trees.onnx"))
        writer.start()
        writer.join()
        words = (
            "compile",
            folder / "trees.onnx",
            "--box=0:1",
            "-o",
            folder / "trees.mps",
            "--json",
        )
        done = min((run(milpc, *words) for _ in range(3)), key=lambda one: one.cpu_seconds)
        growth: list[object] = ["", ""]
        if before:
            growth = [done.cpu_seconds / before.cpu_seconds, done.peak_bytes / before.peak_bytes]
        print_row(
            [trees, done.json()["nonzeros"], done.cpu_seconds, done.peak_bytes / 1e6, *growth]
        )
        before = done


def main() -> None:
    parser = options(__doc__)
    parser.add_argument("table", choices=["peers", "scaling"])
    parser.add_argument("--limit", type=float, default=30, help="CPU seconds for each peer")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if args.table == "peers":
            compare(args.milpc, Path(folder), args.limit)
        else:
            scale(args.milpc, Path(folder))


if __name__ == "__main__":
    main()
