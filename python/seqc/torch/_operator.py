"""The custom operators `seqc::layer` and `seqc::layer_backward`, each a pure function of its arguments.

The first also returns a *ticket*: a tensor of one zero, with whose memory the forward pass's tape is kept.
The second takes that tape if it is there, and otherwise runs the forward pass again. So whatever PyTorch does
with saved tensors, and however often it goes backward, only the speed can suffer.
"""

import weakref
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor

from seqc.torch import _interface
from seqc.torch._engine import Lengths, Tape, engine_for
from seqc.torch._interface import Interface

MOST_POSITIONS = 1 << 30

# Each with the shapes that it was made for.
_tapes: "weakref.WeakKeyDictionary[torch.UntypedStorage, tuple[Tape, list[torch.Size]]]" = (
    weakref.WeakKeyDictionary()
)


def all_lengths(interface: Interface, givens: Sequence[Tensor], free: Tensor | None) -> Lengths:
    """[examples][sequences], from the lengths of the free sequences, or else of the tensors."""
    given = {} if free is None else dict(zip(interface.free, np.array(free.tolist()).T, strict=True))
    table = np.ones((givens[0].shape[0], len(interface.axes)), np.int32)
    for number, axis in enumerate(interface.axes):
        if axis.earlier:
            table[:, number] = np.clip(given.get(number, 0), 0, axis.earlier)
        elif axis.port == number:
            name, most = _interface.label(interface.givens[number]), givens[number].shape[1]
            if most > MOST_POSITIONS:
                raise ValueError(f"{name} has {most} positions, and may have at most {MOST_POSITIONS}")
            own = given.get(number)
            if own is not None and (wrong := own[(own < 0) | (own > most)]).size:
                raise ValueError(
                    f"`lengths` has {wrong[0]}, but must lie from 0 to the {most} positions of {name}"
                )
            table[:, number] = most if own is None else own
        elif axis.port >= 0:
            table[:, number] = -(-table[:, axis.port] // axis.hop)
    return table


def empty_results(spec: str, givens: list[Tensor], weights: list[Tensor], *_: object) -> list[Tensor]:
    interface = _interface.describe(spec)
    _interface.check_call(interface, givens, weights)
    results = [
        givens[0].new_empty(_interface.result_shape(interface, givens, each)) for each in interface.results
    ]
    return [*results, torch.zeros(1, dtype=torch.uint8, device="cpu")]


def run_forward(
    spec: str,
    givens: list[Tensor],
    weights: list[Tensor],
    lengths: Tensor | None,
    seed: Tensor | None,
    training: bool,
    keeps: bool,
    results: Sequence[Tensor | None],
) -> Tape | None:
    engine = engine_for(spec, givens[0].device, weights)
    table = all_lengths(engine.interface, givens, lengths)
    tape = engine.new_tape() if keeps else None
    engine.forward(tape, givens, results, weights, table, 0 if seed is None else int(seed), training)
    return tape


@torch.library.custom_op("seqc::layer", mutates_args=(), tags=(torch.Tag.cudagraph_unsafe,))
def layer(
    spec: str,
    givens: list[Tensor],
    weights: list[Tensor],
    lengths: Tensor | None,
    seed: Tensor | None,
    training: bool,
    keeps: bool,
) -> list[Tensor]:
    """`lengths` has a column for each free sequence. It `keeps` a tape if a backward pass is likely."""
    *results, ticket = empty_results(spec, givens, weights)
    if len(givens[0]) and (
        tape := run_forward(spec, givens, weights, lengths, seed, training, keeps, results)
    ):
        _tapes[ticket.untyped_storage()] = (tape, [given.shape for given in givens])
    return [*results, ticket]


def empty_gradients(
    spec: str,
    givens: list[Tensor],
    weights: list[Tensor],
    lengths: Tensor | None,
    seed: Tensor | None,
    training: bool,
    ticket: Tensor,
    of_results: list[Tensor],
    wanted: list[bool],
) -> list[Tensor]:
    return [each.new_empty(each.shape) for each, wants in zip(givens + weights, wanted, strict=True) if wants]


@torch.library.custom_op("seqc::layer_backward", mutates_args=(), tags=(torch.Tag.cudagraph_unsafe,))
def layer_backward(
    spec: str,
    givens: list[Tensor],
    weights: list[Tensor],
    lengths: Tensor | None,
    seed: Tensor | None,
    training: bool,
    ticket: Tensor,
    of_results: list[Tensor],
    wanted: list[bool],
) -> list[Tensor]:
    """The gradients that are `wanted`, among those of the givens and then the weights."""
    interface = _interface.describe(spec)
    _interface.check_call(interface, givens, weights)
    for result, gradient in zip(interface.results, of_results, strict=True):
        _interface.check_tensor("a result's gradient", gradient, givens[0].device, "the input")
        _interface.check_shape(
            "a result's gradient", gradient, _interface.result_shape(interface, givens, result)
        )
    gradients = empty_gradients(spec, givens, weights, lengths, seed, training, ticket, of_results, wanted)
    if not len(givens[0]):
        return [gradient.zero_() for gradient in gradients]

    kept, shapes = _tapes.pop(ticket.untyped_storage(), (None, None))
    tape = kept if kept and kept.engine.spec == spec and shapes == [given.shape for given in givens] else None
    tape = tape or run_forward(spec, givens, weights, lengths, seed, training, True, [None] * len(of_results))
    assert tape
    placed = spread(gradients, wanted)
    tape.engine.backward(tape, of_results, weights, placed[: len(givens)], placed[len(givens) :])
    return gradients


def spread(gradients: Sequence[Tensor], wanted: Sequence[bool]) -> list[Tensor | None]:
    each = iter(gradients)
    return [next(each) if wants else None for wants in wanted]


def save(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:  # noqa: ANN401
    ctx.spec, givens, weights, lengths, seed, ctx.training, _ = inputs
    ctx.given_count = len(givens)
    ctx.wanted = [tensor.requires_grad for tensor in givens + weights]
    ctx.save_for_backward(lengths, seed, output[-1], *givens, *weights)


def backward(ctx: Any, of_outputs: list[Tensor]) -> tuple[object, ...]:  # noqa: ANN401
    lengths, seed, ticket, *tensors = ctx.saved_tensors
    givens, weights = tensors[: ctx.given_count], tensors[ctx.given_count :]
    found = layer_backward(
        ctx.spec, givens, weights, lengths, seed, ctx.training, ticket, of_outputs[:-1], ctx.wanted
    )
    gradients = spread(found, ctx.wanted)
    return None, gradients[: ctx.given_count], gradients[ctx.given_count :], None, None, None, None


def refuse(*_: object) -> NoReturn:
    raise RuntimeError("a Seq layer has no second derivative")


layer.register_fake(empty_results)
layer.register_autograd(backward, setup_context=save)
layer_backward.register_fake(empty_gradients)
layer_backward.register_autograd(refuse)
