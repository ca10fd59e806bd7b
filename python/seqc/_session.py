"""A session of runtime/cli/session.h: one model's weights in the runtime, and the commands that use them."""

import ctypes
import functools
import inspect
import json
import os
import queue
import threading
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seqc._arrays import Floats
from seqc._columns import Data, MemoryData
from seqc._ports import Port
from seqc._progress import Display
from seqc._runtime import Failure, library
from seqc._settings import Flags, in_pythons_terms
from seqc.errors import DataWarning

_Hear = ctypes.CFUNCTYPE(None, ctypes.c_char_p)


class _Call(ctypes.Structure):
    _fields_ = (
        ("words", ctypes.POINTER(ctypes.c_char_p)),
        ("data", ctypes.POINTER(MemoryData)),
        ("valid", ctypes.POINTER(MemoryData)),
        ("run_path", ctypes.c_char_p),
        ("bar_columns", ctypes.c_int32),
        ("hear", _Hear),
    )


@functools.cache
def _functions() -> dict[str, Any]:
    address, text, index, ok = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int32, ctypes.c_bool
    failure = ctypes.POINTER(Failure)
    signatures: dict[str, tuple[Any, ...]] = {
        "new": (address, address, failure),
        "free": (None, address),
        "text": (text, address),
        "numbers": (address, address, index, ctypes.POINTER(ctypes.c_size_t)),
        "describe": (ok, address, failure),
        "initialise": (ok, address, text, failure),
        "load": (ok, address, text, failure),
        "save": (ok, address, text, failure),
        "get": (None, address, index, address),
        "put": (ok, address, index, address, failure),
        "run": (ok, address, ctypes.POINTER(_Call), failure),
        "stop": (None, address, ok),
    }
    return {
        name: ctypes.CFUNCTYPE(*types)((f"seq_session_{name}", library()))
        for name, types in signatures.items()
    }


def _encode_path(path: str | os.PathLike[str]) -> bytes:
    if b"\0" in (encoded := os.fsencode(Path(path).expanduser())):
        raise ValueError(f"a path cannot hold a NUL, as {path!r} does")
    return encoded


def _warn(message: str) -> None:
    """At the line that called the package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, DataWarning, stacklevel=level)


class Session:
    """Its callers hold the lock."""

    def __init__(self, module: ctypes.c_void_p) -> None:
        self.lock = threading.RLock()
        self._c = _functions()
        failure = Failure()
        self._handle = self._c["new"](module, failure)
        if not self._handle:
            raise failure.exception()
        # At the exit another thread may still be within it.
        weakref.finalize(self, self._c["free"], self._handle).atexit = False  # type: ignore[misc]
        described = self.describe()
        self.name: str = described["name"]
        self.ports = [Port(**port) for port in described["ports"]]
        self.paths: dict[str, int] = {path: index for index, path in enumerate(described["paths"])}
        self.flags: dict[str, Flags] = described["flags"]
        self.all_flags = {flag: takes for flags in self.flags.values() for flag, takes in flags.items()}
        self.has_succeeded = False  # the last command, even if an interrupt came as it ended

    def _call(self, name: str, *arguments: object) -> None:
        failure = Failure()
        if not self._c[name](self._handle, *arguments, failure):
            raise failure.exception()

    def describe(self) -> dict[str, Any]:
        self._call("describe")
        return dict(json.loads(self._c["text"](self._handle)))

    def initialise(self, metadata: Mapping[str, str]) -> None:
        self._call("initialise", json.dumps(metadata).encode())

    def load(self, path: str | os.PathLike[str]) -> None:
        self._call("load", _encode_path(path))

    def save(self, path: str | os.PathLike[str]) -> str:
        """Gives a line on the earlier file, if that was kept."""
        self._call("save", _encode_path(path))
        return str((self._c["text"](self._handle) or b"").decode(errors="replace"))

    def get(self, path: str, into: Floats) -> None:
        self._c["get"](self._handle, self.paths[path], into.ctypes.data)

    def put(self, path: str, values: Floats) -> None:
        self._call("put", self.paths[path], values.ctypes.data)

    def numbers(self, output: int) -> Floats:
        count = ctypes.c_size_t()
        address = self._c["numbers"](self._handle, output, count)
        numbers = np.empty(count.value, np.float32)
        ctypes.memmove(numbers.ctypes.data, address, numbers.nbytes)
        return numbers

    def run(
        self,
        words: Sequence[str],
        sources: Mapping[str, Data],
        display: Display,
        *,
        run_path: os.PathLike[str] | None = None,
        is_brief: bool = False,
    ) -> str:
        """Gives what the command prints. One that is brief is not worth a thread."""
        # The callback runs no Python, within which Ctrl-C would be raised and lost.
        events: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        call = _Call(
            (ctypes.c_char_p * (len(words) + 1))(*map(os.fsencode, words)),
            *(
                ctypes.pointer(sources[name].struct) if name in sources else None
                for name in ("data", "valid")
            ),
            run_path and os.fsencode(run_path),
            display.bar_columns,
            _Hear(events.put),
        )
        failure = Failure()

        def translate(message: str) -> str:
            return in_pythons_terms(message, self.all_flags, sources.values())

        def show(encoded: bytes | None) -> None:
            event = json.loads(encoded or b"{}")
            if "line" in event:
                display.say(translate(event["line"]) if "<" in event["line"] else event["line"])
            elif "warning" in event:
                _warn(translate(event["warning"]))
            elif "bar" in event:
                display.draw(event["bar"])

        def work() -> None:
            self.has_succeeded = self._c["run"](self._handle, call, failure)

        self.has_succeeded = False
        self._c["stop"](self._handle, False)
        try:
            if is_brief:
                work()
            else:
                self._await(work, events, show)
        finally:
            while not events.empty():
                show(events.get())
            display.close()
        if not self.has_succeeded:
            error = failure.exception()
            raise type(error)(translate(str(error)))
        return str(self._c["text"](self._handle).decode(errors="replace"))

    def _await(
        self,
        work: Callable[[], None],
        events: "queue.SimpleQueue[bytes | None]",
        show: Callable[[bytes | None], None],
    ) -> None:
        """Works on another thread, so that this one can show events and take Ctrl-C."""
        claim, done = threading.Lock(), threading.Event()

        def work_and_wake() -> None:
            if claim.acquire(blocking=False):
                work()
            done.set()
            events.put(None)

        try:
            threading.Thread(target=work_and_wake, name=f"seqc {self.name}").start()
            while not done.is_set():
                try:
                    show(events.get(timeout=0.05))  # a signal that goes to another thread wakes nobody
                except queue.Empty:
                    continue
        except BaseException:
            self._c["stop"](self._handle, True)
            has_begun = not claim.acquire(blocking=False)
            while has_begun and not done.is_set():
                try:
                    done.wait()
                except KeyboardInterrupt:
                    continue  # it is saving the run
            raise
