"""Compiles each row of an embedding over its own inputs."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_int
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from milpc import _bindings as c
from milpc._assembly import Part
from milpc._call import Call
from milpc._lineage import Link, is_entangled, open_context
from milpc._problem import Problem
from milpc._regions import Box
from milpc._values import Error, Floats, copied, doubles, vector


class RowProgram(NamedTuple):
    """A known feature has no column, and −1 for its number."""

    part: Part
    x_columns: NDArray[np.int64]
    y_columns: NDArray[np.int64]
    x_scales: Floats
    y_scales: Floats
    start: Floats
    thresholds: list[tuple[int, int, float, float]]  # as in milpc_threshold
    error: float


def _without_known(native: c.Program, link: Link, y_start: Floats) -> RowProgram:
    from scipy.sparse import csr_array

    inputs, outputs, columns = native.input_count, native.output_count, native.columns
    entries = copied(native.entry_columns, native.nonzeros)
    x_columns, y_columns = copied(native.x_columns, inputs), copied(native.y_columns, outputs)
    kept = np.ones(columns, bool)
    kept[x_columns] = [bool(form.weights) for form in link.inputs]
    kept[entries] = True
    number = np.where(kept, kept.cumsum() - 1, -1)
    is_integer = copied(native.is_integer, columns)
    # The user's own variables see to those.
    is_integer[x_columns] &= [bool(form.weights) and not form.is_whole for form in link.inputs]
    values, starts = (
        copied(native.entry_values, native.nonzeros),
        copied(native.row_starts, native.rows + 1),
    )
    part = Part(
        copied(native.column_lower, columns)[kept],
        copied(native.column_upper, columns)[kept],
        is_integer[kept],
        csr_array((values, number[entries], starts), shape=(native.rows, kept.sum())),
        copied(native.row_lower, native.rows),
        copied(native.row_upper, native.rows),
    )
    thresholds = native.thresholds[: native.threshold_count]
    link.y_start = y_start
    link.y_bounds = np.array(
        [copied(side, outputs) for side in (native.y_bounds.lower, native.y_bounds.upper)]
    )
    link.y_bounds += [[-native.error], [native.error]]
    link.composes = not thresholds and not native.error
    return RowProgram(
        part,
        number[x_columns],
        number[y_columns],
        copied(native.x_scales, inputs),
        copied(native.y_scales, outputs),
        (copied(native.start, columns) if native.start else np.full(columns, np.nan))[kept],
        [(int(number[t.column]), t.input, t.below, t.above) for t in thresholds],
        native.error,
    )


def _compile(call: Call, link: Link, pushes: Sequence[int]) -> RowProgram:
    whole = [i for i, form in enumerate(link.inputs) if form.is_whole and form.weights]
    problem = Problem(call, {"": link.network}, Box(*link.box, integers=whole), real=True)
    start = np.array([form.start for form in link.inputs], np.float64)
    placement = c.Placement(pushes=(c_int * len(pushes))(*pushes), start=vector(start, "the start"))
    placement.steps = doubles(np.array([form.step for form in link.inputs]))
    if is_entangled(link):
        context, placement.feed = open_context(call, link)
        placement.context = context.handle._as_parameter_
    compiled = call.get(c.library.milpc_compile_placed, problem.handle, placement, call.options)
    return _without_known(compiled.fields, link, problem.evaluate(start))


def compile_rows(
    call: Call, links: dict[int, Link], pushes: Sequence[int], advance: Callable[[], object]
) -> list[RowProgram]:
    """The links, by their rows, do not read one another, so they are compiled in parallel."""
    threads = call.options.threads or len(os.sched_getaffinity(0))
    workers = min(threads, len(links))

    def compile_row(row: int) -> RowProgram:
        try:
            return _compile(call.fork(threads // workers), links[row], pushes)
        except Error as error:
            raise Error(f"row {row}: {error}") from None

    programs = []
    with ThreadPoolExecutor(workers, "milpc") as pool:
        try:
            for program in pool.map(compile_row, links):
                programs.append(program)
                advance()
        except BaseException:
            call.cancel()
            pool.shutdown(cancel_futures=True)
            raise
    return programs
