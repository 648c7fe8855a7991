"""PuLP."""

import math
import uuid
from collections.abc import Sequence
from typing import Any

import numpy as np
import pulp
from numpy.typing import NDArray

from milpc._libraries import Library, Limits, Linear, Rows, finite
from milpc._values import Floats


class Adapter(Library):
    keeps_starts = True

    def linear(self, expression: Any) -> Linear | None:
        if isinstance(expression, pulp.LpVariable):
            return Linear([(expression, 1.0)])
        if not isinstance(expression, pulp.LpAffineExpression):
            return None
        return Linear(list(expression.items()), expression.constant)

    def limits(self, variable: Any) -> Limits:
        lower = -math.inf if variable.lowBound is None else variable.lowBound
        upper = math.inf if variable.upBound is None else variable.upBound
        return Limits(variable.name, lower, upper, variable.cat == pulp.LpInteger)

    def add_columns(self, lower: Floats, upper: Floats, is_whole: NDArray[np.bool_]) -> list[Any]:
        stem = f"milpc_{uuid.uuid4().hex[:12]}"
        kinds = np.where(is_whole, pulp.LpInteger, pulp.LpContinuous).tolist()
        columns = zip(finite(lower), finite(upper), kinds, strict=True)
        return [self.model.add_variable(f"{stem}_{i}", *column) for i, column in enumerate(columns)]

    def add_rows(self, rows: Rows) -> None:
        for variables, weights, lower, upper in rows.each():
            body = pulp.LpAffineExpression(zip(variables, weights, strict=True))
            sense = pulp.LpConstraintGE if math.isfinite(lower) else pulp.LpConstraintLE
            side = lower if math.isfinite(lower) else upper
            self.model.addConstraint(
                pulp.LpConstraint(body, pulp.LpConstraintEQ if lower == upper else sense, rhs=side)
            )

    def values(self, variables: list[Any], result: Any) -> Sequence[float | None]:
        if self.model.sol_status not in (pulp.LpSolutionOptimal, pulp.LpSolutionIntegerFeasible):
            return [None]
        return [variable.value() for variable in variables]

    def start(self, variables: list[Any], values: list[float]) -> Any:
        for variable, value in zip(variables, values, strict=True):
            variable.setInitialValue(value)
