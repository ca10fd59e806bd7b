"""Forecasts from the same columns as the model: an earlier day's prices, and linear models."""

import csv
from datetime import datetime
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from report import choose, show

DAY = 24
WEEK = 7 * DAY
# How many days before an hour its inputs lie.
LAGS = [(1,), (1, 2, 7)]
# The hours between the forecasts that are fitted. The scored ones all begin at midnight.
STRIDES = [1, DAY]
RIDGES = [1, 10, 100, 1000, 10000, 100000]
LEVELS = np.array([0.1, 0.5, 0.9])

Lags = tuple[int, ...]


@cache
def read(part: str) -> list[np.ndarray]:
    """For each market, rows of the price, the two covariates, the hour and the weekday."""
    markets: dict[str, list[list[float]]] = {}
    with Path(f"{part}.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            time = datetime.fromisoformat(row["ds"])
            numbers = [float(row[column]) for column in ("y", "Exogenous1", "Exogenous2")]
            markets.setdefault(row["unique_id"], []).append([*numbers, time.hour, time.weekday()])
    return [np.array(markets[name]) for name in sorted(markets)]


def cut_market(
    rows: np.ndarray, spread: np.ndarray, lags: Lags, stride: int
) -> tuple[np.ndarray, np.ndarray]:
    """The inputs and the price of each hour that is forecast, as changes from the past week's mean."""
    seen, wanted = [], []
    for start in range(WEEK, len(rows) - DAY + 1, stride):
        changes = rows[start - WEEK : start + DAY, :3] - rows[start - WEEK : start, :3].mean(axis=0)
        scaled = changes / spread
        week = scaled[:WEEK].reshape(7, DAY, 3)
        hour, weekday = rows[start : start + DAY, 3:].astype(int).T
        latest = np.tile(np.concatenate([week[-1, -1], week[-1].mean(axis=0), [1]]), (DAY, 1))
        # The last hour says most about those just after it.
        fading = np.outer(np.exp(-np.arange(DAY) / 4), week[-1, -1] - week[-2, -1])
        earlier = [week[-lag] for lag in lags]
        calendar = [np.eye(DAY)[hour], np.eye(7)[weekday]]
        seen.append(
            np.column_stack([scaled[WEEK:, 1:], *earlier, week.mean(axis=0), latest, fading, *calendar])
        )
        wanted.append(changes[WEEK:, 0])
    return np.concatenate(seen), np.concatenate(wanted)


@cache
def cut(part: str, lags: Lags, stride: int) -> list[tuple[np.ndarray, np.ndarray]]:
    deviations = [rows[:, :3].std(axis=0) for rows in read("train")]
    # Prices keep one unit, as their errors are added up. The covariates are other things in each market.
    price = np.mean(deviations, axis=0)[0]
    spreads = [np.array([price, *own[1:]]) + 1e-9 for own in deviations]
    return [cut_market(rows, spread, lags, stride) for rows, spread in zip(read(part), spreads, strict=True)]


def fit(seen: np.ndarray, wanted: np.ndarray, ridge: float, absolute: bool) -> np.ndarray:
    """Ridge regression. Weighting each row by its last error leads it to the least absolute error."""
    scaled = seen
    for _ in range(8 if absolute else 1):
        weights = np.linalg.solve(scaled.T @ seen + ridge * np.eye(seen.shape[1]), scaled.T @ wanted)
        scaled = seen / np.maximum(np.abs(seen @ weights - wanted), 1)[:, None]
    return np.asarray(weights)


def linear(name: str, absolute: bool) -> None:
    @cache
    def shared(lags: Lags, stride: int, ridge: int) -> np.ndarray:
        seen, wanted = zip(*cut("train", lags, stride), strict=True)
        return fit(np.concatenate(seen), np.concatenate(wanted), ridge, absolute)

    def misses(part: str, lags: Lags, stride: int, ridge: int, own_ridge: int) -> np.ndarray:
        """All markets share one map, and each adds its own, which is fitted to what that leaves."""
        common = shared(lags, stride, ridge)
        maps = [common + fit(x, y - x @ common, own_ridge, absolute) for x, y in cut("train", lags, stride)]
        return np.concatenate(
            [x @ weights - y for (x, y), weights in zip(cut(part, lags, DAY), maps, strict=True)]
        )

    best = choose(
        f"{name}, with lags, stride and ridges",
        product(LAGS, STRIDES, RIDGES, RIDGES),
        lambda setting: float(np.mean(np.abs(misses("valid", *setting)))),
    )
    show_errors(name, misses("test", *best))
    show_band(name, -misses("valid", *best), -misses("test", *best))


def show_band(name: str, known: np.ndarray, gaps: np.ndarray) -> None:
    """The band lies at the quantiles of the gaps from forecast to truth on the validation days."""
    above = gaps[:, None] - np.quantile(known, LEVELS)
    show(name, "pinball", float(np.mean(np.maximum(LEVELS * above, (LEVELS - 1) * above))))
    show(name, "band_coverage", float(np.mean((above[:, 0] >= 0) & (above[:, -1] <= 0))))


def show_errors(name: str, errors: np.ndarray) -> None:
    show(name, "mae", float(np.mean(np.abs(errors))))
    show(name, "mse", float(np.mean(errors**2)))


def main() -> None:
    linear("least squares", absolute=False)
    linear("least absolute errors", absolute=True)
    for name, lag in ("a day earlier", DAY), ("a week earlier", WEEK):
        show_errors(
            name, np.concatenate([rows[WEEK:, 0] - rows[WEEK - lag : -lag, 0] for rows in read("test")])
        )


if __name__ == "__main__":
    main()
