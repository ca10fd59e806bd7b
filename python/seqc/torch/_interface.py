"""What a compiled layer takes and gives, as compiler/driver/layer.c describes it.

A *spec* is a string with all that it takes to build one, so that an operator's arguments can name it.
"""

import ctypes
import functools
import json
from collections.abc import Sequence
from typing import NamedTuple

import torch

from seqc._program import Program
from seqc._runtime import library


class Weight(NamedTuple):
    path: str
    shape: tuple[int, ...]
    rate: float  # these two are factors on the optimiser's
    decay: float


class Axis(NamedTuple):
    """One of the runtime's sequences."""

    port: (
        int  # the first input that lies along it, or that it has the frames of. -1 for an input with no axis
    )
    hop: int
    earlier: int  # if not 0, it has up to so many positions of earlier calls instead


class Operand(NamedTuple):
    """A tensor of [batch, *sequences, *row]."""

    name: str  # of an input, or the path of a state
    role: str  # "input", "output", "state", or as in GivenRole "flag" or "shifted"
    reach: int  # how many positions of a history it has at most, or 0
    sequences: tuple[int, ...]
    row: tuple[int, ...]


class Interface(NamedTuple):
    weights: tuple[Weight, ...]
    axes: tuple[Axis, ...]
    givens: tuple[Operand, ...]  # the inputs first
    results: tuple[Operand, ...]  # the output, and then the states
    free: tuple[int, ...]  # the sequences whose lengths follow from no other's
    draws: tuple[bool, bool]  # random numbers, by whether it is training


def on_device(flags: Sequence[str], device: str) -> list[str]:
    return [flag for flag in flags if (flag, device) != ("--precision=tf32", "cpu")] + [f"--device={device}"]


def load(spec: str, device: str = "cpu") -> ctypes.c_void_p:
    (text, name, definitions, edition), flags = json.loads(spec)
    return Program(text, name, tuple(definitions), edition).load(*on_device(flags, device))


@functools.cache
def describe(spec: str) -> Interface:
    description = library().seq_layer_description
    description.restype = ctypes.c_char_p
    found = json.loads(description(load(spec)))

    def operands(key: str) -> tuple[Operand, ...]:
        return tuple(
            Operand(**each | {"sequences": tuple(each["sequences"]), "row": tuple(each["row"])})
            for each in found[key]
        )

    axes = tuple(Axis(**each) for each in found["sequences"])
    return Interface(
        weights=tuple(Weight(**each | {"shape": tuple(each["shape"])}) for each in found["weights"]),
        axes=axes,
        givens=operands("givens"),
        results=operands("results"),
        free=tuple(number for number, axis in enumerate(axes) if axis.port == number or axis.earlier),
        draws=(found["draws_otherwise"], found["draws_in_training"]),
    )


# Tensors against the interface


def label(operand: Operand) -> str:
    return f"`{operand.name}`" if operand.role == "input" else f"the state `{operand.name}`"


def check_tensor(what: str, tensor: object, device: torch.device | None = None, beside: str = "") -> None:
    if not isinstance(tensor, torch.Tensor):
        raise TypeError(f"{what} must be a tensor, not {type(tensor).__name__}")
    if tensor.layout != torch.strided or tensor.is_nested:
        raise TypeError(f"{what} must be a dense tensor; pad a ragged batch, and give its `lengths`")
    if tensor.dtype != torch.float32:
        raise TypeError(f"{what} must be of torch.float32, not {tensor.dtype}")
    if device is not None and tensor.device != device:
        raise ValueError(f"{what} is on {tensor.device}, but {beside} is on {device}")


def check_shape(what: str, tensor: torch.Tensor, shape: Sequence[int | str]) -> None:
    """A name stands for any size."""
    fits = tensor.dim() == len(shape) and all(
        isinstance(wanted, str) or found == wanted for found, wanted in zip(tensor.shape, shape, strict=True)
    )
    if not fits:
        wanted, found = (", ".join(str(size) for size in sizes) for sizes in (shape, tensor.shape))
        raise ValueError(f"{what} must be [{wanted}], but is [{found}]")


def check_givens(operands: Sequence[Operand], givens: Sequence[torch.Tensor]) -> None:
    for number, (operand, tensor) in enumerate(zip(operands, givens, strict=True)):
        check_tensor(label(operand), tensor, givens[0].device, label(operands[0]))
        times = [
            givens[sequence].shape[1] if operand.role == "input" and sequence < number else "time"
            for sequence in operand.sequences
        ]
        check_shape(label(operand), tensor, [givens[0].shape[0] if number else "batch", *times, *operand.row])


def check_call(interface: Interface, givens: Sequence[torch.Tensor], weights: Sequence[torch.Tensor]) -> None:
    """All that the runtime relies on, but for the lengths."""
    check_givens(interface.givens, givens)
    first, device = label(interface.givens[0]), givens[0].device
    for weight, tensor in zip(interface.weights, weights, strict=True):
        if (
            tensor.shape != weight.shape
            or tensor.dtype != torch.float32
            or tensor.device != device
            or tensor.layout != torch.strided
        ):
            check_tensor(f"the weight `{weight.path}`", tensor, device, first)
            check_shape(f"the weight `{weight.path}`", tensor, weight.shape)
    if device.type not in ("cpu", "cuda", "meta"):
        raise ValueError(f"{first} is on {device}, but a Seq layer runs on the processor or with CUDA")


def padded_length(interface: Interface, givens: Sequence[torch.Tensor], sequence: int) -> int:
    axis = interface.axes[sequence]
    return (givens[axis.port].shape[1] + axis.hop - 1) // axis.hop


def result_shape(interface: Interface, givens: Sequence[torch.Tensor], result: Operand) -> list[int]:
    times = [padded_length(interface, givens, sequence) for sequence in result.sequences]
    if result.reach:
        times[0] = torch.sym_min(times[0], result.reach)  # type: ignore[assignment]
    return [givens[0].shape[0], *times, *result.row]
