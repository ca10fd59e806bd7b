"""Forecasts from the same column as the model: the last value, and least squares."""

import csv
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from report import choose, show

MODEL_PAST = 336
PASTS = [96, 168, MODEL_PAST, 504, 720]
RIDGES = [0, 10, 30, 100, 300, 1000, 3000]


@cache
def read(part: str) -> np.ndarray:
    with Path(f"{part}.csv").open(encoding="utf-8") as file:
        return np.array([float(row["OT"]) for row in csv.DictReader(file)])


def cut(part: str, past: int, ahead: int, roughness: bool) -> tuple[np.ndarray, np.ndarray]:
    """Every past, with a column of ones, and its future. Both are changes from the last value."""
    series = read(part)
    if part != "train":
        # The file begins with the model's past. Any other length must forecast the same hours.
        before = read("train" if part == "valid" else "valid")
        series = np.concatenate([before[-past:], series[MODEL_PAST:]])
    windows = np.lib.stride_tricks.sliding_window_view(series / read("train").std(), past + ahead)
    changes = windows - windows[:, past - 1 : past]
    columns = [changes[:, : past - 1], np.ones(len(changes))]
    if roughness:
        # How much the temperature moves from hour to hour, which no linear map of the past can tell.
        columns.append(np.abs(np.diff(changes[:, :past])).sum(axis=1))
    return np.column_stack(columns), changes[:, past:]


def least_squares(ahead: int, roughness: bool) -> None:
    @cache
    def normal_equations(past: int) -> tuple[np.ndarray, np.ndarray]:
        seen, wanted = cut("train", past, ahead, roughness)
        return seen.T @ seen, seen.T @ wanted

    def misses(part: str, past: int, ridge: int) -> np.ndarray:
        products, targets = normal_equations(past)
        weights = np.linalg.lstsq(products + ridge * np.eye(len(products)), targets, rcond=None)[0]
        seen, wanted = cut(part, past, ahead, roughness)
        return np.asarray(seen @ weights - wanted)

    @cache
    def validation_error(setting: tuple[int, int]) -> float:
        return float(np.mean(misses("valid", *setting) ** 2))

    best = choose("past and ridge", product(PASTS, RIDGES), validation_error)
    on_the_models_past = min(product([MODEL_PAST], RIDGES), key=validation_error)
    for past, ridge in sorted({best, on_the_models_past}):
        inputs = f"{past} hours and their roughness" if roughness else f"{past} hours"
        name = f"{ahead} hours from {inputs}, least squares, with a ridge of {ridge}"
        errors = misses("test", past, ridge)
        show(name, "loss", float(np.mean(errors**2)))
        show(name, "mae", float(np.mean(np.abs(errors)) * read("train").std()))


def main() -> None:
    for ahead in 24, 96:
        least_squares(ahead, roughness=False)
        least_squares(ahead, roughness=True)
        _, changes = cut("test", MODEL_PAST, ahead, roughness=False)
        show(f"{ahead} hours from the last value", "loss", float(np.mean(changes**2)))


if __name__ == "__main__":
    main()
