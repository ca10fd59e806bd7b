"""A whole model, to train and run on Python's own data. docs/python.md is its manual."""

import contextlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from seqc import _runs
from seqc._arrays import Floats
from seqc._columns import Data, Reading, encode, refuse_token_numbers
from seqc._ports import Port
from seqc._program import Constants, Program, Source
from seqc._progress import Display, open_display
from seqc._session import Session
from seqc._settings import as_words, in_pythons_terms, spell_values, suggest
from seqc._tables import gather
from seqc._weights import Store, Units, Vocabularies, Weights
from seqc.errors import DataError, Error, FileError, ProgramError
from seqc.report import Report

File: TypeAlias = str | os.PathLike[str]

_LIBRARY_KINDS = {".a": "static", ".lib": "static", ".so": "shared", ".wasm": "wasm"}
_LIBRARY_OPTIONS = ("calls", "name", "target", "cpu", "precision", "loadable", "depfile")
# So little data is one batch, which nothing could stop midway.
_BRIEF_ROWS, _BRIEF_VALUES = 32, 1 << 16


class Model:
    """A compiled program with its weights.

    `program` is a path or the program's text, and `constants` replace its `const` values. The methods take
    the flags of the executable's commands as keywords, as in `max_length=50` and `from_="old.safetensors"`.

    Data is a file's path, a list of dicts or tuples, a dict of arrays or lists, or a DataFrame. Where only
    one port is to be given, it may also be a list or an array of that port's values.
    """

    def __init__(
        self,
        program: Source,
        constants: Constants | None = None,
        *,
        device: str = "cpu",
        precision: str = "f32",
    ) -> None:
        built = Program.of(program, constants).build(f"--device={device}", f"--precision={precision}")
        self._open(built, str(device), precision)

    def _open(self, program: Program, device: str, precision: str) -> None:
        self._program, self._device, self._precision = program, device, precision
        self._session = Session(program.load(f"--device={device}", f"--precision={precision}"))
        self._store = Store(self._session)
        self._inputs = [port for port in self._session.ports if port.is_input]
        self._outputs = [port for port in self._session.ports if not port.is_input]
        self._stopped_run: Path | None = None
        self._has_run = False

    @property
    def weights(self) -> Weights:
        """The weights by path, as float32 arrays to read, assign or change in place."""
        return Weights(self._store)

    @property
    def vocabularies(self) -> Vocabularies:
        """The spellings of each port's tokens. Once all are assigned, the model has weights."""
        return Vocabularies(self._store)

    @property
    def units(self) -> Units:
        """The `mean`, `deviation` and `sample_rate` of each port of numbers, as far as it has them."""
        return Units(self._store)

    # Commands

    def train(
        self, data: object = None, valid: object = None, *, quiet: bool = False, **settings: Any
    ) -> dict[str, Any]:
        """Trains on from the model's weights, keeps those that do best on `valid`, and gives a summary.

        Ctrl-C saves the run, and the same call with `resume=True` goes on with it exactly.
        """
        with self._session.lock:
            if self._store.is_given_in_part and not (settings.get("from_") or settings.get("resume")):
                self._store.need()
            words, sources = self._prepare(
                "train", {"data": data, "valid": valid}, settings, self._session.ports
            )
            self._store.send()
            display = open_display(quiet)
            folder = None if settings.get("weights") else self._find_run_folder(bool(settings.get("resume")))
            self._store.expect_new()
            try:
                text = self._session.run(words, sources, display, run_path=folder and folder / _runs.WEIGHTS)
            except BaseException as error:
                self._end_run(folder, error)
                raise
            self._end_run(folder, None)
            return dict(json.loads(text.splitlines()[-1]))

    def _find_run_folder(self, resumes: bool) -> Path:
        name = self._session.name
        if not resumes:
            return _runs.make_folder(name, self._program)
        folder = self._stopped_run if self._has_run else _runs.find_latest(name, self._program)
        if not folder:
            raise FileError(
                f"there is no stopped run of {name} to resume; without resume=True, train goes on from "
                "the weights that the model has. A run that has ended resumes only with its weights=FILE"
            )
        return folder

    def _end_run(self, folder: Path | None, error: BaseException | None) -> None:
        """Takes the new weights, and removes the run's own folder unless that has something to lose."""
        self._store.refresh()
        if self._session.has_succeeded:
            self._has_run, self._stopped_run = True, None
        if not folder:
            return
        if self._session.has_succeeded or not any(folder.glob(f"{_runs.WEIGHTS}*")):
            shutil.rmtree(folder)
        elif isinstance(error, Error) and not isinstance(error, MemoryError):
            open_display(quiet=False).say(f"What the run had saved is in {folder}")
        else:
            self._has_run, self._stopped_run = True, folder
            open_display(quiet=False).say(
                f"The run is saved in {folder}; the same call with resume=True goes on from there"
            )

    def predict(self, data: object = None, **settings: Any) -> list[Any]:
        """Gives an answer for each example: a str, a list of labels or a float32 array.

        It is a dict by name where there are several outputs, or more was asked for, as by `scores=True`, or
        rows were read by their times or groups, which it then has as "time" and "group". With `output=FILE`
        the answers go there instead, and the list is empty.
        """
        if (data is None) == bool(self._inputs):
            wanted = "data" if self._inputs else "no data, but count="
            raise TypeError(f"to predict, {self._session.name} needs {wanted}")
        with self._session.lock:
            answers = _read_lines(self._run("predict", data, settings, self._inputs))
            numbers = {
                port: self._session.numbers(index)
                for index, port in enumerate(self._outputs)
                if not port.vocabulary
            }
        return [answer and self._read_answer(answer, place, numbers) for answer, place in answers]

    def _read_answer(self, answer: Any, place: Mapping[str, Any], numbers: Mapping[Port, Floats]) -> Any:
        if isinstance(answer, list):
            return [self._read_answer(each, place, numbers) for each in answer]
        for port, all_of_port in numbers.items():
            first, count = answer[port.name]
            shape = [-1] * (port.kind == "series") + [port.levels] * (port.levels > 0) + [port.width]
            answer[port.name] = all_of_port[first : first + count].reshape(shape)
        for key in answer.keys() & {"alignment", "alignments"} - {port.name for port in self._outputs}:
            answer[key] = np.array(answer[key], np.float32)
        answer.update(place)
        return answer if len(answer) > 1 else answer[self._outputs[0].name]

    def evaluate(self, data: object, **settings: Any) -> dict[str, Any]:
        """Gives the loss on examples that have their outputs, and the other figures that fit the model."""
        return dict(json.loads(self._run("eval", data, settings, self._session.ports)))

    def score(self, data: object, **settings: Any) -> list[Any]:
        """Gives the log-probability of each example's output.

        Each is a dict of more with `json=True`, and where rows were read by their times or groups.
        """
        scores = []
        for score, place in _read_lines(self._run("score", data, settings, self._session.ports)):
            if score:
                key = next(iter(score))
                if score[key] is None and not settings.get("json"):
                    score[key] = float("-inf")
                score = score | place if place or settings.get("json") else score[key]
            scores.append(score)
        return scores

    def inspect(self, data: object = None, **settings: Any) -> Any:
        """Gives a Report on what goes on inside the model, which `output=FILE` also writes.

        With `show=PATH` it gives that value for each example instead, and with `list=True` the paths.
        """
        if settings.get("list"):
            with self._session.lock:
                words, _ = self._prepare("inspect", {}, {**settings, "json": True}, [])
                return list(
                    map(json.loads, self._session.run(words, {}, Display(), is_brief=True).splitlines())
                )
        if data is None and not settings.get("count"):
            raise TypeError("inspect needs data" + ("" if self._inputs else ", or count= to draw samples"))
        needed = self._inputs or self._session.ports
        output = settings.get("output")
        text = self._run("inspect", data, {**settings, "output": output or "-"}, needed)
        if settings.get("show"):
            shown = [
                (None if value is None else _read_shown(value), place) for value, place in _read_lines(text)
            ]
            return [{"value": value, **place} if place else value for value, place in shown]
        text = text or Path(str(output)).expanduser().read_text(encoding="utf-8")
        return json.loads(text) if text.startswith("{") else Report(text)

    def _run(self, command: str, data: object, settings: Mapping[str, Any], needed: Sequence[Port]) -> str:
        if data is None and command in ("eval", "score"):
            raise TypeError("the data cannot be None")
        with self._session.lock:
            words, sources = self._prepare(command, {"data": data}, settings, needed)
            if not settings.get("weights"):
                self._store.need()
                self._store.send()
            given = sources.get("data")
            is_brief = (
                command in ("predict", "score")
                and given is not None
                and given.struct.row_count <= _BRIEF_ROWS
                and given.size <= _BRIEF_VALUES
            )
            # What is said of a file that was replaced must not be lost.
            display = open_display(settings.get("output") in (None, "-"))
            return self._session.run(words, sources, display, is_brief=is_brief)

    def _prepare(
        self, command: str, data: Mapping[str, Any], settings: Mapping[str, Any], needed: Sequence[Port]
    ) -> tuple[list[str], dict[str, Data]]:
        """The command's words, and those of its sources that are in memory."""
        words = [command, *as_words(settings, self._session.flags[command])]
        if command != "inspect" and settings.get("output") in (None, "-"):
            words.append("--json")
        sources = {}
        for name, given in reversed(list(data.items())):  # so train(X, y) is told what `valid` is
            if files := _name_files(given):
                words += [f"--{name}={file}" for file in files]
            elif given is not None:
                sources[name] = self._encode(given, name, settings, needed, command)
        times = [data.table.time for data in sources.values() if data.table.time and data.holds_positions]
        if times and settings.get("time") is None:
            words.append(f"--time={times[0]}")
        return words, sources

    def _encode(
        self,
        data: object,
        name: str,
        settings: Mapping[str, Any],
        needed: Sequence[Port],
        command: str,
    ) -> Data:
        ports = self._session.ports
        placed, needed = ([port for port in some if port.columns] for some in (ports, needed))
        keys = [
            column
            for value in (settings.get("group"), settings.get("time"))
            if value not in (None, "none")
            for column in spell_values(value)
        ]
        reading = Reading(settings.get("rows"), keys, () if settings.get("group") else self._store.group)
        ordering = (
            None if settings.get("time") == "none" else [*keys, *reading.trained_group, *self._store.time]
        )
        table = gather(data, name, needed, placed, ordering)
        if not settings.get("resume"):
            files = settings.get("from_" if command == "train" else "weights")
            refuse_token_numbers(table, needed, lambda port: self._find_spellings(port, files))
        return encode(table, ports, needed, reading)

    def _find_spellings(self, port: str, files: object) -> Sequence[str]:
        """The port's vocabulary in the weights that a command is to use: the files', or else the model's."""
        source = self
        if files:
            source = object.__new__(Model)
            source._open(self._program, self._device, self._precision)
            source.load(spell_values(files)[0])
        return source.vocabularies.get(port, [])

    # Files

    def save(self, path: File) -> None:
        """Writes the weights, with their vocabularies and units, as the executable's `train` does.

        A file of weights that `save` did not write, or that has changed since, is kept as FILE.old.
        """
        with self._session.lock:
            self._store.need()
            self._store.send()
            if note := self._session.save(path):
                open_display(quiet=False).say(note)

    def load(self, path: File) -> "Model":
        """Takes the weights from such a file, and gives the model."""
        with self._session.lock:
            with contextlib.suppress(DataError):  # a NaN in the weights that are to go
                self._store.send()
            self._store.expect_new()
            self._session.load(path)
            self._store.refresh()
        return self

    def export(self, path: File, emit: str | None = None, **options: object) -> Path:
        """Makes a library of the model as it is now, and writes its header beside it.

        The suffix is .a, .lib, .so or .wasm. The keywords are flags of `seqc build`, such as `calls=`.
        """
        path = Path(path).expanduser()
        emit = emit or _LIBRARY_KINDS.get(path.suffix)
        if emit not in _LIBRARY_KINDS.values():
            raise ValueError(
                f'a library ends in .a, .lib, .so or .wasm, or has emit="static", "shared" or "wasm": {path}'
            )
        if self._precision == "int8":
            options = {"precision": "int8", **options}
        for name in options.keys() - _LIBRARY_OPTIONS:
            raise TypeError(f"export has no option {name}={suggest(name, _LIBRARY_OPTIONS, '{}=')}")
        flags = {f"--{name}": "none" if name == "loadable" else "one" for name in _LIBRARY_OPTIONS}
        with tempfile.TemporaryDirectory() as folder:
            weights = Path(folder, f"{self._session.name}.safetensors")
            self.save(weights)
            try:
                self._program.run(
                    "build",
                    f"--emit={emit}",
                    f"--weights={weights}",
                    "-o",
                    str(path),
                    *as_words(options, flags),
                )
            except ProgramError as error:
                message = in_pythons_terms(re.sub("`(--.*?)`", r"\1", str(error)), flags)
                if refusal := re.search(r"error: ((?:will not|cannot) write .*)", message):
                    raise FileError(refusal[1]) from None
                raise ProgramError(message) from None
        return path

    # Copies

    def __getstate__(self) -> dict[str, Any]:
        with self._session.lock:
            return {
                "build": (self._program, self._device, self._precision),
                "metadata": dict(self._store.metadata),
                "weights": self._store.copy_values(),
            }

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        self._open(*state["build"])
        self._store.rebuild(state["metadata"], state["weights"])

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(port.name for port in ports) for ports in (self._inputs, self._outputs))
        return f"<seqc.Model {self._session.name}({inputs}) -> {outputs}>"


def _name_files(data: object) -> list[str]:
    """What --data would be given: a file, or PORT=FILE for each port. Empty for data in memory."""
    if isinstance(data, Mapping) and data and all(isinstance(file, os.PathLike) for file in data.values()):
        return spell_values(data)
    if not isinstance(data, str | os.PathLike):
        return []
    path = os.path.expanduser(data)  # noqa: PTH111, as Path raises for much that is no path
    if not os.path.exists(path):  # noqa: PTH110
        hint = "; a lone example goes in a list" if isinstance(data, str) else ""
        raise FileError(f"there is no file {path[:200]!r}{hint}")
    return [str(Path(path).absolute()) if "=" in path or path == "-" else path]


def _read_lines(text: str) -> list[tuple[Any, dict[str, Any]]]:
    """Each answer, or None for a blank line, with the times and the group of its rows."""
    parted = (line.partition("\t") for line in text.split("\n")[:-1])
    return [(json.loads(answer or "null"), json.loads(place) if place else {}) for answer, _, place in parted]


def _read_shown(value: Any) -> Any:
    """Numbers as an array. Tokens stay as they are, and what is ragged is a list of arrays."""
    if isinstance(value, dict):
        return {path: _read_shown(each) for path, each in value.items()}
    try:
        if np.array(value).dtype.kind == "U" or (
            isinstance(value, list) and any(isinstance(v, str) for v in value)
        ):
            return value
        return np.array(value, np.float32)
    except ValueError:
        return list(map(_read_shown, value))
