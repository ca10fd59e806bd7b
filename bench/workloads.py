"""The table of workloads. A row's name is also its program's: workloads/NAME.seq, with the same sizes."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Regression:
    """A series through one recurrent layer to a number at each position, under squared error."""

    cell: Literal["lstm", "gru"]
    inputs: int
    width: int


@dataclass(frozen=True)
class Translation:
    """The encoder-decoder of examples/pronounce. The peers are spared its dropout."""

    vocabulary: int
    width: int


@dataclass(frozen=True)
class Workload:
    model: Regression | Translation
    length: int  # of input and output alike, the output's end token included
    batch: int

    @property
    def positions(self) -> int:
        return self.length * self.batch


WORKLOADS = {
    "lstm": Workload(Regression("lstm", inputs=128, width=256), length=100, batch=32),
    "gru": Workload(Regression("gru", inputs=128, width=256), length=100, batch=32),
    "g2p": Workload(Translation(vocabulary=40, width=128), length=8, batch=64),
}

# Adam's step is PyTorch's default, and Seq's.
CLIP = 1.0
RATE = 1e-3
