"""Five jobs, each from the fitted model to a proven optimum, beside OMLT and PySCIPOpt-ML.

OMLT builds a Pyomo model for HiGHS, and PySCIPOpt-ML a SCIP model. milpc is timed on the library
and solver of each. A run that reaches the limit counts as the limit. It needs the Python package.
"""

import argparse
import logging
import resource
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import highspy
import numpy as np
import pyomo.environ as pyo
import pyscipopt
from common import geometric_mean, print_table
from numpy.typing import NDArray
from omlt import OmltBlock
from omlt.gbt import GBTBigMFormulation, GradientBoostedTreeModel
from omlt.neuralnet import NetworkDefinition, ReluBigMFormulation
from omlt.neuralnet.layer import DenseLayer, InputLayer
from pyscipopt_ml import add_predictor_constr
from skl2onnx import to_onnx
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.neural_network import MLPRegressor

import milpc

GAP = 1e-4
Floats = NDArray[np.float64]


class Scip:
    """A variable comes with its bounds, which a peer may need."""

    def __init__(self, limit: float) -> None:
        self.model = pyscipopt.Model()
        self.model.hideOutput()
        self.model.setParams({"limits/time": limit, "limits/gap": GAP})

    def variable(self, lower: float, upper: float, whole: bool = False) -> Any:
        return self.model.addVar(lb=lower, ub=upper, vtype="I" if whole else "C")

    def require(self, constraint: Any) -> None:
        self.model.addCons(constraint)

    def embed(self, predictor: Any, x: Sequence[Sequence[Any]]) -> Any:
        return milpc.embed(self.model, predictor, x).y

    def minimize(self, objective: Any) -> float | None:
        self.model.setObjective(objective)
        self.model.optimize()
        return self.model.getObjVal() if self.model.getStatus() in ("optimal", "gaplimit") else None


class ScipMl(Scip):
    formulation = "bigm"

    def embed(self, predictor: Any, x: Sequence[Sequence[Any]]) -> Any:
        rows = [[self.variable(v, v) if isinstance(v, float) else v for v in row] for row in x]
        options = {"formulation": self.formulation} if isinstance(predictor, MLPRegressor) else {}
        prefix = f"p{self.model.getNVars()}_"
        added = add_predictor_constr(
            self.model, predictor, rows, unique_naming_prefix=prefix, **options
        )
        return added.output


class ScipMlSos(ScipMl):
    formulation = "sos"


class Pyomo:
    def __init__(self, limit: float) -> None:
        self.model, self.limit = pyo.ConcreteModel(), limit
        self.model.variables, self.model.rows = pyo.VarList(), pyo.ConstraintList()

    def variable(self, lower: float, upper: float, whole: bool = False) -> Any:
        variable = self.model.variables.add()
        variable.bounds, variable.domain = (lower, upper), pyo.Integers if whole else pyo.Reals
        return variable

    def require(self, constraint: Any) -> None:
        self.model.rows.add(constraint)

    def embed(self, predictor: Any, x: Sequence[Sequence[Any]]) -> Any:
        return milpc.embed(self.model, predictor, x).y

    def minimize(self, objective: Any) -> float | None:
        self.model.goal = pyo.Objective(expr=objective)
        options = {"time_limit": self.limit, "mip_rel_gap": GAP}
        results = pyo.SolverFactory("highs").solve(
            self.model, options=options, load_solutions=False
        )
        return (
            float(results.problem.upper_bound) if pyo.check_optimal_termination(results) else None
        )


class Omlt(Pyomo):
    """Each row gets its own bounds, with its known features fixed, as a careful user would do."""

    def embed(self, predictor: Any, x: Sequence[Sequence[Any]]) -> Any:
        outputs = []
        for row in x:
            bounds = {i: (v, v) if isinstance(v, float) else v.bounds for i, v in enumerate(row)}
            block = OmltBlock()
            self.model.add_component(f"block{len(self.model.rows)}", block)
            block.build_formulation(self._formulation(predictor, bounds))
            for i, value in enumerate(row):
                self.require(block.inputs[i] == value)
            outputs.append(list(block.outputs.values()))
        return outputs

    @staticmethod
    def _formulation(predictor: Any, bounds: dict[int, Any]) -> Any:
        if not isinstance(predictor, MLPRegressor):
            exported = to_onnx(predictor, np.zeros((1, len(bounds)), np.float32))
            return GBTBigMFormulation(
                GradientBoostedTreeModel(exported, scaled_input_bounds=bounds)
            )
        network, last = NetworkDefinition(scaled_input_bounds=bounds), InputLayer([len(bounds)])
        network.add_layer(last)
        for weights, biases in zip(predictor.coefs_, predictor.intercepts_, strict=True):
            kind = "linear" if weights is predictor.coefs_[-1] else "relu"
            layer = DenseLayer(last.output_size, [len(biases)], weights, biases, activation=kind)
            network.add_layer(layer)
            network.add_edge(last, last := layer)
        return ReluBigMFormulation(network)


@dataclass
class Job:
    solve: Callable[[Any], float | None]
    by_milpc_alone: Callable[[], float | None] | None = None


def network(width: int, layers: tuple[int, ...], truth: Callable[[Floats], Floats]) -> Any:
    x = np.random.default_rng(0).uniform(-1, 1, (3000, width))
    return MLPRegressor(
        hidden_layer_sizes=layers, max_iter=80, learning_rate_init=5e-3, random_state=0
    ).fit(x, truth(x.T))


def revenue() -> Any:
    return network(
        5, (24, 24), lambda x: (2 + x[0]) / (1 + np.exp(3 * x[0] - x[1] - x[2] * x[3])) + x[4] / 4
    )


def pricing() -> Job:
    """A price for each of 50 products, with a limit on their mean."""
    model, known = revenue(), np.random.default_rng(1).uniform(-1, 1, (50, 4)).tolist()

    def solve(way: Any) -> float | None:
        prices = [way.variable(-1, 1) for _ in known]
        y = way.embed(model, [[price, *row] for price, row in zip(prices, known, strict=True)])
        way.require(sum(prices) >= 0)
        return way.minimize(-sum(row[0] for row in y))  # type: ignore[no-any-return]

    return Job(solve)


def control() -> Job:
    """A learned pendulum, steered towards rest over six periods."""

    def step(x: Floats) -> Any:
        return np.c_[0.9 * x[0] + 0.25 * x[1], 0.8 * x[1] - 0.3 * np.sin(2.5 * x[0]) + 0.2 * x[2]]

    model = network(3, (20, 20), step)

    def solve(way: Any) -> float | None:
        state, costs = [0.8, 0.3], []
        for _ in range(6):
            y = way.embed(model, [[*state, way.variable(-1, 1)]])[0]
            state = [way.variable(-1, 1) for _ in range(2)]
            for later, output in zip(state, y, strict=True):
                way.require(later == output)
                costs.append(way.variable(0, 1))
                way.require(costs[-1] >= later)
                way.require(costs[-1] >= -later)
            # Only milpc takes an output as it is, without bounds of the user's.
            state = list(y) if type(way) in (Scip, Pyomo) else state
        return way.minimize(sum(costs))  # type: ignore[no-any-return]

    return Job(solve)


def blending() -> Job:
    """The strongest mix of six ingredients whose predicted emissions stay low."""
    strength = network(
        6, (32, 32), lambda x: np.sin(2 * x[0] + x[1]) + x[2] * x[3] - x[4] ** 2 + x[5] / 2
    )
    emission = network(
        6, (32, 32), lambda x: np.cos(x[0] - 2 * x[2]) + x[1] * x[5] + np.abs(x[3] + x[4])
    )

    def solve(way: Any) -> float | None:
        x = [way.variable(-1, 1) for _ in range(6)]
        way.require(sum(x) == 0)
        way.require(way.embed(emission, [x])[0][0] <= 0)
        return way.minimize(-way.embed(strength, [x])[0][0])  # type: ignore[no-any-return]

    return Job(solve)


def boosting() -> Job:
    """100 trees of depth 4 over five numbers and two one-hot categories, under a budget."""
    random = np.random.default_rng(0)
    numbers, codes = random.uniform(-1, 1, (4000, 5)), random.integers(0, 5, (2, 4000))
    a, b, c, d, e = numbers.T
    truth = (
        np.sin(3 * a + codes[0])
        + b * c * (codes[1] - 2)
        + np.cos(2 * d) * e
        + random.normal(0, 0.2, 4000)
    )
    model = GradientBoostingRegressor(n_estimators=100, max_depth=4, random_state=0)
    model.fit(np.hstack([numbers, *np.eye(5)[codes]]), truth)

    def solve(way: Any) -> float | None:
        x = [way.variable(-1, 1) for _ in range(5)]
        way.require(sum(x) <= -1)
        for _ in codes:
            x += [way.variable(0, 1, whole=True) for _ in range(5)]
            way.require(sum(x[-5:]) == 1)
        return way.minimize(-way.embed(model, [x])[0][0])  # type: ignore[no-any-return]

    return Job(solve)


def counterfactual() -> Job:
    """The least change to ten features that lifts a score."""
    model = network(
        10, (32, 32), lambda x: np.tanh(x[:5].sum(0)) * x[5] + np.sin(2 * x[6] + x[7]) - x[8] * x[9]
    )
    row = np.random.default_rng(2).uniform(-1, 1, 10)
    wanted = model.predict([row])[0] + 1.5

    def solve(way: Any) -> float | None:
        x, changes = ([way.variable(*ends) for _ in row] for ends in ((-1, 1), (0, 2)))
        for feature, change, now in zip(x, changes, row.tolist(), strict=True):
            way.require(change >= feature - now)
            way.require(change >= now - feature)
        way.require(way.embed(model, [x])[0][0] >= wanted)
        return way.minimize(sum(changes))  # type: ignore[no-any-return]

    def alone() -> float | None:
        region = {f"X_{i}": (-1, 1) for i in range(10)}
        found = milpc.counterfactual(
            model, row, (wanted, None), region, costs=dict.fromkeys(region, 1)
        )
        return found.cost if found.status == "optimal" else None

    return Job(solve, alone)


JOBS = (pricing, control, blending, boosting, counterfactual)
WAYS = {
    "milpc, HiGHS": Pyomo,
    "OMLT": Omlt,
    "milpc, SCIP": Scip,
    "SCIP-ML, big-M": ScipMl,
    "SCIP-ML, SOS": ScipMlSos,
}


def timed(name: str, work: Callable[[], float | None], limit: float, optima: list[float]) -> float:
    start = time.perf_counter()
    optimum = work()
    seconds = time.perf_counter() - start
    print(f"  {name}: {seconds:.2f} s, {optimum}", file=sys.stderr, flush=True)
    optima += [] if optimum is None else [optimum]
    return max(seconds, limit) if optimum is None else seconds


def compare(args: argparse.Namespace) -> None:
    rows: list[list[Any]] = []
    for make in (job for job in JOBS if args.only in job.__name__):
        job, optima, times = make(), list[float](), {}
        for name, way in WAYS.items():
            if args.way in name and not (make is boosting and way is ScipMlSos):
                times[name] = timed(name, partial(job.solve, way(args.limit)), args.limit, optima)
        alone = job.by_milpc_alone and timed("milpc alone", job.by_milpc_alone, args.limit, optima)
        if optima and np.ptp(optima) > 1e-3 * max(1, *map(abs, optima)):
            print(f"{make.__name__}: the optima differ: {optima}")
        peer = min(
            (name for name in times if "milpc" not in name), key=times.__getitem__, default=None
        )
        ours = times["milpc, HiGHS" if peer == "OMLT" else "milpc, SCIP"] if peer else None
        ratios = [times[peer] / t if peer and t else None for t in (ours, alone)]
        rows.append([make.__name__, *map(times.get, WAYS), *ratios])
    print_table(["job", *WAYS, "better peer over milpc on its solver", "over milpc alone"], rows)
    print(
        f"geometric mean on the peer's solver: {geometric_mean(row[-2] for row in rows if row[-2])}"
    )


def embed_rows(count: int) -> None:
    model, solver = revenue(), highspy.Highs()
    solver.silent()
    x = np.random.default_rng(1).uniform(-1, 1, (count, 5)).astype(object)
    x[:, 0] = [solver.addVariable(-1, 1) for _ in x]
    milpc.embed(solver, model, x[:2])
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    milpc.embed(solver, model, x)
    print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)


def scale() -> None:
    def best_of_three(count: int) -> Any:
        command = [sys.executable, __file__, f"--rows={count}"]
        return np.array([subprocess.check_output(command).split() for _ in range(3)], float).min(0)

    few, many = best_of_three(1000), best_of_three(10000)
    print(f"1,000 rows: {few[0]:.1f} s and {few[1] / 1024:.0f} MB")
    print("10,000 rows over 1,000: {:.1f} in time, {:.1f} in memory".format(*many / few))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the jobs whose name contains this")
    parser.add_argument("--way", default="", help="and the columns whose name contains this")
    parser.add_argument("--limit", type=float, default=30, help="seconds for each solve")
    parser.add_argument("--scale", action="store_true", help="compare 10,000 rows with 1,000")
    parser.add_argument("--rows", type=int, help="print the seconds and kB that so many rows take")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.getLogger("pyomo").setLevel(logging.ERROR)
    if args.rows:
        embed_rows(args.rows)
    elif args.scale:
        scale()
    else:
        compare(args)


if __name__ == "__main__":
    main()
