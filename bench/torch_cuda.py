"""What the PyTorch peer needs on a GPU: its products' precision, cuDNN, and an update as a CUDA graph."""

import sys

import torch
from torch import Tensor, nn

from peer import Update

UPDATES_BEFORE_CAPTURE = 3  # these compile, tune, and make Adam's state, none of which a graph can hold


def choose_products(precision: str) -> None:
    """cuDNN has TF32 on by default. These are the older switches, which torch.compile still reads."""
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = precision != "f32"


class InCuDNN(nn.Module):
    """Casts a stock layer's operands itself, since autocast gives cuDNN fp16 even when asked for bf16."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor) -> tuple[Tensor, object]:
        if torch.is_autocast_enabled(x.device.type):
            weights = {name: weight.bfloat16() for name, weight in self.layer.named_parameters()}
            with torch.autocast(x.device.type, enabled=False):
                states, last = torch.func.functional_call(self.layer, weights, x.bfloat16())
        else:
            states, last = self.layer(x)
        # Where cuDNN lacks the type, PyTorch falls back on a slow loop and says nothing.
        if x.is_cuda and not states.grad_fn.name().startswith("CudnnRnn"):
            sys.exit(f"cuDNN did not run this layer in {states.dtype}")
        return states, last


class Captured:
    """Calling it launches the whole update at once."""

    def __init__(self, update: Update, parameters: list[Tensor]) -> None:
        self.update = update  # the graph has only the addresses of the tensors that this keeps alive
        self.graph = torch.cuda.CUDAGraph()
        # One stream for both, since autograd and cuBLAS tie what they set up to the stream that they met.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(UPDATES_BEFORE_CAPTURE):
                update()
        with torch.cuda.graph(self.graph, stream=stream):
            update()

        before = nn.utils.parameters_to_vector(parameters).detach()
        self.graph.replay()
        after = nn.utils.parameters_to_vector(parameters).detach()
        if torch.equal(before, after) or not after.isfinite().all():
            sys.exit("replaying the graph does not train the weights")

    def __call__(self) -> None:
        self.graph.replay()


def waiting(launch: Update) -> Update:
    def update() -> None:
        launch()
        torch.cuda.synchronize()

    return update
