"""The table of workloads. A row's name is also its program's: workloads/NAME.seq, with the same sizes."""

from dataclasses import dataclass
from typing import Literal

Cell = Literal["lstm", "gru", "normlstm", "peephole"]
GATES: dict[Cell, int] = {"lstm": 4, "gru": 3, "normlstm": 4, "peephole": 4}

Mixer = Literal["gla", "delta", "mamba", "mingru"]
WIDTH = 256  # of a mixer's input and output
HEADS, HEAD_WIDTH = 4, 64
CHANNELS = 512  # of mamba and mingru
STATE_SIZE, RANK, TAPS = 16, 16, 4  # of mamba: entries for each channel, the steps' bottleneck, the filter

Scorer = Literal["dot", "additive", "capped"]
HIDDEN = 64  # the width of the additive scorer
CAP, DISTANCES = 10, 128  # of the capped scorer: the most that a product counts, and the number of biases

# A product is 2 operations for each weight, and training adds one for each operand's gradient.
FOR_TRAINING = 6

LONGEST_STORED_PAST = 512  # chunks store their scores, and eagerly at 4,096 have half of sdpa's speed


@dataclass(frozen=True)
class Regression:
    """A series through one recurrent layer to a number at each position, under squared error."""

    cell: Cell
    inputs: int
    width: int

    def operations(self, _length: int) -> float:
        sums = GATES[self.cell] * self.width
        # The data needs no gradient.
        return FOR_TRAINING * (sums + 1) * self.width + (FOR_TRAINING - 2) * sums * self.inputs


@dataclass(frozen=True)
class Language:
    """An embedding and two LSTMs, all of one width, that predict the next word."""

    vocabulary: int
    width: int

    def operations(self, _length: int) -> float:
        return FOR_TRAINING * self.width * (2 * 8 * self.width + self.vocabulary)


@dataclass(frozen=True)
class Translation:
    """The encoder-decoder of examples/pronounce. The peers are spared its dropout."""

    vocabulary: int
    width: int

    def operations(self, length: int) -> float:
        encoder, keys, query, decoder, readout, start = 12, 2, 1, 12, 4, 2 / length
        squares = encoder + keys + query + decoder + readout + start
        return FOR_TRAINING * self.width * (squares * self.width + self.vocabulary + 3 * length)


@dataclass(frozen=True)
class Mixing:
    """A series through one mixer and a tanh to a number at each position, under squared error."""

    mixer: Mixer
    inputs = WIDTH

    @property
    def has_heads(self) -> bool:
        return self.mixer in ("gla", "delta")

    def operations(self, _length: int) -> float:
        """A matrix state counts as the plain recurrence has it, with nothing computed twice."""
        # For each entry of the state. A decay multiplies it and its gradient, and has a gradient of its own.
        write = read = FOR_TRAINING
        decay = 4
        if self.mixer == "gla":
            projected, weights = 4 * WIDTH, WIDTH * WIDTH
            on_state = (decay + write + read) * HEADS * HEAD_WIDTH**2
        elif self.mixer == "delta":
            projected, weights = 3 * WIDTH + 2 * HEADS, WIDTH * WIDTH
            on_state = (decay + write + 2 * read) * HEADS * HEAD_WIDTH**2
        elif self.mixer == "mamba":
            projected, weights = 2 * CHANNELS, CHANNELS * (TAPS + 2 * RANK + 2 * STATE_SIZE + WIDTH)
            exponent = 5  # a multiplication, and a multiply-add for each factor's gradient
            on_state = (exponent + decay + write + read) * STATE_SIZE * CHANNELS
        else:
            projected, weights, on_state = 2 * CHANNELS, CHANNELS * WIDTH, 0
        # The data needs no gradient.
        return (FOR_TRAINING - 2) * WIDTH * projected + FOR_TRAINING * (weights + WIDTH) + on_state


@dataclass(frozen=True)
class Attending:
    """The same, with attention over the series' own past as the mixer."""

    scorer: Scorer
    window: int | None = None
    inputs = WIDTH

    @property
    def has_heads(self) -> bool:
        return self.scorer != "additive"

    def operations(self, length: int) -> float:
        """Only the pairs that a query sees count, and no score is computed twice."""
        most = min(self.window or length, length)
        pairs = most - most * (most - 1) / (2 * length)  # the first queries see fewer
        # The data needs no gradient, and without heads the values are the data.
        if self.has_heads:
            projected, on_pair = 3 * WIDTH, FOR_TRAINING * 2 * WIDTH
        else:
            projected, on_pair = 2 * HIDDEN, FOR_TRAINING * HIDDEN + (FOR_TRAINING - 2) * WIDTH
        return (FOR_TRAINING - 2) * WIDTH * projected + FOR_TRAINING * (WIDTH + 1) * WIDTH + pairs * on_pair

    def torch_modes(self, length: int) -> list[str]:
        """`sdpa` is scaled_dot_product_attention. The others are chunks of products."""
        if self.scorer != "dot":
            return ["eager", "compile"]
        return ["sdpa", "compile"] if (self.window or length) <= LONGEST_STORED_PAST else ["sdpa"]


Model = Regression | Language | Translation | Mixing | Attending


@dataclass(frozen=True)
class Workload:
    model: Model
    length: int  # of input and output alike, the output's end token included
    batch: int
    reach: float  # the aim, as a multiple of the fastest peer
    reach_in_bf16: float | None = None  # and of PyTorch under autocast
    reach_in_megabytes: int | None = None  # the aim for training on one long sequence

    @property
    def positions(self) -> int:
        return self.length * self.batch

    @property
    def operations(self) -> float:
        """Of the products and a matrix state alone, for each position."""
        return self.model.operations(self.length)

    @property
    def torch_modes(self) -> list[str]:
        """They differ only where a step is written in Python, and there the best varies by machine."""
        if isinstance(self.model, Attending):
            return self.model.torch_modes(self.length)
        if isinstance(self.model, Mixing):
            return ["eager", "compile"]
        is_own_cell = isinstance(self.model, Regression) and self.model.cell not in ("lstm", "gru")
        has_step_in_python = is_own_cell or isinstance(self.model, Translation)
        return ["eager", "script", "compile"] if has_step_in_python else ["eager"]

    @property
    def jax_modes(self) -> list[str]:
        return [] if isinstance(self.model, Attending) else ["jit"]

    @property
    def is_in_cudnn(self) -> bool:
        return isinstance(self.model, Regression) and self.model.cell in ("lstm", "gru")

    @property
    def torch_modes_for_gpu(self) -> list[str]:
        if self.is_in_cudnn:
            return ["cudnn"]
        modes = [mode for mode in self.torch_modes if mode != "script"]
        return [*modes, "compile+sdpa"] if "sdpa" in modes else modes


WORKLOADS = {
    "lstm": Workload(Regression("lstm", inputs=128, width=256), 100, 32, reach=1.7, reach_in_bf16=2),
    "gru": Workload(Regression("gru", inputs=128, width=256), 100, 32, reach=2),
    "normlstm": Workload(Regression("normlstm", inputs=128, width=256), 100, 32, reach=2),
    "small": Workload(Regression("lstm", inputs=1, width=32), 1000, 32, reach=5),
    "smallcustom": Workload(Regression("peephole", inputs=1, width=32), 1000, 32, reach=6),
    "ptb": Workload(Language(vocabulary=10000, width=200), 20, 20, reach=1.8, reach_in_bf16=1.7),
    "bahdanau": Workload(Translation(vocabulary=8000, width=256), 20, 64, reach=1.6, reach_in_bf16=1.8),
    "g2p": Workload(Translation(vocabulary=40, width=128), 8, 64, reach=1.7),
    "gla": Workload(Mixing("gla"), 512, 8, reach=2, reach_in_megabytes=400),
    "delta": Workload(Mixing("delta"), 512, 8, reach=2.5, reach_in_megabytes=400),
    "mamba": Workload(Mixing("mamba"), 512, 8, reach=4, reach_in_megabytes=600),
    "mingru": Workload(Mixing("mingru"), 512, 8, reach=2.2),
    "attention": Workload(Attending("dot"), 512, 8, reach=1.8),
    "long": Workload(Attending("dot"), 4096, 1, reach=1.3, reach_in_megabytes=400),
    "window": Workload(Attending("dot", window=128), 4096, 1, reach=2, reach_in_megabytes=400),
    "additive": Workload(Attending("additive"), 512, 8, reach=3),
    "capped": Workload(Attending("capped"), 512, 8, reach=3),
}


@dataclass(frozen=True)
class OnGPU:
    batch: int
    reach: float  # the aim, as a multiple of the fastest peer, or of cuDNN where that has the cell


# An H100 has 132 multiprocessors. These batches give each about eight examples of a cell, four of
# the decoder, or two heads of a mixer, and should leave room for a dozen peers in its 80 GB.
ON_GPU = {
    "lstm": OnGPU(1024, reach=1),
    "gru": OnGPU(1024, reach=1),
    "normlstm": OnGPU(1024, reach=3),
    "smallcustom": OnGPU(1024, reach=3),
    "bahdanau": OnGPU(512, reach=3),
    "gla": OnGPU(64, reach=2),
    "delta": OnGPU(64, reach=2),
    "mamba": OnGPU(64, reach=2),
    "attention": OnGPU(64, reach=0.7),
}
PRECISIONS = ["f32", "tf32", "bf16"]

# Adam's step is PyTorch's default, and Seq's.
CLIP = 1.0
RATE = 1e-3
