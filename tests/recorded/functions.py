"""The prelude's activations, norms and other functions of a vector, and its `Conv1d`."""

from collections.abc import Callable
from functools import partial

import torch
from recorder import Example, Recording, squared_errors
from torch import Tensor
from torch.nn import functional

Function = Callable[[Tensor], Tensor]

ACTIVATIONS: dict[str, Function] = {
    "softplus": functional.softplus,
    "softsign": functional.softsign,
    # functional.hardsigmoid, except that its backward pass rounds 1/6 to float32 even in float64.
    "hard_sigmoid": lambda x: functional.relu6(x + 3) / 6,
    "leaky_relu": functional.leaky_relu,
    "steep_leaky_relu": partial(functional.leaky_relu, negative_slope=0.25),
    "elu": functional.elu,
    "deep_elu": partial(functional.elu, alpha=1.5),
    "gelu": functional.gelu,
    "silu": functional.silu,
}


def record_activations(name: str, seed: int, points: list[float]) -> None:
    """The gradients of `points` and `gain` hold an activation's slope and value at each point."""
    recording, count = Recording(seed), len(points)
    probes = [
        (
            activation,
            recording.chosen_weight(f"at_{path}.points", torch.tensor(points, dtype=torch.float64)),
            recording.chosen_weight(f"at_{path}.gain", 1 + recording.numbers(count)),
        )
        for path, activation in ACTIVATIONS.items()
    ]

    def losses(example: Example) -> Tensor:
        values = [gain * activation(example["scale"] * at) for activation, at, gain in probes]
        return (torch.stack(values).sum(dim=0) @ example["share"])[None]

    # Positive gains and shares hide no point, and keep the loss from cancelling.
    examples = [
        {"scale": torch.tensor([scale]), "share": 1 + recording.numbers(count)} for scale in (1.0, 0.5) * 4
    ]
    recording.save(name, examples, losses)


def save_side_by_side(
    recording: Recording, name: str, functions: list[Function], inputs: int, width: int
) -> None:
    """Runs the functions under one `dense`, which takes `width` numbers in all."""
    gain, prediction = recording.weight("gain", inputs), recording.dense("prediction", 2, width)

    def losses(example: Example) -> Tensor:
        x = gain * example["signal"]
        return squared_errors(prediction(*(function(x) for function in functions)), example["filtered"])

    signals = [recording.numbers(length, inputs) for length in (2, 1, 0, 1, 0, 1, 0)]
    signals.append(recording.numbers(3, inputs) * torch.tensor([[0], [1 / 256], [16]]))
    examples = [{"signal": signal, "filtered": recording.numbers(len(signal), 2)} for signal in signals]
    recording.save(name, examples, losses)


def record_norms() -> None:
    recording, size = Recording(seed=20), 4

    def layer_norm(path: str, eps: float) -> Function:
        gain, shift = recording.weight(f"{path}.gain", size), recording.weight(f"{path}.shift", size)
        return lambda x: functional.layer_norm(x, (size,), gain, shift, eps)

    def rms_norm(path: str, eps: float) -> Function:
        gain = recording.weight(f"{path}.gain", size)
        return lambda x: functional.rms_norm(x, (size,), gain, eps)

    functions: list[Function] = [
        lambda x: functional.layer_norm(x, (size,), eps=1e-5),
        lambda x: functional.layer_norm(x, (size,), eps=0.25),
        layer_norm("layer", 1e-5),
        layer_norm("damped_layer", 0.25),
        rms_norm("rms", 1e-5),
        rms_norm("damped_rms", 0.25),
    ]
    save_side_by_side(recording, "norms", functions, size, len(functions) * size)


def record_vector_functions() -> None:
    recording, size = Recording(seed=21), 6
    other, offset = recording.weight("other", size), recording.chosen_weight("offset", torch.zeros(size))

    def floored_cosine(x: Tensor) -> Tensor:
        # cosine_similarity gives this value too, but below eps its gradient is not the value's slope.
        return functional.normalize(x + offset, eps=0.25) @ functional.normalize(other[None], eps=0.25).T

    functions: list[Function] = [
        lambda x: functional.max_pool1d((x + offset)[:, None], 2)[:, 0],
        lambda x: functional.max_pool1d(x[:, None], 3)[:, 0],
        lambda x: functional.cosine_similarity(x, other[None])[:, None],
        floored_cosine,
    ]
    save_side_by_side(recording, "vector_functions", functions, size, 3 + 2 + 1 + 1)


def record_convolutions() -> None:
    recording = Recording(seed=22)

    def convolution(path: str, shape: tuple[int, int, int], padding: int, **options: int) -> Function:
        outputs, inputs, taps = shape
        matrix, bias = recording.affine(path, outputs, taps * inputs)
        kernel = matrix.reshape(outputs, taps, inputs).transpose(1, 2)
        return lambda x: functional.conv1d(x.T[None], kernel, bias, padding=padding, **options)[0].T

    same = convolution("same", (4, 2, 3), padding=1)
    scale, shift = recording.weight("normed.scale", 4), recording.weight("normed.shift", 4)
    strided = convolution("strided", (2, 2, 3), padding=2, stride=2, dilation=2, groups=2)

    def losses(example: Example) -> Tensor:
        signal = example["signal"]
        normed = functional.batch_norm(
            same(signal), torch.zeros(4), torch.full((4,), 0.75), scale, shift, eps=0.25
        )
        return squared_errors(strided(normed).reshape(-1, 1)[: len(signal)], example["filtered"])

    examples = [
        {"signal": recording.numbers(length, 2), "filtered": recording.numbers(length, 1)}
        for length in (5, 1, 2, 1, 4, 1, 3, 1)
    ]
    recording.save("convolutions", examples, losses)


def record_all() -> None:
    # hard_sigmoid has corners at -3 and 3.
    record_activations("activations", seed=18, points=[-3.5, -3, -1.25, -1 / 64, 0, 1 / 64, 0.75, 3, 3.5])
    # exp overflows float32 at 89 and float64 at 710.
    record_activations("activation_tails", seed=19, points=[-1000, -100, -12, 12, 100, 1000])
    record_norms()
    record_vector_functions()
    record_convolutions()
