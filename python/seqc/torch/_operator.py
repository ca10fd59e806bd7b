"""The custom operators `seqc::layer` and `seqc::layer_backward`, each a pure function of its arguments.

The first also returns a *ticket*: a tensor of one zero, with whose memory the forward pass's tape is kept.
The second takes that tape if it is there, and otherwise runs the forward pass again. So whatever PyTorch does
with saved tensors, and however often it goes backward, only the speed can suffer.
"""

import weakref
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
import torch
from torch import Tensor

from seqc.torch import _interface
from seqc.torch._engine import Lengths, Tape, engine_for
from seqc.torch._interface import Interface

MOST_POSITIONS = 1 << 30

Kernel = Callable[..., list[Tensor]]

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


def forward(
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


def backward(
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


# Autograd


class Layer(torch.autograd.Function):
    """The tensors come one by one, since autograd does not look into lists."""

    @staticmethod
    def forward(ctx: Any, others: tuple[Any, ...], *tensors: Tensor) -> tuple[Tensor, ...]:  # noqa: ANN401
        ctx.spec, ctx.given_count, lengths, seed, ctx.training, keeps = others
        givens, weights = tensors[: ctx.given_count], tensors[ctx.given_count :]
        with torch._C._AutoDispatchBelowAutograd():
            results = layer(ctx.spec, givens, weights, lengths, seed, ctx.training, keeps)
        ctx.save_for_backward(lengths, seed, results[-1], *tensors)
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *of_results: Tensor) -> tuple[Tensor | None, ...]:  # noqa: ANN401
        lengths, seed, ticket, *tensors = ctx.saved_tensors
        givens, weights = tensors[: ctx.given_count], tensors[ctx.given_count :]
        wanted = ctx.needs_input_grad[1:]
        found = layer_backward(
            ctx.spec, givens, weights, lengths, seed, ctx.training, ticket, of_results[:-1], wanted
        )
        return None, *spread(found, wanted)

    @staticmethod
    def jvp(*_: object) -> NoReturn:
        raise RuntimeError("a Seq layer has no derivative in forward mode")


class Undifferentiable(torch.autograd.Function):
    """Gradients, as values whose own derivative is an error rather than zero."""

    @staticmethod
    def forward(_: object, gradients: list[Tensor], *sources: Tensor) -> tuple[Tensor, ...]:
        return tuple(gradients)

    @staticmethod
    def backward(*_: object) -> NoReturn:
        raise RuntimeError("a Seq layer has no second derivative")


def record_forward(spec: str, givens: list[Tensor], weights: list[Tensor], *rest: object) -> list[Tensor]:
    return list(Layer.apply((spec, len(givens), *rest), *givens, *weights))


def record_backward(*arguments: Any) -> list[Tensor]:  # noqa: ANN401
    with torch._C._AutoDispatchBelowAutograd():
        gradients: list[Tensor] = layer_backward(*arguments)
    if not torch.is_grad_enabled():
        return gradients
    _, givens, weights, *_, of_results, _ = arguments
    return list(Undifferentiable.apply(gradients, *givens, *weights, *of_results))


_library: Any = torch.library.Library("seqc", "DEF")  # type: ignore[no-untyped-call]


def define(name: str, run: Kernel, empty: Kernel, record: Kernel) -> Any:  # noqa: ANN401
    """As `torch.library.custom_op`, whose handling of lists would double the time of a short call."""
    schema = torch.library.infer_schema(run, op_name=name, mutates_args=())
    _library.define(schema, tags=(torch.Tag.pt2_compliant_tag, torch.Tag.cudagraph_unsafe))
    operator = getattr(torch.ops.seqc, name).default
    torch.library.register_kernel(operator, None, run, lib=_library)
    torch.library.register_fake(operator, empty, lib=_library)
    _library.impl(name, record, "Autograd")
    return operator


layer = define("layer", forward, empty_results, record_forward)
layer_backward = define("layer_backward", backward, empty_gradients, record_backward)
