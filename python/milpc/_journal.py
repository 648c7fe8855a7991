"""The file of a batch's results, which the command reads and writes too."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from milpc import _bindings as c
from milpc._call import Call, Options
from milpc._values import FilePath, string


class Result(NamedTuple):
    """A line of the results. `verdict` is as for `verify`, or "error"; `message` says why."""

    onnx: str
    vnnlib: str
    verdict: str
    seconds: float
    message: str


class Question(NamedTuple):
    """What a result must have been an answer to, for it to serve again."""

    onnx: str
    vnnlib: str
    checksum: int
    real: bool
    timeout: float

    def native(self) -> c.Record:
        names = string(self.onnx), string(self.vnnlib)
        return c.Record(*names, self.checksum, real=self.real, timeout=self.timeout)


def name_proof(folder: FilePath, question: Question) -> str:
    named = Call({}).get(c.library.milpc_name_proof, string(folder), question.native())
    return os.fsdecode(named.fields.data)


def checksum(options: Options, files: Iterable[FilePath]) -> int:
    so_far: int = c.library.milpc_checksum_options(0, Call(options).options)
    for path in files:
        so_far = c.library.milpc_checksum(so_far, string(path))
    return so_far


def check_output(output: FilePath, inputs: Iterable[FilePath]) -> None:
    """Refuses an output that is one of the inputs, or a model's external data."""
    for path in dict.fromkeys(inputs):
        Call({}).run(c.library.milpc_check_output, string(output), string(path))


class Journal:
    """The file stays locked until this is closed."""

    def __init__(self, path: FilePath) -> None:
        self._native = Call({}).get(c.library.milpc_open_journal, string(path))

    def take(self, question: Question) -> Result | None:
        """An earlier run's result, if it still stands. Each serves one instance."""
        found = c.library.milpc_take_record(self._native, question.native())
        if not found:
            return None
        record = found.contents
        verdict, message = os.fsdecode(record.verdict), os.fsdecode(record.message)
        return Result(question.onnx, question.vnnlib, verdict, record.seconds, message)

    def record(self, question: Question, result: Result) -> None:
        """Returns once the line is on disk."""
        record = question.native()
        record.verdict, record.message = string(result.verdict), string(result.message)
        record.seconds = result.seconds
        Call({}).run(c.library.milpc_append_record, self._native, record)

    def close(self) -> None:
        self._native.release()
