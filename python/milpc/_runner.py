"""Verifies a batch's instances in a process of their own, so that a crash costs only one."""

import glob
import math
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import NoReturn

from milpc._call import Options
from milpc._journal import Result
from milpc._problem import Networks
from milpc._questions import verify
from milpc._regions import Described, Property
from milpc._values import FilePath

# Reading a file heeds no deadline, so the process is ended this long after one.
GRACE_SECONDS = 1.0
# The longest wait that poll(2) takes is about 24 days.
LONGEST_WAIT_SECONDS = 2e6


@dataclass(frozen=True, eq=False)
class Task:
    names: tuple[str, str]
    networks: Networks
    region: Described
    options: Options
    real: bool
    proof: str | None = None
    expected: str | None = None
    row: str = ""  # its place, for a message

    @property
    def files(self) -> list[FilePath]:
        sources = [network.model for network in self.networks.values()]
        paths = [*sources, self.region.path if isinstance(self.region, Property) else None]
        return [path for path in paths if isinstance(path, str | os.PathLike)]


class Runner:
    """The process starts on first need, and ends when this is closed or its own process dies."""

    def __init__(self) -> None:
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None

    def _start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        ours, theirs = Pipe()
        with theirs:
            # multiprocessing would fork among threads, or else run the user's script again.
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
                stdin=theirs.fileno(),
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                start_new_session=True,  # Ctrl-C must not pass for a crash
            )
        self._child = process, ours
        ours.recv()  # its imports are not the first instance's time
        return self._child

    def run(self, task: Task) -> Result:
        if self._child and self._child[0].poll() is not None:
            self.close()
        process, channel = self._child or self._start()
        timeout = task.options.get("timeout")
        patience = math.inf if timeout is None else timeout + GRACE_SECONDS
        start = time.monotonic()
        try:
            channel.send(task)
            if channel.poll(patience if patience < LONGEST_WAIT_SECONDS else None):
                verdict, message = channel.recv()
            else:
                verdict, message = "timed-out", ""
                self.close()
        except (EOFError, ConnectionError):
            ending = process.wait()
            self.close()
            cause = signal.strsignal(-ending) if ending < 0 else f"exit status {ending}"
            verdict, message = "error", f"crashed: {cause}"
        if task.proof and not self._child:
            _remove_unfinished(task.proof)
        seconds = round(time.monotonic() - start, 3)
        return Result(*task.names, verdict, seconds, " ".join(message.splitlines()))

    def close(self) -> None:
        if self._child:
            process, channel = self._child
            self._child = None
            process.kill()
            process.wait()
            channel.close()


def _remove_unfinished(proof: str) -> None:
    """The library writes under such a name until a file is whole."""
    for part in Path(proof).parent.glob(f"{glob.escape(Path(proof).name)}.*.part"):
        part.unlink()


def _answer(channel: Connection, task: Task) -> None:
    try:
        found = verify(task.networks, task.region, real=task.real, proof=task.proof, **task.options)
    except Exception as error:
        channel.send(("error", f"milpc: {error}"))  # as the command prints it
    else:
        channel.send((found.verdict, f"milpc: {found.reason}" if found.reason else ""))


def serve() -> NoReturn:
    """Keeps reading while a task runs, to notice at once that the parent is gone."""
    channel = Connection(sys.stdin.fileno())
    with suppress(EOFError, ConnectionError):
        channel.send("ready")
        while True:
            threading.Thread(target=_answer, args=(channel, channel.recv()), daemon=True).start()
    os._exit(0)
