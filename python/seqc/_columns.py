"""A table's columns as the runtime reads them. The structs are those of runtime/formats/memory.h."""

import ctypes
import datetime
import enum
import json
import math
import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqc._arrays import as_array, as_floats
from seqc._pandas import plain_time
from seqc._ports import Port
from seqc._tables import Cells, Table
from seqc.errors import DataError

TEXTS, FLOATS, DOUBLES, INTEGERS = range(4)
PLAIN, MISSING, JSON = 0, -1, -2
EXAMPLES, ONE_SEQUENCE, TABLE = range(3)

_NUMBERS = (float, int, np.floating, np.integer, np.bool_, type(None))


@dataclass
class Column:
    kind: int
    values: NDArray[Any]
    starts: NDArray[np.int64] | None = None
    forms: NDArray[np.int32] | None = None

    def has_form(self, form: int) -> bool:
        return self.forms is not None and bool((self.forms == form).any())

    def holds_positions(self, width: int) -> bool:
        """Whether each cell is one position of a series."""
        if self.starts is None:
            return width == 1
        forms = self.forms if self.forms is not None else PLAIN
        return bool(((forms == MISSING) | ((forms == PLAIN) & (np.diff(self.starts) == width))).all())


def _starts_of(lengths: Sequence[int]) -> NDArray[np.int64]:
    return np.cumsum([0, *lengths], dtype=np.int64)


# Text


def _is_missing(cell: object) -> bool:
    if isinstance(cell, float | np.floating):
        return math.isnan(cell)
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def _plain(cell: Any) -> Any:
    """With Python's own values for those of NumPy and PyTorch."""
    if isinstance(cell, np.datetime64):
        return None if np.isnat(cell) else str(cell)
    if isinstance(cell, np.floating):
        return float(str(cell))  # the shortest decimal, so a float32 of 0.1 stays 0.1
    return as_array(cell).tolist() if hasattr(cell, "__array__") else cell


def _spell(cell: Any) -> Any:
    """A string, None for a missing one, or a list of those."""
    cell = _plain(cell)
    if isinstance(cell, enum.Enum):
        cell = cell.value
    if _is_missing(cell):
        return None
    if isinstance(cell, list | tuple | range):
        return [item if type(item) is str else _spell(item) for item in cell]
    if isinstance(cell, bytes | os.PathLike):
        return os.fsdecode(cell)
    # pandas turns a column of integers into floats as soon as one is missing.
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, str | int | float | datetime.date | datetime.time):
        return str(cell)
    raise TypeError(f"cannot read {type(cell).__name__}")


def _spell_any(cell: Any) -> Any:
    """For a column that no port reads, and which may only be a group or a time."""
    cell = plain_time(cell)
    cell = _plain(cell) if np.isscalar(cell) else cell
    if isinstance(cell, Collection) and not isinstance(cell, str | bytes):
        return None
    return _spell(cell) if isinstance(cell, float | bytes) or _is_missing(cell) else str(cell)


def _join_words(cell: Any) -> Any:
    """A table's cell has no list, but spaces between its words."""
    words = _spell(cell)
    if not isinstance(words, list):
        return words
    if not all(isinstance(word, str) and len(word.split()) == 1 for word in words):
        raise TypeError(
            "cannot take a list with spaces or gaps in its words where the data is read as a table"
        )
    return " ".join(words)


def _texts(table: Table, name: str, spell: Callable[[Any], Any], missing: int = MISSING) -> Column:
    cells = table.columns[name]
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuSU":
        cells = cells.tolist()
    texts, forms = [], []
    for row, cell in enumerate(cells):
        try:
            spelt = cell if type(cell) is str else spell(cell)
        except TypeError as error:
            raise DataError(f"{table.locate(row)}: `{name}` {error}") from None
        forms.append(missing if spelt is None else JSON if isinstance(spelt, list) else PLAIN)
        text = json.dumps(spelt) if isinstance(spelt, list) else spelt or ""
        texts.append(text.encode(errors="surrogatepass") + b"\0")
    values = np.frombuffer(b"".join(texts) or b"\0", np.uint8)
    return Column(TEXTS, values, _starts_of(list(map(len, texts))), np.array(forms, np.int32))


def _whole_numbers(cell: Any) -> list[int] | None:
    """Those of a cell that holds nothing else."""
    cell = _plain(cell)
    items = list(map(_plain, cell)) if isinstance(cell, list | tuple | range) else [cell]
    return items if all(type(item) is int for item in items) else None


def refuse_token_numbers(
    table: Table, ports: Sequence[Port], spellings_of: Callable[[str], Sequence[str]]
) -> None:
    """Numbers are read as spellings, so places in a vocabulary of words would all become <unk>."""
    for port in ports:
        name = table.find(port.columns[0]) if port.kind == "words" else None
        if (
            not name
            or table.row_count == 0
            or any(_whole_numbers(cell) is None for cell in table.columns[name])
        ):
            continue
        spellings = spellings_of(port.name)[2:]
        if all(spelling.lstrip("-").isdigit() for spelling in spellings):
            continue  # it was trained on numbers, or not yet at all
        known = set(spellings)
        for row, cell in enumerate(table.columns[name]):
            for number in _whole_numbers(cell) or ():
                if str(number) not in known:
                    raise DataError(
                        f"{table.locate(row)}: `{port.name}` takes the spellings of tokens, not their "
                        f"numbers, and none is spelt `{number}`; look them up in vocabularies[{port.name!r}]"
                    )


# Numbers


def _floats(cells: Cells) -> Column:
    is_whole = isinstance(cells, np.ndarray) and (cells.dtype != object or cells.ndim > 1)
    if is_whole or all(isinstance(cell, _NUMBERS) for cell in cells):
        values = as_floats(cells)
        if values.ndim > 3:
            raise OverflowError(values.shape[1:])
        count, size = len(values), math.prod(values.shape[1:])
        starts = np.arange(count + 1, dtype=np.int64) * size if values.ndim > 1 else None
        forms = np.full(count, values.shape[2], np.int32) if values.ndim == 3 else None
        return Column(FLOATS, values, starts, forms)
    arrays = [None if _is_missing(cell) else as_floats(cell) for cell in cells]
    given = [array for array in arrays if array is not None]
    if any(array.ndim > 2 for array in given):
        raise OverflowError(max((array.shape for array in given), key=len))
    return Column(
        FLOATS,
        given[0] if len(given) == 1 else np.concatenate([*given, np.empty(0, np.float32)], axis=None),
        _starts_of([0 if array is None else array.size for array in arrays]),
        np.array([MISSING if a is None else a.shape[1] if a.ndim == 2 else PLAIN for a in arrays], np.int32),
    )


def _numbers(table: Table, name: str) -> Column:
    """What is no array of numbers goes as text. It names a sound, or the runtime finds its fault."""
    try:
        return _floats(table.columns[name])
    except OverflowError as error:
        raise DataError(f"{table.name}: `{name}` cannot take examples of the shape {error}") from None
    except (TypeError, ValueError):
        return _texts(table, name, _spell)


def _unread(table: Table, name: str) -> Column:
    cells = table.columns[name]
    if isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind == "f":
        return Column(DOUBLES, np.ascontiguousarray(cells, np.float64))
    if isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind == "i":
        return Column(INTEGERS, np.ascontiguousarray(cells, np.int64))
    return _texts(table, name, _spell_any)


def _stack(parts: Sequence[Column]) -> Column | None:
    """A port's columns as one, if they are alike."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if not all(
        part.kind == FLOATS
        and (part.forms is None or not part.forms.any())
        and np.array_equal(np.asarray(part.starts), np.asarray(first.starts))
        for part in parts
    ):
        return None
    starts = first.starts if first.starts is not None else np.arange(first.values.size + 1, dtype=np.int64)
    values = np.stack([part.values.ravel() for part in parts], axis=1)
    return Column(FLOATS, values, starts * len(parts), np.full(len(starts) - 1, len(parts), np.int32))


# The whole


class _MemoryColumn(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("kind", ctypes.c_int),
        ("values", ctypes.c_void_p),
        ("starts", ctypes.c_void_p),
        ("forms", ctypes.c_void_p),
    )


class MemoryData(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("layout", ctypes.c_int),
        ("row_count", ctypes.c_int64),
        ("column_count", ctypes.c_int32),
        ("columns", ctypes.POINTER(_MemoryColumn)),
    )


class Data:
    """It keeps alive all that its struct points to."""

    def __init__(self, table: Table, layout: int, columns: dict[str, Column | None]) -> None:
        self.table, self.layout, self.columns = table, layout, columns
        self.holds_positions = False  # of a series, one in each row of a table
        structs = (_MemoryColumn * len(columns))()
        for struct, (name, column) in zip(structs, columns.items(), strict=True):
            struct.name = name.encode(errors="replace")
            if column:
                arrays = (column.values, column.starts, column.forms)
                struct.kind = column.kind
                struct.values, struct.starts, struct.forms = (
                    a if a is None else a.ctypes.data for a in arrays
                )
        rows = 1 if layout == ONE_SEQUENCE else table.row_count
        self.struct = MemoryData(f"<{table.name}>".encode(), layout, rows, len(columns), structs)
        self.size = sum(column.values.size for column in columns.values() if column)

    def locate(self, row: int) -> str:
        return self.table.name if self.layout == ONE_SEQUENCE else self.table.locate(row)


@dataclass(frozen=True)
class Reading:
    """What the settings and the weights say of a table's rows."""

    rows: object = None
    keys: Sequence[str] = ()  # the columns of group= and time=
    trained_group: Sequence[str] = ()


class _Encoder:
    def __init__(self, table: Table, ports: Sequence[Port], needed: Sequence[Port]) -> None:
        self.table, self.ports, self.needed = table, ports, needed
        self.names: dict[Port, list[str]] = {}  # of the columns of each port that the table gives
        self.parts: dict[Port, list[Column]] = {}
        self.floats: dict[str, Column] = {}
        for port in ports:
            names = self._find(port.columns)
            if not names and len(port.columns) == 1 and port.width > 1:
                names = self._find(f"{port.columns[0]}.{i}" for i in range(port.width))
            if not names:
                continue
            try:
                self.parts[port] = [self._encode(port, name) for name in names]
                self.names[port] = names
            except DataError:
                if port in needed:
                    raise

    def _find(self, wanted: Iterable[str]) -> list[str]:
        """All of those columns, or none."""
        names = []
        for name in map(self.table.find, wanted):
            if name is None:
                return []
            names.append(name)
        return names

    def _encode(self, port: Port, name: str) -> Column:
        if port.vocabulary:
            # A frame's missing value is an empty cell, as in CSV. Any other is JSON's null.
            return _texts(self.table, name, _spell, PLAIN if self.table.is_frame else MISSING)
        if name not in self.floats:
            self.floats[name] = _numbers(self.table, name)
        return self.floats[name]

    def may_hold_positions(self) -> bool:
        """Text may be one number, a series or a sound, and the runtime's tables tell which."""
        found = [
            part.holds_positions(port.width // len(self.parts[port]))
            if part.kind == FLOATS
            else not part.has_form(JSON)
            for port in self.needed
            if port.kind == "series"
            for part in self.parts.get(port, ())
        ]
        return bool(found) and all(found)

    def is_grouped(self, group: Sequence[str]) -> bool:
        holds_lists = any(
            part.has_form(JSON) or (port.kind == "series" and not self.may_hold_positions())
            for port in self.needed
            for part in self.parts[port]
        )
        return bool(group) and all(map(self.table.find, group)) and not holds_lists

    def as_examples(self) -> Data | None:
        columns = {port: _stack(parts) for port, parts in self.parts.items()}
        if not all(columns[port] for port in self.needed):
            return None
        return Data(self.table, EXAMPLES, {port.name: columns.get(port) for port in self.ports})

    def as_one_sequence(self) -> Data | None:
        """Where there are only series of numbers, no date or group can change how they are read."""
        series = {name for port in self.names if port.kind == "series" for name in self.names[port]}
        columns: dict[str, Column | None] = dict.fromkeys(port.name for port in self.ports)
        for port, parts in self.parts.items():
            whole = _stack(parts)
            is_plain = all(
                part.kind == FLOATS
                and not part.has_form(MISSING)
                and part.holds_positions(port.width // len(parts) if port.kind == "series" else 1)
                for part in parts
            )
            if not whole or not is_plain or series != self.table.columns.keys():
                return None
            width = np.array([whole.values.size // self.table.row_count], np.int32)
            columns[port.name] = Column(FLOATS, whole.values, _starts_of([whole.values.size]), width)
        return Data(self.table, ONE_SEQUENCE, columns)

    def as_table(self, keys: Sequence[str]) -> Data:
        table = self.table
        texts = {name for port in self.names if port.vocabulary for name in self.names[port]}
        floats = self.floats.keys() - set(map(table.find, keys))  # a time needs all its digits
        columns: dict[str, Column | None] = {
            name: _texts(table, name, _join_words)
            if name in texts
            else self.floats[name]
            if name in floats
            else _unread(table, name)
            for name in table.columns
        }
        data = Data(table, TABLE, columns)
        data.holds_positions = self.may_hold_positions()
        return data


def encode(table: Table, ports: Sequence[Port], needed: Sequence[Port], reading: Reading) -> Data:
    """As examples where each row plainly is one, and otherwise as a table, for the runtime to lay out."""
    if not table.columns:
        raise DataError(f"{table.name} has no columns")
    encoder = _Encoder(table, ports, needed)
    data = None
    if all(port in encoder.parts for port in needed) and not reading.keys and reading.rows != "positions":
        if reading.rows == "examples" or table.row_count == 0:
            data = encoder.as_examples()
        elif encoder.may_hold_positions():
            data = encoder.as_one_sequence()
        elif not encoder.is_grouped(reading.trained_group):
            data = encoder.as_examples()
    return data or encoder.as_table(reading.keys)
