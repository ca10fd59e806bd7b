"""Whatever shape the caller's data has, as named columns of cells."""

import functools
import re
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from seqc import _pandas
from seqc._arrays import as_array
from seqc._pandas import is_pandas
from seqc._ports import Port
from seqc.errors import DataError

Cells: TypeAlias = list[Any] | NDArray[Any]

_WHAT_VALID_IS = (
    "the second argument of train is validation data, with whole examples; "
    "inputs and outputs go together, as in train(zip(X, y))"
)
_HOW_TO_JOIN = 'join them with pd.concat(frames, keys=range(len(frames)), names=["id"]), and pass group="id"'


@functools.lru_cache(maxsize=4096)
def _fold(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name).strip().lower()


@dataclass
class Table:
    name: str  # of the argument
    place: str  # of a row, as a format for that name and the row's number
    columns: dict[str, Cells] = field(default_factory=dict)
    is_frame: bool = False
    time: str | None = None  # the column of an index whose times the runtime follows only if told to

    @property
    def row_count(self) -> int:
        return len(next(iter(self.columns.values()), []))

    def locate(self, row: int) -> str:
        return self.place.format(self.name, row)

    def find(self, name: str) -> str | None:
        """The column that has this name, as a file's header would have it."""
        if name in self.columns:
            return name
        found = [other for other in self.columns if _fold(other) == _fold(name)]
        if len(found) > 1:
            raise DataError(f"{self.name} has both `{found[0]}` and `{found[1]}`, and `{name}` may be either")
        return found[0] if found else None


def _cells_of(values: Any, what: str) -> Cells:
    if is_pandas(values, "Series", "Index"):
        return _pandas.cells_of(values)
    if hasattr(values, "__array__") and (array := as_array(values)).ndim > 0:
        return array / np.timedelta64(1, "s") if array.dtype.kind == "m" else array
    if not isinstance(values, Iterable) and hasattr(values, "__len__") and hasattr(values, "__getitem__"):
        rows = (values[i] for i in range(len(values)))  # a Dataset of PyTorch
        return [row[0] if type(row) is tuple and len(row) == 1 else row for row in rows]
    if isinstance(values, str | bytes | Mapping | Set | np.ndarray) or not isinstance(values, Iterable):
        raise TypeError(
            f"{what} needs a value for each example, in order, but is one {type(values).__name__}; "
            "a lone example goes in a list"
        )
    return list(values)


def _levels(index: Any) -> list[Any]:
    return [index.get_level_values(level) for level in range(index.nlevels)]


def _add_index(table: Table, index: Any) -> None:
    """Only times and what has a name are data. They come first, as in a CSV file."""
    levels = {}
    has_dates = any(map(_pandas.holds_dates, _levels(index)))
    for level in _levels(index):
        is_elapsed = _pandas.holds_elapsed_time(level)
        name = "elapsed" if is_elapsed else "date"
        name = str(level.name) if level.name is not None else "index" if name in table.columns else name
        if (level.name is not None or is_elapsed or _pandas.holds_dates(level)) and name not in table.columns:
            levels[name] = _cells_of(level, name)
            if is_elapsed and not has_dates:
                table.time = name
    table.columns = levels | table.columns


def _from_frame(frame: Any, name: str) -> Table:
    table = Table(name, "{}.iloc[{}]", is_frame=True)
    for key, values in frame.items():
        if str(key) in table.columns:
            raise DataError(f"{name} has two columns `{key}`")
        table.columns[str(key)] = _cells_of(values, str(key))
    _add_index(table, frame.index)
    return table


def _reader_of(key: str, ports: Sequence[Port]) -> Port | None:
    """The port that reads what is given under this name."""
    readers = [port for port in ports if _fold(key) in map(_fold, port.columns)]
    return next(iter(readers or [port for port in ports if port.name == key]), None)


def _named_columns(frame: Table, key: str, port: Port) -> list[str]:
    """Those that a frame, given under the key, should have. Empty if they go by their order instead."""
    is_whole = key == port.name and not (key in port.columns and len(port.columns) > 1)
    wanted = port.columns if is_whole else [key]
    numbered = [f"{wanted[0]}.{i}" for i in range(port.width)] if len(port.columns) == 1 else []
    for names in (wanted, numbered):
        if any(map(frame.find, names)):
            return names
    has_names = not all(name.isdigit() for name in frame.columns if name not in ("date", "elapsed"))
    return wanted if has_names and wanted != [key] else []


def _lacks(frame: Table, name: str) -> DataError:
    return DataError(f"{frame.name} has no column `{name}`, only `{'`, `'.join(frame.columns)}`")


def _from_mapping(data: Mapping[Any, Any], name: str, ports: Sequence[Port]) -> Table:
    columns: dict[str, Cells] = {}
    others: dict[str, Cells] = {}  # of frames, which may have dates and groups
    for key, values in data.items():
        where, port = f"{name}[{key!r}]", _reader_of(str(key), ports)
        frame = _from_frame(values, where) if is_pandas(values, "DataFrame") else None
        if frame and port and (wanted := _named_columns(frame, str(key), port)):
            if not any(map(frame.find, wanted)):
                raise _lacks(frame, wanted[0])
            for column in map(str, values.columns):
                (columns if _fold(column) in map(_fold, wanted) else others)[column] = frame.columns[column]
        else:
            columns[str(key)] = _cells_of(values, where)
    table = Table(name, "row {1} of {0}", columns)
    for key, cells in columns.items():
        if len(cells) != table.row_count:
            first = next(iter(columns))
            raise DataError(
                f"{name}[{first!r}] has {table.row_count} rows, but {name}[{key!r}] has {len(cells)}"
            )
    table.columns |= {key: cells for key, cells in others.items() if not table.find(key)}
    if indexed := {
        f"{name}[{key!r}]": each for key, each in data.items() if is_pandas(each, "Series", "DataFrame")
    }:
        _pandas.check_paired(indexed)
        for values in indexed.values():
            count = len(table.columns)
            _add_index(table, values.index)
            if len(table.columns) > count:
                break
    return table


def _from_records(rows: Sequence[Any], name: str, needed: Sequence[Port]) -> Table:
    table = Table(name, "{}[{}]")
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping):
            raise TypeError(f"{name}[0] is a dict, but {table.locate(number)} is {type(row).__name__}")
    keys = {str(key): key for key in dict.fromkeys(key for row in rows for key in row)}
    table.columns = {column: [row.get(key) for row in rows] for column, key in keys.items()}
    for port in needed:
        for column in filter(None, map(table.find, port.columns)):
            for number, row in enumerate(rows):
                if keys[column] not in row:
                    raise DataError(f"{table.locate(number)} has no key `{column}`")
    return table


def _from_tuples(rows: Cells, name: str, needed: Sequence[Port], ports: Sequence[Port]) -> Table:
    count = len(ports) if isinstance(rows[0], tuple | list) and len(rows[0]) == len(ports) else len(needed)
    for number, row in enumerate(rows):
        if not isinstance(row, tuple | list) or len(row) != count:
            names = ", ".join(port.name for port in ports[:count])
            raise DataError(
                f"{name}[{number}] must be a dict or a tuple ({names}); "
                + (_WHAT_VALID_IS if name == "valid" else "whole columns go in a dict by those names")
            )
    return Table(name, "{}[{}]", {ports[i].name: [row[i] for row in rows] for i in range(count)})


def _from_frames(frames: Cells, name: str, needed: Sequence[Port]) -> Table:
    """Each is one sequence, in which every port finds its own columns."""
    series = [port for port in needed if port.kind in ("series", "words", "labels")]
    read = {column for port in series for column in port.columns}
    if not any(port.kind == "series" for port in series) or any(set(port.columns) - read for port in needed):
        raise DataError(f"{name} is a list of DataFrames, but not every port is a series; {_HOW_TO_JOIN}")
    table = Table(name, "{}[{}]", {port.name: list(frames) for port in series})
    for row, frame in enumerate(frames):
        if not is_pandas(frame, "DataFrame"):
            raise TypeError(f"{name}[0] is a DataFrame, but {table.locate(row)} is {type(frame).__name__}")
        own = _from_frame(frame, table.locate(row))
        for port in series:
            if not _named_columns(own, port.name, port) and not all(
                type(key) is int for key in frame.columns
            ):
                raise _lacks(own, port.columns[0])
    return table


def _check_order(given: Any, where: str, ports: Sequence[Port], ordering: Sequence[str]) -> None:
    """The runtime follows the times and groups of a whole table, but not those within one of its cells."""
    columns = [values for _, values in given.items()] if is_pandas(given, "DataFrame") else []
    columns = [values for values in columns if not _reader_of(str(values.name), ports)]
    for values in (*_levels(given.index), *columns):
        is_index = is_pandas(values, "Index")
        orders = (
            _fold(str(values.name)) in map(_fold, ordering)
            or _pandas.may_order_rows(values)
            or (is_index and _pandas.holds_elapsed_time(values))
        )
        if orders and values.nunique() > 1 and not _pandas.is_steady(values):
            raise DataError(
                f"{where} has {'an index' if is_index else f'a column `{values.name}`'} "
                "that may order its rows, and does not rise by one step. Frames within a list are not "
                f"sorted, nor their gaps filled, so {_HOW_TO_JOIN}; "
                'or to take the rows as they lie, pass time="none"'
            )


def _open_cell(cell: Any, where: str, key: str, port: Port) -> Any:
    """The values of a frame or a Series, in the order of the port's columns."""
    is_row = is_pandas(cell, "Series") and (not port.vocabulary and port.width > 1)
    if is_pandas(cell, "Series") and not (is_row and cell.index.inferred_type == "string"):
        return _cells_of(cell, where)
    frame = _from_frame(cell.to_frame().T.reset_index(drop=True) if is_row else cell, where)
    parts = []
    for name in _named_columns(frame, key, port) or map(str, cell.index if is_row else cell.columns):
        if not (found := frame.find(name)):
            raise _lacks(frame, name)
        parts.append(frame.columns[found])
    values = np.asarray(parts[0]) if len(parts) == 1 else np.stack(parts, axis=1)
    values = values[0] if is_row else values
    return values.tolist() if values.dtype == object else values


def _open_cells(table: Table, ports: Sequence[Port], ordering: Sequence[str] | None) -> None:
    """Frames and Series that are one example's value become arrays, with their labels heeded."""
    by_row: dict[int, dict[str, Any]] = {}
    for key, cells in table.columns.items():
        port = _reader_of(key, ports)
        if not port or (isinstance(cells, np.ndarray) and (cells.dtype != object or cells.ndim > 1)):
            continue
        if not any(kind.__module__.startswith("pandas") for kind in set(map(type, cells))):
            continue
        opened = list(cells)
        orders: dict[frozenset[object], object] = {}
        for row, cell in enumerate(cells):
            if not is_pandas(cell, "Series", "DataFrame"):
                continue
            where = f"`{key}` of {table.locate(row)}"
            if port.kind in ("series", "words", "labels"):
                by_row.setdefault(row, {})[where] = cell
            if port.kind == "series" and ordering is not None:
                _check_order(cell, where, ports, ordering)
            if is_pandas(cell, "DataFrame"):  # columns that go by their order take that of the first frame
                cell = cell[orders.setdefault(frozenset(cell.columns), cell.columns)]
            opened[row] = _open_cell(cell, where, key, port)
        table.columns[key] = opened
    for given in by_row.values():
        _pandas.check_paired(given)


def _unwrap_labels(table: Table, ports: Sequence[Port]) -> None:
    """A column of the shape (rows, 1) has one label in each row."""
    for port in ports:
        if port.kind == "label" and (name := table.find(port.columns[0])):
            cells = table.columns[name]
            if isinstance(cells, np.ndarray) and cells.shape[1:] == (1,):
                table.columns[name] = cells[:, 0]
            elif all(
                len(cell) == 1 if isinstance(cell, list | tuple) else getattr(cell, "shape", ()) == (1,)
                for cell in cells
            ):
                table.columns[name] = [cell[0] for cell in cells]


def _split(table: Table, port: Port, cells: Cells) -> list[Cells]:
    """The parts of a port's values that its several columns would have."""
    count = len(port.columns)
    if port.vocabulary:
        return [cells, *([[""] * len(cells)] * (count - 1))]
    is_whole = isinstance(cells, np.ndarray) and cells.ndim > 1
    arrays = [as_array(cell) for cell in ([cells] if is_whole else cells)]
    for row, array in enumerate(arrays):
        if array.shape[-1:] != (count,):
            raise DataError(
                f"{table.name if is_whole else table.locate(row)}: `{port.name}` needs a last axis "
                f"of {count}, for its columns, but the shape is {array.shape}"
            )
    return [arrays[0][..., i] if is_whole else [array[..., i] for array in arrays] for i in range(count)]


def _follow_port_names(table: Table, ports: Sequence[Port]) -> None:
    """A port that names its columns with `from:` may be given under its own name too."""
    for port in ports:
        is_taken = any(port.name in other.columns for other in ports)
        if is_taken or port.name not in table.columns or all(map(table.find, port.columns)):
            continue
        cells = table.columns.pop(port.name)
        parts = _split(table, port, cells) if len(port.columns) > 1 else [cells]
        table.columns.update(zip(port.columns, parts, strict=True))


def _are_whole_examples(rows: Cells, ports: Sequence[Port]) -> bool:
    """Tuples with a value for each port are, unless they have a number where several are due."""
    first = ports[0]
    takes_several = not first.vocabulary and (first.width > 1 or first.kind == "series")
    return (
        len(ports) > 1
        and all(isinstance(row, tuple) and len(row) == len(ports) for row in rows)
        and not (takes_several and isinstance(rows[0][0], int | float | np.number))
    )


def _gather(data: Any, name: str, needed: Sequence[Port], ports: Sequence[Port]) -> Table:
    # A forecast's output reads the columns of its input.
    is_one_port = all(set(port.columns) <= set(ports[0].columns) for port in needed)
    if is_pandas(data, "DataFrame"):
        return _from_frame(data, name)
    if isinstance(data, Mapping):
        return _from_mapping(data, name, ports)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_mapping({key: data[key] for key in data.dtype.names}, name, ports)
    # The tables of Arrow and Polars. A Series has its labels as attributes.
    names = getattr(data, "column_names", getattr(data, "columns", None))
    if isinstance(names, list) and not is_pandas(data, "Series"):
        return _from_mapping({key: data[key] for key in names}, name, ports)
    rows = _cells_of(data, name)
    if len(rows) == 0:
        return Table(name, "{}[{}]", {port.name: [] for port in needed})
    if is_pandas(rows[0], "DataFrame"):
        return _from_frames(rows, name, needed)
    if is_pandas(rows[0], "Series") and all(key in rows[0].index for port in needed for key in port.columns):
        rows = [row.to_dict() if is_pandas(row, "Series") else row for row in rows]  # the rows of a frame
    if hasattr(rows[0], "_asdict"):
        rows = [row._asdict() if hasattr(row, "_asdict") else row for row in rows]
    if isinstance(rows[0], Mapping):
        return _from_records(list(rows), name, needed)
    if not is_one_port or _are_whole_examples(rows, ports):
        return _from_tuples(rows, name, needed, ports)
    if is_pandas(data, "Series"):
        return _from_frame(data.to_frame(ports[0].name), name)
    return Table(name, "{}[{}]", {ports[0].name: rows})


def gather(
    data: Any, name: str, needed: Sequence[Port], ports: Sequence[Port], ordering: Sequence[str] | None
) -> Table:
    """`needed` are the first of the ports, those that each example must give.

    `ordering` has the columns that are known to hold times or groups, and is None if times are set aside.
    """
    table = _gather(data, name, needed, ports)
    _open_cells(table, ports, ordering)
    _follow_port_names(table, ports)
    _unwrap_labels(table, ports)
    readers = [_reader_of(key, ports) for key in table.columns]
    if (
        name == "valid"
        and ports[0].is_input
        and readers
        and all(port and not port.is_input for port in readers)
    ):
        raise DataError(f"valid has only outputs; {_WHAT_VALID_IS}")
    return table
