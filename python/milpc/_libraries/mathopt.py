"""OR-Tools MathOpt, whose solutions and starts lie outside the model."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from ortools.math_opt.python import mathopt

from milpc._libraries import Library, Limits, Linear, Memory, Rows, remembered_by
from milpc._values import Error, Floats, objects


class Adapter(Library):
    """A variable is its number, since remembering the library's own would keep the model alive."""

    def memory(self, variable: Any = None) -> Memory:
        return remembered_by(self.model._elemental)

    def _variables(self, numbers: Iterable[int]) -> list[Any]:
        return [self.model.get_variable(number) for number in numbers]

    def linear(self, expression: Any) -> Linear | None:
        if not isinstance(expression, mathopt.LinearBase):
            return None
        flat = mathopt.as_flat_linear_expression(expression)
        for variable in flat.terms:
            self.model.check_compatible(variable)
        return Linear([(v.id, weight) for v, weight in flat.terms.items()], flat.offset)

    def key(self, variable: Any) -> Hashable:
        return int(variable)

    def limits(self, variable: Any) -> Limits:
        own = self.model.get_variable(variable)
        return Limits(str(own), own.lower_bound, own.upper_bound, own.integer)

    def add_columns(self, lower: Floats, upper: Floats, is_whole: NDArray[np.bool_]) -> list[Any]:
        return [
            self.model.add_variable(lb=low, ub=high, is_integer=whole).id
            for low, high, whole in zip(
                lower.tolist(), upper.tolist(), is_whole.tolist(), strict=True
            )
        ]

    def add_rows(self, rows: Rows) -> None:
        own = rows._replace(variables=self._variables(rows.variables))
        for variables, weights, lower, upper in own.each():
            row = self.model.add_linear_constraint(lb=lower, ub=upper)
            for variable, weight in zip(variables, weights, strict=True):
                row.set_coefficient(variable, weight)

    def pack(self, variables: NDArray[Any]) -> Any:
        return objects(self._variables(variables.flat)).reshape(variables.shape)

    def values(self, variables: list[Any], result: Any) -> Sequence[float | None]:
        if result is None:
            raise Error("MathOpt keeps no solution in the model: pass the result of its solve")
        return (
            result.variable_values(self._variables(variables))
            if result.has_primal_feasible_solution()
            else [None]
        )

    def start(self, variables: list[Any], values: list[float]) -> Any:
        return mathopt.SolutionHint(
            variable_values=dict(zip(self._variables(variables), values, strict=True))
        )
