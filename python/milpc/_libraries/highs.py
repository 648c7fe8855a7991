"""highspy, whose variables are the numbers of columns."""

import math
import uuid
from collections.abc import Hashable, Sequence
from typing import Any

import highspy
import numpy as np
from numpy.typing import NDArray

from milpc._libraries import Library, Limits, Linear, Rows
from milpc._values import Error, Floats, objects

TYPES = highspy.HighsVarType


class Adapter(Library):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        # Clearing the model, or deleting a column, gives the numbers to other variables.
        mark = self.memory().mark
        if mark and (mark[0] >= model.getNumCol() or model.getColName(mark[0])[1] != mark[1]):
            del model._milpc

    def linear(self, expression: Any) -> Linear | None:
        if isinstance(expression, highspy.highs_var):
            return Linear([(expression.index, 1.0)])
        if not isinstance(expression, highspy.highs_linear_expression) or expression.bounds:
            return None
        return Linear(
            [*zip(expression.idxs, expression.vals, strict=True)], expression.constant or 0.0
        )

    def key(self, variable: Any) -> Hashable:
        return int(variable)

    def limits(self, variable: Any) -> Limits:
        status, _, lower, upper, _ = self.model.getCol(variable)
        _require(status)
        kind = self.model.getColIntegrality(variable)[1]
        if kind in (TYPES.kSemiContinuous, TYPES.kSemiInteger):
            lower, upper = min(lower, 0), max(upper, 0)
        is_bounded = math.isfinite(upper - lower)
        name = (not is_bounded and self.model.getColName(variable)[1]) or f"column {variable}"
        return Limits(name, lower, upper, kind in (TYPES.kInteger, TYPES.kSemiInteger))

    def add_columns(self, lower: Floats, upper: Floats, is_whole: NDArray[np.bool_]) -> list[Any]:
        first = self.model.getNumCol()
        _require(self.model.addVars(len(lower), lower, upper))
        whole = first + np.flatnonzero(is_whole).astype(np.int32)
        kinds = np.full(whole.size, TYPES.kInteger.value, np.uint8)
        _require(self.model.changeColsIntegrality(whole.size, whole, kinds))
        mark = self.memory().mark = first + len(lower) - 1, f"milpc_{uuid.uuid4().hex}"
        self.model.passColName(*mark)
        return list(range(first, first + len(lower)))

    def add_rows(self, rows: Rows) -> None:
        matrix, variables, lower, upper = rows
        columns = np.array(variables, np.int32)[matrix.indices]
        starts = matrix.indptr[:-1].astype(np.int32)
        _require(
            self.model.addRows(len(lower), lower, upper, matrix.nnz, starts, columns, matrix.data)
        )

    def pack(self, variables: NDArray[Any]) -> Any:
        return objects(highspy.highs_var(i, self.model) for i in variables.flat).reshape(
            variables.shape
        )

    def values(self, variables: list[Any], result: Any) -> Sequence[float | None]:
        if self.model.getInfo().primal_solution_status != highspy.kSolutionStatusFeasible:
            return [None]
        values = self.model.getSolution().col_value
        return [values[column] for column in variables]

    def start(self, variables: list[Any], values: list[float]) -> Any:
        self.model.setSolution(len(values), np.array(variables, np.int32), np.array(values))


def _require(status: Any) -> None:
    if status == highspy.HighsStatus.kError:
        raise Error("HiGHS refuses a variable of another model, or a coefficient past 1e15")
