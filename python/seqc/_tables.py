"""Whatever shape the caller's data has, as named columns of cells."""

import functools
import re
import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from seqc._arrays import as_array
from seqc._ports import Port
from seqc.errors import DataError

Cells: TypeAlias = list[Any] | NDArray[Any]


@functools.lru_cache(maxsize=4096)
def _fold(name: str) -> str:
    return re.sub(r"[\s_]+", " ", name).strip().lower()


@dataclass
class Table:
    name: str  # of the argument
    place: str  # of a row, as a format for that name and the row's number
    columns: dict[str, Cells] = field(default_factory=dict)
    is_frame: bool = False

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


def _is_pandas(value: object, *kinds: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, tuple(getattr(pandas, kind) for kind in kinds))


def _holds_times(values: Any) -> bool:
    return values.dtype.kind in "mM" or str(values.dtype).startswith("period")


def _cells_of(values: Any, what: str) -> Cells:
    if _is_pandas(values, "Series", "Index"):
        if _holds_times(values):  # as to_csv spells them
            return np.where(values.isna(), np.array(None), values.astype(str).to_numpy(dtype=object))
        if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
            return np.asarray(values)
        return np.where(values.isna(), np.array(None), values.astype(object).to_numpy())
    if hasattr(values, "__array__") and (array := as_array(values)).ndim > 0:
        return array
    if isinstance(values, str | bytes | Mapping | Set | np.ndarray) or not isinstance(values, Iterable):
        raise TypeError(
            f"{what} needs a value for each example, in order, but is one {type(values).__name__}; "
            "a lone example goes in a list"
        )
    return list(values)


def _add_index(table: Table, index: Any) -> None:
    """Only dates and what has a name are data. They come first, as in a CSV file."""
    levels = {}
    for level in map(index.get_level_values, range(index.nlevels)):
        name = str(level.name) if level.name is not None else "index" if "date" in table.columns else "date"
        if (level.name is not None or _holds_times(level)) and name not in table.columns:
            levels[name] = _cells_of(level, name)
    table.columns = levels | table.columns


def _from_frame(frame: Any, name: str) -> Table:
    table = Table(name, "{}.iloc[{}]", is_frame=True)
    for key, values in frame.items():
        if str(key) in table.columns:
            raise DataError(f"{name} has two columns `{key}`")
        table.columns[str(key)] = _cells_of(values, str(key))
    _add_index(table, frame.index)
    return table


def _from_mapping(data: Mapping[Any, Any], name: str) -> Table:
    columns = {str(key): _cells_of(values, f"{name}[{key!r}]") for key, values in data.items()}
    table = Table(name, "row {1} of {0}", columns)
    for key, cells in columns.items():
        if len(cells) != table.row_count:
            first = next(iter(columns))
            raise DataError(
                f"{name}[{first!r}] has {table.row_count} rows, but {name}[{key!r}] has {len(cells)}"
            )
    if series := [values for values in data.values() if _is_pandas(values, "Series")]:
        _add_index(table, series[0].index)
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
                "whole columns go in a dict by those names"
            )
    return Table(name, "{}[{}]", {ports[i].name: [row[i] for row in rows] for i in range(count)})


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
    if _is_pandas(data, "DataFrame"):
        return _from_frame(data, name)
    if isinstance(data, Mapping):
        return _from_mapping(data, name)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_mapping({key: data[key] for key in data.dtype.names}, name)
    # The tables of Arrow and Polars. A Series has its labels as attributes.
    names = getattr(data, "column_names", getattr(data, "columns", None))
    if isinstance(names, list) and not _is_pandas(data, "Series"):
        return _from_mapping({key: data[key] for key in names}, name)
    rows = _cells_of(data, name)
    if len(rows) == 0:
        return Table(name, "{}[{}]", {port.name: [] for port in needed})
    if hasattr(rows[0], "_asdict"):
        rows = [row._asdict() if hasattr(row, "_asdict") else row for row in rows]
    if isinstance(rows[0], Mapping):
        return _from_records(list(rows), name, needed)
    if not is_one_port or _are_whole_examples(rows, ports):
        return _from_tuples(rows, name, needed, ports)
    if _is_pandas(data, "Series"):
        return _from_frame(data.to_frame(ports[0].name), name)
    return Table(name, "{}[{}]", {ports[0].name: rows})


def gather(data: Any, name: str, needed: Sequence[Port], ports: Sequence[Port]) -> Table:
    """`needed` are the first of the ports, those that each example must give."""
    table = _gather(data, name, needed, ports)
    _follow_port_names(table, ports)
    return table
