"""What is particular to pandas: its missing values, its kinds of time and its indexes."""

import datetime
import re
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seqc.errors import DataError

# Whatever the runtime may take for a date has a year, three parts, or a month's name before a number.
_DATE = re.compile(
    r"(?<!\d)(1[5-9]|2[01])\d\d([01]\d([0-3]\d)?)?(?!\d)|\d[-/.]\d\d?[-/.]\d"
    r"|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W+\d",
    re.IGNORECASE,
)


def is_pandas(value: object, *kinds: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, tuple(getattr(pandas, kind) for kind in kinds))


def _needs_first_day(period: Any) -> bool:
    """Weeks and years are spelt in ways that are no dates to the runtime."""
    return bool(re.match(r"\d*[WYA]", period.freqstr))


def plain_time(cell: Any) -> Any:
    """A duration as its seconds, and a week or a year as its first day."""
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    if isinstance(cell, np.timedelta64):
        return float(cell / np.timedelta64(1, "s"))
    return cell.start_time.date() if type(cell).__name__ == "Period" and _needs_first_day(cell) else cell


def cells_of(values: Any) -> NDArray[Any]:
    """Of a Series or an Index, with None for what is missing among objects."""
    if values.dtype.kind == "m":
        return np.asarray(sys.modules["pandas"].TimedeltaIndex(values).total_seconds())
    is_period = str(values.dtype).startswith("period")
    if is_period and _needs_first_day(values.array):
        values = sys.modules["pandas"].PeriodIndex(values).start_time
    if is_period or values.dtype.kind == "M":  # as to_csv spells them
        return np.where(values.isna(), np.array(None), values.astype(str).to_numpy(dtype=object))
    if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
        return np.asarray(values)
    return np.where(values.isna(), np.array(None), values.astype(object).to_numpy())


def _first(values: Any) -> Any:
    return next(iter(values.dropna()), None)


def holds_dates(values: Any) -> bool:
    """Whether a Series or an Index may, going by its first value."""
    first = _first(values)
    if isinstance(first, str):
        return bool(_DATE.search(first))
    return isinstance(first, datetime.date | np.datetime64) or is_pandas(first, "Period")


def holds_elapsed_time(values: Any) -> bool:
    return isinstance(_first(values), datetime.timedelta | datetime.time | np.timedelta64)


def may_order_rows(values: Any) -> bool:
    """Whether the runtime might follow such a column, or refuse rows that run against it."""
    names = "date|time|datetime|timestamp|year|quarter|month|week|day|period|ds|ts"
    return holds_dates(values) or bool(
        re.fullmatch(names, str(values.name), re.IGNORECASE)
        or (values.name is not None and re.fullmatch(r"(19|20)\d\d[01]\d([0-3]\d)?", str(_first(values))))
    )


def is_steady(values: Any) -> bool:
    """Whether they are times or numbers that rise by one step, so that following them changes nothing."""
    pandas = sys.modules["pandas"]
    index = pandas.Index(values)
    if isinstance(_first(index), datetime.date) and index.dtype == object:
        index = pandas.to_datetime(index, utc=True)
    if is_pandas(index, "PeriodIndex"):
        index = index.start_time
    if index.dtype.kind not in "mMiuf" or not (index.is_monotonic_increasing and index.is_unique):
        return False
    if index.dtype.kind == "M":
        index = index.tz_localize(None)  # a day stays one when the clocks change
        is_monthly = index.day.nunique() == 1 or index.is_month_end.all()
        if is_monthly and (index - index.normalize()).nunique() == 1:
            index = 12 * index.year + index.month
    return bool((index[1:] - index[:-1]).nunique() <= 1)


def check_paired(given: Mapping[str, Any]) -> None:
    """Rows are paired by their places, which must not contradict the labels of these Series and frames."""
    (name, first), *others = given.items()
    for other_name, other in others:
        one, two = first.index, other.index
        if len(one) != len(two) or one.equals(two) or one.nlevels != two.nlevels:
            continue
        are_dated = one.dtype.kind == two.dtype.kind == "M"
        if (
            (one.argsort() != two.argsort()).any()
            if are_dated
            else one.isin(two).all() and two.isin(one).all()
        ):
            raise DataError(
                f"the indexes of {name} and {other_name} are in different orders; put both in one DataFrame "
                "to pair their rows by label, or give .to_numpy() of each to pair them as they lie"
            )
