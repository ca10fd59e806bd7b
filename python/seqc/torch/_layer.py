"""The module: its parameters by path, and its arguments as the operator takes them."""

import dataclasses
import functools
import json
import operator
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor, nn

from seqc._program import Constants, Program, Source
from seqc.errors import ProgramError
from seqc.torch import _engine, _interface, _operator, _state
from seqc.torch._interface import Interface

State: TypeAlias = dict[str, Tensor]
Lengths: TypeAlias = Tensor | Sequence[int] | npt.NDArray[Any]


def input_flags(types: Mapping[str, int | str], flat: Sequence[str] = ()) -> list[str]:
    return [f"--input={name}={f'[{kind}]' if name in flat else kind}" for name, kind in types.items()]


@functools.cache
def _build_variant(request: str, flat: tuple[str, ...], carries: bool) -> tuple[str, Interface]:
    program, flags, types = json.loads(request)
    flags += input_flags(types, flat)
    spec = json.dumps([program, [*flags, "--state"] if carries else flags])
    return spec, _interface.describe(spec)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator, misc, unused-ignore]
def variant(request: str, flat: tuple[str, ...], carries: bool) -> tuple[str, Interface]:
    """The spec and the interface of a layer whose `flat` inputs have no positions, built at first use."""
    try:
        return _build_variant(request, flat, carries)
    except ProgramError as error:
        if not flat:
            raise
        name, width = flat[0], json.loads(request)[2][flat[0]]
        raise ValueError(f"`{name}` must be [batch, time, {width}], but has only two dimensions") from error


def draw_seed() -> Tensor:
    return torch.randint(1 << 62, (), dtype=torch.int64, device="cpu")


def read_lengths(what: str, lengths: Lengths, batch: int) -> Tensor:
    # PyTorch takes no array with a negative stride.
    tensor = torch.as_tensor(lengths.copy() if isinstance(lengths, np.ndarray) else lengths, device="cpu")
    if tensor.numel() and (tensor.is_floating_point() or tensor.is_complex() or tensor.dtype == torch.bool):
        raise TypeError(f"{what} must be whole numbers, not {tensor.dtype}")
    _interface.check_shape(what, tensor, [batch])
    return tensor.long()


def lengths_by_sequence(
    interface: Interface, lengths: Lengths | Mapping[str, Lengths], inputs: Sequence[Tensor]
) -> dict[int, Tensor]:
    names = {given.name: given.sequences[0] for given in interface.givens[: len(inputs)] if given.sequences}
    listed, batch = ", ".join([f"`{name}`" for name in names]) or "none", inputs[0].shape[0]
    if not isinstance(lengths, Mapping):
        times = [inputs[sequence].shape[1] for sequence in names.values()]
        if not times or any(time != times[0] for time in times):
            raise ValueError(
                "`lengths` cannot be those of all inputs, so give a dict by name; "
                f"the inputs that have lengths are {listed}"
            )
        return dict.fromkeys(names.values(), read_lengths("`lengths`", lengths, batch))
    found: dict[int, Tensor] = {}
    for name, own in lengths.items():
        if name not in names:
            raise ValueError(f"`lengths` names `{name}`, but the inputs that have lengths are {listed}")
        tensor = read_lengths(f"the lengths of `{name}`", own, batch)
        if (
            names[name] in found
            and not torch.compiler.is_compiling()
            and not found[names[name]].equal(tensor)
        ):
            raise ValueError(
                f"`{name}` lies along `{interface.givens[names[name]].name}`, so their lengths must be equal"
            )
        found[names[name]] = tensor
    return found


class Equation(nn.Module):
    """Holds the weights under one part of a path."""


class Layer(nn.Module):
    """One definition of a program, compiled forward and backward.

        layer = Layer("cells.seq", "Minimal[32]", x=16)
        y = layer(x)                                      # [batch, time, 16] to [batch, time, 32]
        y, state = layer(x, lengths=lengths, state=state, return_state=True)

    `program` is a path or the program's text, and may be "" for a definition of the prelude. Each input of
    the definition gets its width, or the type of a port, such as "series[8] along x". `constants` and
    `precision` are seqc's -D and --precision.
    """

    def __init__(
        self,
        program: Source,
        definition: str,
        /,
        *,
        constants: Constants | None = None,
        precision: str = "f32",
        device: torch.device | str | None = None,
        **inputs: int | str,
    ) -> None:
        super().__init__()
        if not isinstance(definition, str):
            raise TypeError(f'the definition must be text, as in "LSTM[64]", not {type(definition).__name__}')
        for name, kind in inputs.items():
            if isinstance(kind, bool | torch.dtype):
                raise TypeError(
                    f"a layer has no option `{name}`: its tensors are [batch, time, width] in float32, "
                    'and settings go in the definition, as in "LSTM[64]"'
                )
            if not isinstance(kind, str) and (not hasattr(kind, "__index__") or kind < 1):
                raise ValueError(f"the width of `{name}` must be a whole number above 0, not {kind!r}")
        self._definition = definition
        self._inputs = {
            name: kind if isinstance(kind, str) else operator.index(kind) for name, kind in inputs.items()
        }
        self._flags = [f"--layer={definition}", f"--precision={precision}"]
        self._program = Program.of(program, constants).build(
            *_interface.on_device(self._flags + input_flags(self._inputs), "cpu")
        )
        self._request = self._spell_request()

        _, interface = variant(self._request, (), False)
        self._names = tuple(given.name for given in interface.givens)
        for weight in interface.weights:
            *parts, name = weight.path.split(".")
            if "training" in (*parts, name):
                raise ValueError(
                    f"PyTorch keeps the name `training` for itself; rename it in `{weight.path}`"
                )
            # Not by attribute, as an equation may be named like a method: `Bidirectional` has a `forward`.
            owner: Any = self
            for part in parts:
                owner = owner._modules.setdefault(part, Equation())
            owner._parameters[name] = nn.Parameter(
                torch.empty(weight.shape, dtype=torch.float32, device=device)
            )
        self.reset_parameters()

    def _spell_request(self) -> str:
        return json.dumps([dataclasses.astuple(self._program), self._flags, self._inputs])

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        self._request = self._spell_request()

    def reset_parameters(self) -> None:
        """Starts the weights as the program says, from PyTorch's seed."""
        spec, interface = variant(self._request, (), False)
        with torch.no_grad():
            for weight, first in zip(
                interface.weights, _engine.first_weights(spec, int(draw_seed())), strict=True
            ):
                self._weight(weight.path).copy_(first)

    def parameter_groups(self, lr: float, weight_decay: float = 0) -> list[dict[str, Any]]:
        """For an optimiser, with the factors that the program gives, as in `param A: [M](rate: 0.1)`."""
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for weight in variant(self._request, (), False)[1].weights:
            groups.setdefault((lr * weight.rate, weight_decay * weight.decay), []).append(
                self._weight(weight.path)
            )
        return [
            {"params": weights, "lr": rate, "weight_decay": decay}
            for (rate, decay), weights in groups.items()
        ]

    def __repr__(self) -> str:
        inputs = [f"{name}={kind!r}" for name, kind in self._inputs.items()]
        return f"{type(self).__name__}({', '.join([self._definition, *inputs])})"

    def _weight(self, path: str) -> Any:  # noqa: ANN401
        *parts, name = path.split(".")
        owner: Any = self
        for part in parts:
            owner = owner._modules[part]
        # A parametrisation puts an attribute in its place.
        return owner._parameters[name] if name in owner._parameters else getattr(owner, name)

    def _bind(self, positional: Sequence[Tensor], named: Mapping[str, Tensor]) -> list[Tensor]:
        rest = self._names[len(positional) :]
        if len(positional) > len(self._names) or sorted(named) != sorted(rest):
            found = ", ".join([f"{len(positional)} by position", *[f"`{name}`" for name in named]])
            takes = ", ".join([f"`{name}`" for name in self._names])
            raise TypeError(
                f"{self._definition} takes {takes}, but was given {found}; `lengths` and `state` go by name"
            )
        inputs = [*positional, *[named[name] for name in rest]]
        for number, name in enumerate(self._names):
            tensor = inputs[number]
            if (
                isinstance(tensor, Tensor)
                and tensor.dtype in (torch.bfloat16, torch.float16)
                and torch.is_autocast_enabled(tensor.device.type)
            ):
                inputs[number] = tensor.float()
            _interface.check_tensor(f"`{name}`", inputs[number])
        return inputs

    def forward(
        self,
        /,
        *positional: Tensor,
        lengths: Lengths | Mapping[str, Lengths] | None = None,
        state: Mapping[str, Tensor] | None = None,
        return_state: bool = False,
        **named: Tensor,
    ) -> Tensor | tuple[Tensor, State]:
        inputs = self._bind(positional, named)
        flat = tuple(
            [
                name
                for name, tensor in zip(self._names, inputs, strict=True)
                if tensor.dim() == 2 and not isinstance(self._inputs[name], str)
            ]
        )
        state = {} if state is None else state
        carries = return_state or not isinstance(state, Mapping) or len(state) > 0
        spec, interface = variant(self._request, flat, carries)

        batch = 0
        if carries or lengths is not None:
            _interface.check_givens(interface.givens[: len(inputs)], inputs)
            batch = inputs[0].shape[0]
        if carries:
            _state.check(interface, state, inputs)
        known = {} if lengths is None else lengths_by_sequence(interface, lengths, inputs)
        columns = [
            known[sequence]
            if sequence in known
            else _state.earlier_lengths(interface, sequence, state, batch)
            if interface.axes[sequence].earlier
            else torch.full((batch,), inputs[sequence].shape[1], dtype=torch.int64, device="cpu")
            for sequence in (interface.free if known or _state.POSITION in state else ())
        ]
        givens = inputs + [
            _state.given_tensor(interface, given, state, inputs) for given in interface.givens[len(inputs) :]
        ]
        weights = [self._weight(weight.path) for weight in interface.weights]
        output, *states, _ = _operator.layer(
            spec,
            givens,
            weights,
            torch.stack(columns, 1) if columns else None,
            draw_seed() if interface.draws[self.training] else None,
            self.training,
            torch.is_grad_enabled() and any(tensor.requires_grad for tensor in givens + weights),
        )
        if not return_state:
            return output  # type: ignore[no-any-return]
        return output, _state.following(
            interface, states, state, known.get(interface.free[0]) if known else None
        )
