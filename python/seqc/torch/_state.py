"""A layer's state, as the tensors that its kernels are given, and from those that they return.

A history is [batch, positions, ...] with the latest position first, and zeros past an example's oldest.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from seqc.torch import _interface
from seqc.torch._interface import Interface, Operand

POSITION = "position"


def check(interface: Interface, state: object, inputs: Sequence[Tensor]) -> None:
    results = {result.name: result for result in interface.results[1:]}
    paths = ", ".join([f"`{path}`" for path in results]) or "none"
    if not isinstance(state, Mapping):
        raise TypeError(f"`state` must be a dict by path, not {type(state).__name__}; this layer has {paths}")
    for path, tensor in state.items():
        if path not in results:
            raise ValueError(f"this layer has no state `{path}`; it has {paths}")
        result = results[path]
        shape: list[int | str] = [*_interface.result_shape(interface, inputs, result)]
        if result.reach:
            shape[1] = "positions"
        _interface.check_tensor(
            _interface.label(result), tensor, inputs[0].device, _interface.label(interface.givens[0])
        )
        _interface.check_shape(_interface.label(result), tensor, shape)
    pasts = [given.name for given in interface.givens if is_past(interface, given)]
    together = [*pasts, POSITION] if pasts else []
    missing = [path for path in together if path not in state]
    if 0 < len(missing) < len(together):
        raise ValueError(
            f"the state lacks `{missing[0]}`; what `past` has seen goes together with `{POSITION}`"
        )


def is_past(interface: Interface, given: Operand) -> bool:
    return any(interface.axes[sequence].earlier > 0 for sequence in given.sequences)


def given_tensor(
    interface: Interface, given: Operand, state: Mapping[str, Tensor], inputs: Sequence[Tensor]
) -> Tensor:
    tensor = state.get(given.name)
    batch = inputs[0].shape[0]
    if given.role == "flag":
        return inputs[0].new_full((batch,), float(tensor is not None))
    if tensor is None:
        return inputs[0].new_zeros((batch, *(0 for _ in given.sequences), *given.row))
    if given.role == "shifted":
        return padded(tensor[:, : given.reach], given.reach).flip(1)
    return tensor


def padded(history: Tensor, positions: int) -> Tensor:
    zeros = history.new_zeros((history.shape[0], positions - history.shape[1], *history.shape[2:]))
    return torch.cat([history, zeros], 1)


def earlier_lengths(interface: Interface, sequence: int, state: Mapping[str, Tensor], batch: int) -> Tensor:
    if POSITION not in state:
        return torch.zeros(batch, dtype=torch.int64, device="cpu")
    lengths = state[POSITION].detach().to("cpu", torch.int64)
    for given in interface.givens:
        if given.sequences[:1] == (sequence,):
            lengths = lengths.clamp(max=state[given.name].shape[1])
    return lengths


def extended(history: Tensor, latest: Tensor, lengths: Tensor | None, reach: int) -> Tensor:
    joined = torch.cat([latest, history], 1)
    if lengths is None:
        return joined[:, :reach]
    # The zeros that follow a short example's latest positions go round to the end.
    total = joined.shape[1]
    places = torch.arange(torch.sym_min(total, reach), device=joined.device)
    counts = lengths.to(joined.device).clamp(max=latest.shape[1])[:, None]
    older = places - counts
    index = torch.where(
        older < 0,
        places,
        torch.where(older < history.shape[1], older + latest.shape[1], places - history.shape[1]),
    )
    return joined[torch.arange(joined.shape[0], device=joined.device)[:, None], index]


def following(
    interface: Interface, results: Sequence[Tensor], state: Mapping[str, Tensor], lengths: Tensor | None
) -> dict[str, Tensor]:
    """`lengths` are those of the sequence that the layer steps along."""
    return {
        result.name: extended(state[result.name], tensor, lengths, result.reach)
        if result.reach and result.name in state
        else tensor
        for result, tensor in zip(interface.results[1:], results, strict=True)
    }
