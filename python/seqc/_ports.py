"""A model's inputs and outputs, as the runtime describes them."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Port:
    name: str
    kind: str  # as a program spells it, or [N] for a vector
    width: int
    levels: int  # of quantiles, or 0
    is_input: bool
    standardize: bool
    vocabulary: str | None  # the first port that shares it. None for a port of numbers
    columns: list[str]  # of the data. A port that lies within another has none
