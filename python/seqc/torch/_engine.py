"""Runs a compiled layer on tensors, through runtime/layer/layer.h."""

import contextlib
import ctypes
import functools
import itertools
import threading
import weakref
from array import array
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import torch

from seqc._runtime import Failure, library
from seqc.torch import _interface
from seqc.torch._interface import Operand

Tensors = Sequence[torch.Tensor | None]
Lengths = npt.NDArray[np.int32]

# A layer that is called a few times for each backward pass reuses their memory. One that is called at
# every step of a loop gives most of it back.
SPARE_TAPES = 8


class Call(ctypes.Structure):
    """SeqLayerCall."""

    _fields_ = (
        *(
            (name, ctypes.c_void_p)
            for name in ("givens", "results", "weights", "gradients", "lengths", "stream")
        ),
        ("seed", ctypes.c_int64),
        ("example_count", ctypes.c_int32),
        ("training", ctypes.c_int32),
    )


def checked(function: Any, *arguments: object) -> Any:  # noqa: ANN401
    failure = Failure()
    result = function(*arguments, ctypes.byref(failure))
    if not result:
        raise failure.exception()
    return result


@functools.cache
def calls() -> ctypes.CDLL:
    runtime = library()
    runtime.seq_layer_new.restype = runtime.seq_tape_new.restype = ctypes.c_void_p
    for function in (runtime.seq_layer_initialise, runtime.seq_layer_forward, runtime.seq_layer_backward):
        function.restype = ctypes.c_bool
    return runtime


@functools.cache
def open_mp() -> "ctypes.Array[ctypes.c_void_p] | None":
    """SeqOpenMp, of the threads that PyTorch's own operators run on."""
    if not torch.backends.openmp.is_available():  # type: ignore[no-untyped-call, unused-ignore]
        return None
    host = ctypes.CDLL(torch._C.__file__)
    names = ("GOMP_parallel", "omp_get_thread_num", "omp_get_num_threads")
    return (ctypes.c_void_p * 3)(*(ctypes.cast(host[name], ctypes.c_void_p) for name in names))


def first_weights(spec: str, seed: int) -> list[torch.Tensor]:
    weights = [
        torch.empty(weight.shape, dtype=torch.float32, device="cpu")
        for weight in _interface.describe(spec).weights
    ]
    addresses = (ctypes.c_void_p * len(weights))(*(weight.data_ptr() for weight in weights))
    checked(calls().seq_layer_initialise, _interface.load(spec), ctypes.c_int64(seed), addresses)
    return weights


class Tape:
    """What one forward pass has kept. Its memory goes back to the engine with the last reference to it."""

    def __init__(self, engine: "Engine", handle: ctypes.c_void_p) -> None:
        self.engine = engine
        self.handle = handle
        weakref.finalize(self, engine.idle_tapes.append, handle).atexit = False  # type: ignore[misc]


class Engine:
    """A SeqLayer: one set of packed weights, and the memory to run them in."""

    device_name = "cpu"  # as seqc has it

    def __init__(self, spec: str, device: torch.device, threads: int) -> None:
        self.spec, self.device, self.threads = spec, device, threads
        self.interface = _interface.describe(spec)
        self.lock = threading.Lock()
        self.idle_tapes: deque[ctypes.c_void_p] = deque()
        model = _interface.load(spec, self.device_name)
        with self.current():
            self.handle = ctypes.c_void_p(
                checked(calls().seq_layer_new, model, threads, open_mp(), device.index or 0)
            )
        weakref.finalize(self, self.free, self.handle, self.idle_tapes).atexit = False  # type: ignore[misc]

    @staticmethod
    def free(handle: ctypes.c_void_p, tapes: deque[ctypes.c_void_p]) -> None:
        for tape in tapes:
            calls().seq_tape_free(handle, tape)
        calls().seq_layer_free(handle)

    def current(self) -> contextlib.AbstractContextManager[Any]:
        return contextlib.nullcontext()

    def stream(self) -> int | None:
        return None

    def address(self, tensor: torch.Tensor) -> int:
        return tensor.data_ptr()

    def readable(self, operand: Operand, tensor: torch.Tensor) -> torch.Tensor:
        """With each row's numbers end to end."""
        step = 1
        for dimension in range(-1, -1 - len(operand.row), -1):
            if tensor.stride(dimension) != step and operand.row[dimension] > 1:
                return tensor.contiguous()
            step *= operand.row[dimension]
        return tensor

    def list_tensors(self, operands: Sequence[Operand], tensors: Tensors) -> "array[int]":
        """As SeqTensor."""
        words = array("q")
        for operand, tensor in zip(operands, tensors, strict=True):
            if tensor is None or not tensor.numel():
                words.extend((0, 0, 0, 0, 0, 0))
                continue
            rank = 1 + len(operand.sequences)
            sizes, strides = (*tensor.shape[1:rank], 1, 1), (*tensor.stride()[:rank], 0, 0)
            words.extend((self.address(tensor), *sizes[:2], *strides[:3]))
        return words

    def run(
        self,
        function: Callable[..., bool],
        tape: Tape | None,
        call: Call,
        givens: Tensors,
        results: Tensors,
        weights: Tensors,
        gradients: Tensors,
    ) -> None:
        weights = [weight.contiguous() for weight in weights if weight is not None]
        lists = (
            self.list_tensors(self.interface.givens, givens),
            self.list_tensors(self.interface.results, results),
            *(
                array("q", [0 if each is None else self.address(each) for each in tensors])
                for tensors in (weights, gradients)
            ),
        )
        call.givens, call.results, call.weights, call.gradients = (each.buffer_info()[0] for each in lists)
        call.stream = self.stream()
        with self.lock, self.current():
            checked(function, self.handle, tape and tape.handle, ctypes.byref(call))

    def new_tape(self) -> Tape:
        with self.lock, self.current():
            while len(self.idle_tapes) > SPARE_TAPES:
                calls().seq_tape_free(self.handle, self.idle_tapes.popleft())
            return Tape(
                self,
                self.idle_tapes.pop()
                if self.idle_tapes
                else ctypes.c_void_p(checked(calls().seq_tape_new, self.handle)),
            )

    def forward(
        self,
        tape: Tape | None,
        givens: Sequence[torch.Tensor],
        results: Tensors,
        weights: Tensors,
        lengths: Lengths,
        seed: int,
        training: bool,
    ) -> None:
        call = Call(lengths=lengths.ctypes.data, seed=seed, example_count=len(lengths), training=training)
        readable = list(itertools.starmap(self.readable, zip(self.interface.givens, givens, strict=True)))
        self.run(calls().seq_layer_forward, tape, call, readable, results, weights, ())

    def backward(
        self,
        tape: Tape,
        of_results: Sequence[torch.Tensor],
        weights: Tensors,
        of_givens: Tensors,
        of_weights: Tensors,
    ) -> None:
        readable = list(
            itertools.starmap(self.readable, zip(self.interface.results, of_results, strict=True))
        )
        self.run(calls().seq_layer_backward, tape, Call(), of_givens, readable, weights, of_weights)


class CudaEngine(Engine):
    device_name = "cuda"

    def current(self) -> contextlib.AbstractContextManager[Any]:
        return torch.cuda.device(self.device)

    def stream(self) -> int | None:
        return int(torch.cuda.current_stream(self.device).cuda_stream)

    def readable(self, operand: Operand, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.contiguous()


ENGINES: dict[str, type[Engine]] = {"cpu": Engine, "cuda": CudaEngine}

_Engines = dict[tuple[str, torch.device, int], Engine]
_by_storage: "weakref.WeakKeyDictionary[torch.UntypedStorage, _Engines]" = weakref.WeakKeyDictionary()
_shared: _Engines = {}


def engine_for(spec: str, device: torch.device, weights: Sequence[torch.Tensor]) -> Engine:
    """Any engine is right for any weights. A layer keeps its own, so that unchanged weights stay packed."""
    owner = next((weight for weight in weights if isinstance(weight, torch.nn.Parameter)), None)
    engines = _shared if owner is None else _by_storage.setdefault(owner.untyped_storage(), {})
    key = (spec, device, 0 if owner is None else int(owner.storage_offset()))
    threads = torch.get_num_threads() if device.type == "cpu" else 1
    engine = engines.get(key)
    if engine is None or engine.threads != threads:
        engine = engines[key] = ENGINES[device.type](spec, device, threads)
    return engine
