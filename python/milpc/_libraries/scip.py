"""PySCIPOpt."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyscipopt.scip import Expr, ExprCons, Term

from milpc._libraries import Library, Limits, Linear, Rows, finite
from milpc._values import Floats


class Adapter(Library):
    def linear(self, expression: Any) -> Linear | None:
        if not isinstance(expression, Expr) or expression.degree() > 1:
            return None
        terms = [(term[0], weight) for term, weight in expression.terms.items() if len(term)]
        return Linear(terms, expression.terms.get(Term(), 0.0))

    def limits(self, variable: Any) -> Limits:
        lower, upper = (
            math.copysign(math.inf, end) if self.model.isInfinity(abs(end)) else end
            for end in (variable.getLbOriginal(), variable.getUbOriginal())
        )
        return Limits(variable.name, lower, upper, variable.vtype() in ("BINARY", "INTEGER"))

    def add_columns(self, lower: Floats, upper: Floats, is_whole: NDArray[np.bool_]) -> list[Any]:
        kinds = np.where(is_whole, np.where((lower == 0) & (upper == 1), "B", "I"), "C").tolist()
        return [
            self.model.addVar(vtype=kind, lb=low, ub=high)
            for kind, low, high in zip(kinds, finite(lower), finite(upper), strict=True)
        ]

    def add_rows(self, rows: Rows) -> None:
        terms = rows._replace(variables=[Term(variable) for variable in rows.variables])
        self.model.addConss(
            [
                ExprCons(Expr(dict(zip(row, weights, strict=True))), lower, upper)
                for row, weights, lower, upper in terms.each()
            ]
        )

    def values(self, variables: list[Any], result: Any) -> Sequence[float | None]:
        if not self.model.getNSols():
            return [None]
        best = self.model.getBestSol()
        return [self.model.getSolVal(best, variable) for variable in variables]

    def start(self, variables: list[Any], values: list[float]) -> Any:
        solution = self.model.createPartialSol()
        for variable, value in zip(variables, values, strict=True):
            self.model.setSolVal(solution, variable, value)
        self.model.addSol(solution)
