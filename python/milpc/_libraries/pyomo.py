"""Pyomo. Each embedding is a block of its own."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import NDArray
from pyomo.common.modeling import unique_component_name
from pyomo.contrib.fbbt.fbbt import compute_bounds_on_expr
from pyomo.core.expr import LinearExpression, MonomialTermExpression
from pyomo.core.expr.visitor import identify_mutable_parameters, identify_variables
from pyomo.repn import generate_standard_repn

from milpc._libraries import Library, Limits, Linear, Memory, Rows, finite, remembered_by
from milpc._values import Floats


class Adapter(Library):
    keeps_starts = True

    def memory(self, variable: Any = None) -> Memory:
        return remembered_by(self.model.model() or self.model)

    def linear(self, expression: Any) -> Linear | None:
        """What the user may change later is not folded in, but stays in the rows as a variable."""
        if not hasattr(expression, "is_numeric_type") or not expression.is_numeric_type():
            return None
        may_change = any(v.fixed for v in identify_variables(expression)) or any(
            True for _ in identify_mutable_parameters(expression)
        )
        form = generate_standard_repn(expression, quadratic=False)
        if not form.is_linear():
            return None
        if may_change or expression.is_variable_type():
            return Linear([(expression, 1.0)])
        return Linear([*zip(form.linear_vars, form.linear_coefs, strict=True)], form.constant)

    def limits(self, variable: Any) -> Limits:
        is_variable = variable.is_variable_type() and not variable.fixed
        lower, upper = variable.bounds if is_variable else compute_bounds_on_expr(variable)
        return Limits(
            str(variable),
            -math.inf if lower is None else lower,
            math.inf if upper is None else upper,
            is_variable and variable.is_integer(),
        )

    def add_columns(self, lower: Floats, upper: Floats, is_whole: NDArray[np.bool_]) -> list[Any]:
        block = self.constraints = pyo.Block(concrete=True)
        block.column = pyo.Var(range(len(lower)))
        columns = list(block.column.values())
        ends = zip(finite(lower), finite(upper), strict=True)
        for column, whole, bounds in zip(columns, is_whole.tolist(), ends, strict=True):
            if whole:
                column.domain = pyo.Binary if bounds == (0, 1) else pyo.Integers
            column.bounds = bounds
        if self.model is not None:
            self.model.add_component(unique_component_name(self.model, "milpc"), block)
        return columns

    def add_rows(self, rows: Rows) -> None:
        self.constraints.row = added = pyo.Constraint(range(len(rows.lower)))
        for row, (variables, weights, lower, upper) in enumerate(rows.each()):
            terms = list(zip(weights, variables, strict=True))
            if all(hasattr(v, "is_variable_type") and v.is_variable_type() for v in variables):
                body = LinearExpression([*map(MonomialTermExpression, terms)])
            else:
                body = sum(weight * variable for weight, variable in terms)
            added[row] = (body, lower) if lower == upper else (lower, body, upper)

    def values(self, variables: list[Any], result: Any) -> Sequence[float | None]:
        return [pyo.value(variable, exception=False) for variable in variables]

    def start(self, variables: list[Any], values: list[float]) -> Any:
        for variable, value in zip(variables, values, strict=True):
            variable.set_value(value)
