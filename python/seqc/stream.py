"""Feeds an exported streaming library, whose header says what it takes."""

import ctypes
import itertools
import mmap
import os
import re
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqc._arrays import as_array, as_floats
from seqc.errors import DataError
from seqc.model import Model


@dataclass
class _Port:
    name: str
    is_input: bool
    kind: str
    shape: tuple[int, ...]  # of a position's numbers, or of its log-probabilities
    hop: int  # of an output of ctc, or 0
    spellings: list[str]  # empty for numbers

    @property
    def is_sequence(self) -> bool:
        return self.kind not in ("label", "vector")

    @cached_property
    def tokens(self) -> dict[str, int]:
        return {spelling: token for token, spelling in enumerate(self.spellings)}

    def take(self, value: object) -> NDArray[Any]:
        """As rows of floats, or as tokens."""
        if self.spellings:
            if isinstance(value, str) and self.is_sequence:
                raise TypeError(f"`{self.name}` takes a list of tokens, and not a text")
            items = value if isinstance(value, list | tuple) else as_array(value).ravel().tolist()
            return np.array([self._token(item) for item in items], np.int32)
        numbers, width = as_floats(value), self.shape[-1]
        if numbers.ndim > 2 or (
            numbers.size and numbers.shape[-1:] != (width,) and (width > 1 or numbers.ndim > 1)
        ):
            raise DataError(f"`{self.name}` needs the shape (positions, {width}), found {numbers.shape}")
        return numbers.reshape(-1, width)

    def _token(self, item: object) -> int:
        if isinstance(item, str) and (item in self.tokens or not self.kind.startswith("label")):
            return self.tokens.get(item, 0)  # which is <unk>
        if isinstance(item, int | np.integer) and 0 <= item < len(self.spellings):
            return int(item)
        raise DataError(f"`{self.name}` has no token {item!r}")


def _open_library(path: Path) -> ctypes.CDLL:
    """By a new name, since the loader would answer a known one with the library that it named before."""
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, path.name)
        link.symlink_to(path.resolve(strict=True))
        return ctypes.CDLL(str(link))


def _aligned_bytes(count: int) -> NDArray[np.uint8]:
    return np.frombuffer(mmap.mmap(-1, count, mmap.MAP_PRIVATE), np.uint8)  # a page is aligned


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("path", ctypes.c_char_p),
        ("rank", ctypes.c_size_t),
        ("shape", ctypes.c_size_t * 3),
        ("offset", ctypes.c_size_t),
        ("count", ctypes.c_size_t),
    )


def _gather_numbers(tensors: Sequence[_Tensor], weights: Model | Mapping[str, object]) -> NDArray[np.float32]:
    if isinstance(weights, Model):
        units = weights.units.items()
        weights = dict(weights.weights) | {
            f"{kind}.{port}": facts[kind]
            for port, facts in units
            for kind in ("mean", "deviation")
            if kind in facts
        }
    if not isinstance(weights, Mapping):
        raise TypeError(
            "weights are a seqc.Model, such as Model(program).load(file), or arrays by their paths"
        )
    shapes = {tensor.path.decode(): tuple(tensor.shape[: tensor.rank]) for tensor in tensors}
    for path in sorted(shapes.keys() ^ weights.keys()):
        hint = "; a seqc.Model brings its units" if path.startswith(("mean.", "deviation.")) else ""
        raise DataError(
            f"the weights have no `{path}`{hint}" if path in shapes else f"the library has no `{path}`"
        )
    arrays = {path: as_floats(weights[path]) for path in shapes}
    for path, shape in shapes.items():
        if as_array(weights[path]).shape != shape:
            raise DataError(f"`{path}` needs the shape {shape}, found {arrays[path].shape}")
    return np.concatenate([np.empty(0, np.float32), *(array.ravel() for array in arrays.values())])


def _find_number(header: str, suffix: str) -> int:
    found = re.search(rf"^#define \S+_{suffix} (\d+)", header, re.MULTILINE)
    return int(found[1]) if found else 0


def _read_port(section: str, library: ctypes.CDLL) -> _Port:
    heading = re.match(r"(input|output) `(.+?)`: (?:a )?(\w+)", section)
    assert heading
    role, name, kind = heading.groups()
    spellings = []
    if function := re.search(r"(\w+_spelling)\(int32_t", section):
        spell = ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_int32)((function[1], library))
        spellings = [text.decode() for text in map(spell, range(_find_number(section, "TOKEN_COUNT")))]
    sizes = (
        (len(spellings),)
        if spellings
        else (_find_number(section, "LEVEL_COUNT"), _find_number(section, "WIDTH"))
    )
    return _Port(
        name,
        role == "input",
        kind,
        tuple(filter(None, sizes)),
        _find_number(section, "HOP"),
        spellings,
    )


class Stream:
    """One stream of a shared library that `Model.export` or `seqc build --emit shared` has made.

    A loadable library takes `weights`: a Model, or arrays by their paths. `fixed` are the inputs that are no
    sequences, by name, as for `reset`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        weights: Model | Mapping[str, object] | None = None,
        /,
        **fixed: object,
    ) -> None:
        path = Path(path).expanduser()
        self._library = _open_library(path)
        header = path.with_suffix(".h").read_text(encoding="utf-8")
        ports, _, calls = header.partition("\n// Streaming\n")
        prefix = re.search(r"^size_t (\w+)_state_size\(", calls, re.MULTILINE)
        if not prefix:
            raise DataError(f'{path} has no streaming calls; exporting it with calls="stream" says why')
        self._prefix = prefix[1]
        self._ports = [
            _read_port(section, self._library)
            for section in re.split(r"\n// The (?=(?:in|out)put `)", ports)[1:]
        ]
        self._outputs = [port for port in self._ports if not port.is_input]
        self._takes_previous = "const int32_t *previous" in calls
        self._lock = threading.Lock()
        self.latency = _find_number(calls, "LATENCY")
        self.memory = None if "_MEMORY (-1)" in calls else _find_number(calls, "MEMORY")
        self.state_size: int = ctypes.CFUNCTYPE(ctypes.c_size_t)(
            (f"{self._prefix}_state_size", self._library)
        )()
        if self.state_size != _find_number(calls, "STATE_SIZE"):
            raise DataError(f"{path.with_suffix('.h')} is the header of another library than {path}")
        self._state = _aligned_bytes(self.state_size)
        self._weights = self._load(ports, weights)
        self.reset(**fixed)

    @property
    def vocabularies(self) -> dict[str, list[str]]:
        """The spellings of each port's tokens, by number."""
        return {port.name: port.spellings for port in self._ports if port.spellings}

    def _load(self, header: str, weights: Model | Mapping[str, object] | None) -> list[NDArray[np.uint8]]:
        """What `reset` is to be given."""
        size = _find_number(header, "WEIGHTS_SIZE")
        if bool(size) != (weights is not None):
            raise TypeError(
                "this library is loadable, so give its weights after its path"
                if size
                else "this library has its weights built in"
            )
        if weights is None:
            return []
        table = (_Tensor * _find_number(header, "TENSOR_COUNT")).in_dll(
            self._library, f"{self._prefix}_tensors"
        )
        numbers, loaded = _gather_numbers(list(table), weights), _aligned_bytes(size)
        if self._library[f"{self._prefix}_load"](
            loaded.ctypes, numbers.ctypes, ctypes.c_size_t(len(numbers))
        ):
            raise DataError("the weights have a number that is not finite, or a deviation of 0")
        return [loaded]

    def _call(self, name: str, *arguments: object) -> int:
        passed = (each.ctypes if isinstance(each, np.ndarray) else each for each in (self._state, *arguments))
        with self._lock:
            return int(getattr(self._library, f"{self._prefix}_{name}")(*passed))

    def reset(self, /, **fixed: object) -> None:
        """Starts again, with these values of the inputs that are no sequences."""
        ports = [port for port in self._ports if port.is_input and not port.is_sequence]
        if fixed.keys() != {port.name for port in ports}:
            raise TypeError(
                f"this stream starts with {', '.join(f'{port.name}=' for port in ports) or 'no values'}"
            )
        values = [port.take(fixed[port.name]) for port in ports]
        for port, value in zip(ports, values, strict=True):
            if len(value) != 1:
                raise DataError(f"`{port.name}` takes one value, found {len(value)}")
        self._call(
            "reset", *self._weights, *(int(value[0]) if value.ndim == 1 else value for value in values)
        )

    def settle(self, /, **held: object) -> int:
        """Runs zeros through the stream until it rests, and returns how many positions that took.

        A named input is held at that value instead.
        """
        if not hasattr(self._library, f"{self._prefix}_settle_at"):
            raise TypeError("only a stream from series to series can settle")
        ports = [port for port in self._ports if port.is_input and port.is_sequence]
        for name in held.keys() - {port.name for port in ports}:
            raise TypeError(f"this stream has no sequence `{name}` to hold")
        values = [as_floats(held.get(port.name, np.zeros(port.shape))) for port in ports]
        for port, value in zip(ports, values, strict=True):
            if value.size != port.shape[-1]:
                raise DataError(
                    f"`{port.name}` is held at one position's {port.shape[-1]} numbers, found {value.size}"
                )
        return self._call("settle_at", *values)

    def feed(self, *inputs: object, previous: object = None, count: int | None = None) -> Any:
        """Takes the next positions of each sequence, and gives the outputs at those, if it has any.

        Tokens come in a list, as numbers or spellings. `previous` has the number of the token before each
        position. An output of tokens has their log-probabilities, and one of ctc its new spellings.
        """
        ports = [port for port in self._ports if port.is_input and port.is_sequence]
        if len(inputs) != len(ports) or (previous is not None) != self._takes_previous:
            wanted = [port.name for port in ports] + ["previous="] * self._takes_previous
            raise TypeError(f"this stream is fed ({', '.join(wanted)})")
        arrays = [port.take(value) for port, value in zip(ports, inputs, strict=True)]
        if previous is not None:
            arrays.append(
                np.ascontiguousarray(as_array(previous).astype(np.int32, casting="same_kind")).ravel()
            )
        lengths = {len(array) for array in arrays} | ({count} if count is not None else set())
        if len(lengths) != 1:
            raise DataError(
                f"a stream's inputs need one length, or with none a count=, found {sorted(lengths)}"
            )
        count = lengths.pop()
        outputs = [port for port in self._outputs if port.is_sequence]
        name = "process" if any(not port.hop for port in outputs) else "feed"
        return self._collect(
            outputs, (count,), lambda *out: self._call(name, *arrays, *out, ctypes.c_size_t(count))
        )

    def answer(self) -> Any:
        """Gives the outputs that are no sequences, as if the input ended here. The stream can go on."""
        outputs = [port for port in self._outputs if port.hop or not port.is_sequence]
        if not outputs:
            raise TypeError("this stream has no answer, as feed gives all its outputs")
        return self._collect(outputs, (), lambda *out: self._call("answer", *out))

    @staticmethod
    def _collect(ports: Sequence[_Port], positions: tuple[int, ...], call: Callable[..., int]) -> Any:
        rooms: list[list[NDArray[Any]]] = [
            [np.empty(sum(positions) + 1, np.int32), np.zeros(1, np.uintp)]
            if port.hop
            else [np.empty(positions + port.shape, np.float32)]
            for port in ports
        ]
        call(*itertools.chain(*rooms))
        outputs = {
            port.name: [port.spellings[token] for token in room[0][: room[1][0]]] if port.hop else room[0]
            for port, room in zip(ports, rooms, strict=True)
        }
        return outputs if len(outputs) > 1 else next(iter(outputs.values()), None)
