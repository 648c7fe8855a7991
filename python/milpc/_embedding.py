"""What `embed` has added to a model, and what the solver has made of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from milpc._assembly import Assembly
from milpc._libraries import Library, Linear
from milpc._lineage import Link
from milpc._predictor import Predictor
from milpc._row_programs import RowProgram
from milpc._values import Error, Floats

# As shares of a feature's size: how far a solver's arithmetic may leave it from where it belongs,
# and how far inside its cell no program's rounding takes it out, which is four steps of a float32.
NOISE, CLEARANCE = 2.0**-26, 2.0**-21


@dataclass(frozen=True, eq=False)
class Solution:
    """The features and outputs of each row, and how far those lie from the predictor's own at `x`.

    A feature on a tree's threshold counts for either side. `cleared` is `x` with such features a
    little way into the side that the solver chose. A category with a name is given by its number.
    """

    x: Floats
    y: Floats
    difference: float
    cleared: Floats


@dataclass(frozen=True, eq=False)
class EmbeddedRow:
    link: Link
    x: list[Linear]
    program: RowProgram


class Embedding:
    """`y` has the outputs, a row for each row of x. Printing it gives a table of what was added.

    `constraints` are those to put in a CVXPY problem, or the block that a Pyomo model has gained.
    `error` is how far an output may lie from the predictor's, which is 0 without a `tolerance`.
    """

    def __init__(
        self,
        library: Library,
        predictor: Predictor,
        rows: list[EmbeddedRow],
        y: list[list[Linear]] | None,
    ) -> None:
        self._library, self._predictor, self._rows = library, predictor, rows
        assembly = Assembly(library)
        self._firsts = [assembly.add(row.program.part) for row in rows]
        outputs = [
            self._tie(assembly, row, first, y[i] if y else None)
            for i, (row, first) in enumerate(zip(rows, self._firsts, strict=True))
        ]
        self._columns = assembly.finish()
        self.outputs = np.fromiter(self._columns, object)[np.array(outputs)]
        self.y: Any = library.pack(self.outputs)
        self.constraints: Any = library.constraints
        self.columns, self.rows, self.nonzeros = assembly.columns, assembly.rows, assembly.nonzeros
        self.binaries = sum(int(row.program.part.is_integer.sum()) for row in rows)
        self.error = max(row.program.error for row in rows)
        starts = [
            (self._columns[first + column], float(row.program.start[column]))
            for row, first in zip(rows, self._firsts, strict=True)
            for column in np.flatnonzero(~np.isnan(row.program.start))
        ]
        library.memory().starts += starts
        if library.keeps_starts:
            self._start(starts)

    @staticmethod
    def _tie(assembly: Assembly, row: EmbeddedRow, first: int, y: list[Linear] | None) -> list[int]:
        """Returns the columns of the outputs, in the user's units."""
        program = row.program
        for x, column, scale in zip(
            row.x, program.x_columns.tolist(), program.x_scales, strict=True
        ):
            if x.terms and column >= 0:
                assembly.tie(x, first + column, scale)
        outputs: list[int] = (first + program.y_columns).tolist()
        for place, (column, scale) in enumerate(zip(outputs.copy(), program.y_scales, strict=True)):
            if scale != 1:
                outputs[place] = assembly.add_free_column()
                assembly.tie(outputs[place], column, scale)
            if y:
                assembly.tie(y[place], column, scale)
        return outputs

    def __repr__(self) -> str:
        counts = {
            "samples": len(self._rows),
            "variables": self.columns,
            "binaries": self.binaries,
            "constraints": self.rows,
            "nonzeros": self.nonzeros,
        }
        return "\n".join(f"{name:<12}{count:>10,}" for name, count in counts.items())

    def _start(self, starts: list[tuple[Any, float]]) -> Any:
        return self._library.start([pair[0] for pair in starts], [pair[1] for pair in starts])

    def offer_start(self) -> Any:
        """Gives the solver the binaries of all the model's embeddings, from running the predictors.

        Call it once the model is whole. For MathOpt, it returns a hint for the solve's parameters.
        """
        return self._start(self._library.memory().starts)

    def _values(self, variables: list[Any], result: Any) -> Floats:
        values = self._library.values(variables, result) if variables else []
        if any(value is None for value in values):
            raise Error("the model has no solution yet")
        return np.array(values, np.float64)

    def solution(self, result: Any = None) -> Solution:
        """After a solve. MathOpt alone needs its `result`."""
        y = self._values(list(self.outputs.flat), result).reshape(self.outputs.shape)
        forms = [linear for row in self._rows for linear in row.x]
        values = iter(self._values([v for linear in forms for v, _ in linear.terms], result))
        x = np.array([f.constant + sum(w * next(values) for _, w in f.terms) for f in forms])
        x = x.reshape(len(y), -1)
        binaries = [
            self._columns[first + column]
            for row, first in zip(self._rows, self._firsts, strict=True)
            for column, *_ in row.program.thresholds
        ]
        sides = iter(self._values(binaries, result) > 0.5)
        settled = [
            _settle(features, row, [next(sides) for _ in row.program.thresholds])
            for features, row in zip(x, self._rows, strict=True)
        ]
        x, cleared = np.array(settled).transpose(1, 0, 2)
        difference = np.abs(self._predictor.finish(y) - self._predictor.run(x)).max()
        return Solution(x, y, float(difference), cleared)


def _settle(x: Floats, row: EmbeddedRow, is_below: list[bool]) -> tuple[Floats, Floats]:
    """The features without the solver's noise, and clear of the thresholds."""
    lower, upper = row.link.box
    noise = NOISE * np.maximum(np.abs(x), (upper - lower) / 16)
    for feature, form in enumerate(row.link.inputs):
        if form.step:
            x[feature] = form.lower + round((x[feature] - form.lower) / form.step) * form.step
    x = np.clip(x, lower, upper)
    least, most = lower.copy(), upper.copy()
    for (_, feature, below, above), side in zip(row.program.thresholds, is_below, strict=True):
        if row.link.inputs[feature].step:
            continue
        if side:
            upper[feature] = min(upper[feature], below)
            most[feature] = min(most[feature], below - CLEARANCE * abs(below))
        else:
            lower[feature] = max(lower[feature], above)
            least[feature] = max(least[feature], above + CLEARANCE * abs(above))
    inside = np.clip(x, lower, upper)
    cleared = np.where(least <= most, np.clip(x, least, most), lower / 2 + upper / 2)
    return np.where(np.abs(inside - x) <= noise, inside, x), cleared
