"""gurobipy."""

from collections.abc import Sequence
from typing import Any

import gurobipy as gp
import numpy as np
from numpy.typing import NDArray

from milpc._libraries import Library, Limits, Linear, Rows
from milpc._values import Floats, objects


class Adapter(Library):
    keeps_starts = True

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        model.update()

    def unpack(self, given: Any) -> NDArray[Any] | None:
        if not isinstance(given, gp.MVar | gp.MLinExpr):
            return None
        places = np.ndindex(given.shape)
        return objects((given[i] if i else given).item() for i in places).reshape(given.shape)

    def linear(self, expression: Any) -> Linear | None:
        if isinstance(expression, gp.Var):
            return Linear([(expression, 1.0)])
        if not isinstance(expression, gp.LinExpr):
            return None
        terms = [(expression.getVar(k), expression.getCoeff(k)) for k in range(expression.size())]
        return Linear(terms, expression.getConstant())

    def limits(self, variable: Any) -> Limits:
        lower, upper, kind = variable.LB, variable.UB, variable.VType
        if kind in (gp.GRB.SEMICONT, gp.GRB.SEMIINT):
            lower, upper = min(lower, 0), max(upper, 0)
        if kind == gp.GRB.BINARY:
            lower, upper = max(lower, 0), min(upper, 1)
        is_whole = kind in (gp.GRB.BINARY, gp.GRB.INTEGER, gp.GRB.SEMIINT)
        return Limits(variable.VarName, lower, upper, is_whole)

    def add_columns(self, lower: Floats, upper: Floats, is_whole: NDArray[np.bool_]) -> list[Any]:
        whole = np.where((lower == 0) & (upper == 1), gp.GRB.BINARY, gp.GRB.INTEGER)
        kinds = np.where(is_whole, whole, gp.GRB.CONTINUOUS)
        return list(self.model.addMVar(len(lower), lb=lower, ub=upper, vtype=kinds).tolist())

    def add_rows(self, rows: Rows) -> None:
        has_lower = np.isfinite(rows.lower)
        senses = np.where(rows.lower == rows.upper, "=", np.where(has_lower, ">", "<"))
        sides = np.where(has_lower, rows.lower, rows.upper)
        self.model.addMConstr(rows.matrix, rows.variables, senses, sides)
        self.model.update()

    def values(self, variables: list[Any], result: Any) -> Sequence[float | None]:
        return self.model.getAttr("X", variables) if self.model.SolCount else [None]

    def start(self, variables: list[Any], values: list[float]) -> Any:
        self.model.setAttr("Start", variables, values)
        self.model.update()
