"""Times whole updates with a workload's cell as a layer, and PyTorch's own head, loss, clipping and Adam."""

import argparse
import statistics
from pathlib import Path

import torch
from torch import Tensor, nn

import peer
from running import HERE, Settings, bench, markdown
from seqc.torch import Layer
from workloads import CLIP, RATE, WIDTH, WORKLOADS, Mixing, Regression, Workload

# What each workload's program calls.
DEFINITIONS = {
    "normlstm": "NormedLSTM[256]",
    "smallcustom": "Peeping[32]",
    "gla": "Gated[256, 4]",
    "delta": "Correcting[256, 4]",
}


class Stock(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, width)

    def forward(self, x: Tensor) -> Tensor:
        states: Tensor = self.lstm(x)[0]
        return states


def make_passes(layer: Layer, x: Tensor) -> peer.Update:
    weights, gradient = list(layer.parameters()), torch.randn_like(layer(x))

    def passes() -> None:
        torch.autograd.grad(layer(x), weights, gradient)

    return passes


def make_update(network: nn.Module, x: Tensor) -> peer.Update:
    parameters, y = list(network.parameters()), torch.randn(*x.shape[:2], 1)
    optimizer = torch.optim.Adam(parameters, lr=RATE, fused=True)

    def update() -> None:
        optimizer.zero_grad()
        nn.functional.mse_loss(network(x), y).backward()  # type: ignore[no-untyped-call, unused-ignore]
        nn.utils.clip_grad_norm_(parameters, CLIP, foreach=True)
        optimizer.step()

    return update


def measure(settings: Settings, name: str, workload: Workload) -> list[str]:
    model = workload.model
    assert isinstance(model, Regression | Mixing)
    width = model.width if isinstance(model, Regression) else WIDTH
    layer = Layer(HERE / "workloads" / f"{name}.seq", DEFINITIONS[name], x=model.inputs)
    head = nn.Sequential(*([nn.Tanh()] if isinstance(model, Mixing) else []), nn.Linear(width, 1))
    x = torch.randn(workload.batch, workload.length, model.inputs)
    updates = [
        make_update(nn.Sequential(layer, head), x),
        make_passes(layer, x),
        # It is quickest with time outermost.
        make_update(
            nn.Sequential(Stock(model.inputs, width), nn.Linear(width, 1)), x.transpose(0, 1).contiguous()
        ),
    ]
    executable = settings.compile(name)
    rounds = [
        [
            workload.positions
            / bench(executable, workload, settings.seconds).figures["positions_per_second"],
            *(peer.seconds_per_update(update, settings.seconds) for update in updates),
        ]
        for _ in range(settings.rounds)
    ]
    return [
        f"`{name}`",
        *(f"{1000 * statistics.median(column):.1f}" for column in zip(*rounds, strict=True)),
        f"{statistics.median(whole / ours for whole, ours, *_ in rounds):.0%}",
        f"{statistics.median(stock / ours for _, ours, _, stock in rounds):.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/layer", description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="turns for each (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=1, help="length of a turn (default: %(default)s)")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    settings = Settings(options.build, options.rounds, options.seconds)
    torch.manual_seed(1)
    torch.set_flush_denormal(True)
    print(f"Milliseconds an update, as medians of {settings.rounds} rounds.", end=" ")
    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads.\n")
    header = ["Workload", "Executable", "With a layer", "The layer alone", "With `nn.LSTM`"]
    header += ["Of the executable's speed", "× `nn.LSTM`"]
    print(markdown(header, [measure(settings, name, WORKLOADS[name]) for name in DEFINITIONS]))


if __name__ == "__main__":
    main()
