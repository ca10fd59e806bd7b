"""Compares layers on a GPU with the same on the processor: outputs, states and all gradients.

usage: check_layers.py [--emulated]

It needs PyTorch and the package `seqc`. With --emulated the tensors stay on the processor, and each call
copies them to the emulator and back.
"""

import contextlib
import copy
import ctypes
import re
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from seqc._runtime import library
from seqc.torch import Layer, _engine

# Between them: a loop of products, a scan with histories, a past, and tensors along two sequences.
LAYERS: list[tuple[str, dict[str, Any]]] = [
    ("Stack[LSTM[8], 2, drop = 0.25]", {"x": 5}),
    ("GatedDeltaNet[16, 2]", {"x": 16}),
    ("CausalAttention[Attention[8, 2], window = 4]", {"x": 8}),
    ("Coverage[6]", {"query": 5, "memory": 7}),
    ("Additive[6]", {"query": 5, "key": "series[7]"}),
]
TOLERANCE = 1e-4


def driver(name: str, *arguments: object) -> None:
    library()
    look_up = ctypes.CDLL(None).seq_gpu_emulator
    look_up.restype = ctypes.CFUNCTYPE(ctypes.c_uint)
    call = ctypes.CDLL(None)._FuncPtr(ctypes.cast(look_up(name.encode()), ctypes.c_void_p).value)  # type: ignore[arg-type]
    if status := call(*arguments):
        raise RuntimeError(f"{name} has failed with {status}")


class EmulatedEngine(_engine.CudaEngine):
    """Each call has a stream of its own, which must wait for the last call's."""

    device_name = "cuda-emulated"

    def current(self) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()

    def stream(self) -> int | None:
        return self.own_stream.value

    def address(self, tensor: Tensor) -> int:
        there, size = ctypes.c_uint64(), ctypes.c_size_t(tensor.nbytes)
        driver("cuMemAlloc_v2", ctypes.byref(there), size)
        driver("cuMemcpyHtoDAsync_v2", there, ctypes.c_void_p(tensor.data_ptr()), size, self.own_stream)
        self.copies.append((tensor, there, size))
        return there.value

    def run(self, *arguments: Any) -> None:  # noqa: ANN401
        self.own_stream = ctypes.c_void_p()
        self.copies: list[tuple[Tensor, ctypes.c_uint64, ctypes.c_size_t]] = []
        context = ctypes.c_void_p()
        driver("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        driver("cuCtxSetCurrent", context)
        driver("cuStreamCreate", ctypes.byref(self.own_stream), 0)
        super().run(*arguments)
        for tensor, there, size in self.copies:
            driver("cuMemcpyDtoHAsync_v2", ctypes.c_void_p(tensor.data_ptr()), there, size, self.own_stream)
        driver("cuStreamSynchronize", self.own_stream)
        for _, there, _ in self.copies:
            driver("cuMemFree_v2", there)


@contextlib.contextmanager
def emulated() -> Iterator[str]:
    _engine.ENGINES["cpu"] = EmulatedEngine
    try:
        yield "cpu"
    finally:
        _engine.ENGINES["cpu"] = _engine.Engine


@contextlib.contextmanager
def on_busy_stream() -> Iterator[str]:
    """Work that strays to another stream would run before its inputs are there."""
    stream = torch.cuda.Stream()  # type: ignore[no-untyped-call, unused-ignore]
    with torch.cuda.stream(stream):
        yield "cuda"
    stream.synchronize()


def results(layer: Layer, kinds: dict[str, Any], device: str) -> dict[str, Tensor]:
    """Of two calls, the second with the state of the first, and then one backward pass."""
    torch.manual_seed(1)
    layer = copy.deepcopy(layer).to(device)
    widths = {name: int(re.sub(r"\D", "", str(kind))) for name, kind in kinds.items()}
    leaves = {
        name: torch.randn(6 + i, 3, widths[name]).to(device).requires_grad_() for i, name in enumerate(widths)
    }
    lengths = dict(zip(widths, ([6, 0, 3], [2, 7, 0]), strict=False))
    found, state = {}, None
    for call in ("first", "second"):
        if device == "cuda":
            torch.cuda._sleep(10**7)  # type: ignore[no-untyped-call, unused-ignore]
        inputs = {name: 2 * leaf.transpose(0, 1) for name, leaf in leaves.items()}
        found[f"the {call} output"], state = layer(**inputs, lengths=lengths, state=state, return_state=True)
    found |= state or {}
    torch.stack(
        [(value * torch.randn(value.shape).to(device)).sum() for value in found.values()]
    ).sum().backward()  # type: ignore[no-untyped-call, unused-ignore]
    for name, leaf in [*leaves.items(), *layer.named_parameters()]:
        assert leaf.grad is not None
        found[f"the gradient of {name}"] = leaf.grad
    with torch.no_grad():
        found["the output outside training"] = layer.eval()(**inputs, lengths=lengths, state=state or None)
    return {name: value.detach().cpu() for name, value in found.items()}


def check(definition: str, inputs: dict[str, Any], is_emulated: bool, program: str = "") -> None:
    torch.manual_seed(0)
    layer = Layer(program, definition, **inputs)
    expected = results(layer, inputs, "cpu")
    with emulated() if is_emulated else on_busy_stream() as device:
        found = results(layer, inputs, device)
    torch.testing.assert_close(found, expected, rtol=TOLERANCE, atol=TOLERANCE)


if __name__ == "__main__":
    for definition, inputs in LAYERS:
        check(definition, inputs, "--emulated" in sys.argv)
        print(definition, "agrees")
