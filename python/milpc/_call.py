"""Calls into the library: options, errors, ownership of results, and Ctrl-C."""

import copy
import threading
import time
import weakref
from collections.abc import Callable
from ctypes import c_int, pointer
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypedDict

from milpc import _bindings as c
from milpc._values import Error, choice, count, number, string, text

Status: TypeAlias = Literal["optimal", "infeasible", "timed-out", "unknown"]
STATUSES: tuple[Status, ...] = ("unknown", "timed-out", "infeasible", "optimal")

# A signal that lands on another thread does not end the main thread's wait.
SIGNAL_CHECK_SECONDS = 0.05


@dataclass(frozen=True)
class Progress:
    """How far a call has come. `total` is 0 where it is not known."""

    phase: str
    done: int
    total: int
    open: int
    bound: float | None
    incumbent: float | None
    cases: int = 0


class Options(TypedDict, total=False):
    """The command's options, as keyword arguments. None stands for the default."""

    bounds: Literal["auto", "ibp", "crown", "alpha", "lp", "milp"] | None
    relu: Literal["reduced", "full"] | None
    maxpool: Literal["reduced", "full"] | None
    method: Literal["auto", "milp"] | None
    attack: bool | None
    gap: float | None
    timeout: float | None
    threads: int | None
    prefix: str | None
    progress: Callable[[Progress], object] | None


class Owned:
    """A result of the library, which is released when this is collected, or before."""

    def __init__(self, result: Any) -> None:
        self._as_parameter_ = result
        self.release = weakref.finalize(self, c.library.milpc_free, result)
        self.release.atexit = False  # another thread may still be using it then

    @property
    def fields(self) -> Any:
        """Valid only while this object is alive."""
        return self._as_parameter_.contents


class Call:
    """One question, from the clock's start, which may take several of the library's functions."""

    def __init__(self, options: Options) -> None:
        self._start = time.monotonic()
        self._cancel = c_int(0)
        self._failures: list[BaseException] = []
        self._options = c.Options()
        c.library.milpc_default_options(self._options)
        self._options.cancel = pointer(self._cancel)
        for name, value in options.items():
            if name not in Options.__annotations__:
                raise TypeError(f"{name!r} is no option; use {', '.join(Options.__annotations__)}")
            if value is not None:
                setattr(self._options, name, self._convert(name, value))
        self._timeout: float = self._options.timeout
        if not self._timeout >= 0:
            raise Error(f"timeout must be a number of seconds from 0, not {self._timeout}")

    def _convert(self, name: str, value: Any) -> Any:
        match name:
            case "bounds":
                return choice(name, value, c.BOUNDS_LEVELS)
            case "relu" | "maxpool":
                return choice(name, value, c.FORMS)
            case "method":
                return choice(name, value, c.METHODS)
            case "threads":
                return count(name, value)
            case "prefix":
                return string(value)
            case "progress":
                return _listener(value, self._failures, self._cancel)
        return value

    @property
    def options(self) -> c.Options:
        """With the time that is left."""
        self._options.timeout = max(0.0, self._timeout - (time.monotonic() - self._start))
        return self._options

    def fork(self, threads: int) -> "Call":
        """For one of several parts that run at once. It stops when this does."""
        part = copy.copy(self)
        part._failures, part._options = [], c.Options.from_buffer_copy(self._options)
        part._options.threads = threads
        return part

    def cancel(self) -> None:
        self._cancel.value = 1

    def get(self, function: Any, *arguments: Any) -> Owned:
        """Runs a function that gives a result."""
        result = function.argtypes[-2]._type_()
        try:
            self.run(function, *arguments, result)
        finally:
            owned = Owned(result)
        return owned

    def run(self, function: Any, *arguments: Any) -> None:
        """Python handles signals only between its instructions, so the main thread calls no C."""
        error = c.Error()
        finished = threading.Event()

        def work() -> None:
            try:
                if function(*arguments, error):
                    raise Error(text(error.message))
            except Exception as failure:
                self._failures.append(failure)
            finished.set()

        if threading.current_thread() is threading.main_thread():
            self._wait_for(threading.Thread(target=work, name="milpc", daemon=True), finished)
        else:
            work()
        if self._failures:
            raise self._failures[0]

    def _wait_for(self, thread: threading.Thread, finished: threading.Event) -> None:
        try:
            thread.start()
            while not finished.wait(SIGNAL_CHECK_SECONDS):
                pass
        except BaseException:
            self.cancel()
            if thread.is_alive():
                finished.wait()
            raise


def _listener(
    progress: Callable[[Progress], object], failures: list[BaseException], cancel: c_int
) -> Any:
    def listen(_: object, report: Any) -> None:
        if failures:
            return
        now = report.contents
        ends = number(now.bound), number(now.incumbent)
        try:
            progress(Progress(text(now.phase), now.done, now.total, now.open, *ends, now.cases))
        except BaseException as failure:  # it cannot pass through C
            failures.append(failure)
            cancel.value = 1

    return c.Listener(listen)
