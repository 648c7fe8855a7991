"""The file of a batch's results, which the command reads and writes too."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from milpc import _bindings as c
from milpc._call import Call
from milpc._values import FilePath, string


class Result(NamedTuple):
    """A line of the results. `verdict` is as for `verify`, or "error" with a `message`."""

    onnx: str
    vnnlib: str
    verdict: str
    seconds: float
    message: str


def checksum(files: Iterable[object]) -> int:
    """Skips what is not a path."""
    so_far = 0
    for path in files:
        if isinstance(path, str | os.PathLike):
            so_far = c.library.milpc_checksum(so_far, string(path))
    return so_far


class Journal:
    """The file stays locked until this is closed."""

    def __init__(self, path: FilePath) -> None:
        self._native = Call({}).get(c.library.milpc_open_journal, string(path))

    def take(self, onnx: str, vnnlib: str, checksum: int) -> Result | None:
        """An earlier run's result. Each serves one instance of those names and that checksum."""
        wanted = c.Record(string(onnx), string(vnnlib), checksum)
        found = c.library.milpc_take_record(self._native, wanted)
        if not found:
            return None
        record = found.contents
        verdict, message = os.fsdecode(record.verdict), os.fsdecode(record.message)
        return Result(onnx, vnnlib, verdict, record.seconds, message)

    def record(self, result: Result, checksum: int) -> None:
        """Returns once the line is on disk."""
        onnx, vnnlib, verdict = map(string, result[:3])
        record = c.Record(onnx, vnnlib, checksum, verdict, result.seconds, string(result.message))
        Call({}).run(c.library.milpc_append_record, self._native, record)

    def close(self) -> None:
        self._native.release()
