"""Runs torch.nn's own recurrent layers on weights drawn in Seq's layout.

The weights are rearranged inside the graph, so autograd hands the gradients back in Seq's layout.
"""

import torch
from recorder import Recording
from torch import Tensor, nn

Parameters = dict[str, Tensor]


def stacked_gates(gates: list[tuple[Tensor, Tensor]], inputs: int) -> Parameters:
    """Each gate is a matrix over [x; h] and a bias."""
    matrix, bias = torch.cat([matrix for matrix, _ in gates]), torch.cat([bias for _, bias in gates])
    return {
        "weight_ih": matrix[:, :inputs],
        "weight_hh": matrix[:, inputs:],
        "bias_ih": bias,
        "bias_hh": torch.zeros_like(bias),
    }


def rnn_parameters(recording: Recording, path: str, inputs: int, size: int) -> Parameters:
    return stacked_gates([recording.affine(f"{path}.h", size, inputs + size)], inputs)


def lstm_parameters(recording: Recording, path: str, inputs: int, size: int) -> Parameters:
    torch_order = ("input", "forget", "candidate", "output")
    gates = [recording.affine(f"{path}.{gate}", size, inputs + size) for gate in torch_order]
    return stacked_gates(gates, inputs)


def gru_parameters(recording: Recording, path: str, inputs: int, size: int) -> Parameters:
    reset, reset_bias = recording.affine(f"{path}.reset", size, inputs + size)
    update, update_bias = recording.affine(f"{path}.update", size, inputs + size)
    fresh, fresh_bias = recording.affine(f"{path}.fresh", size, inputs)
    recalled, recalled_bias = recording.affine(f"{path}.recalled", size, size)
    return {
        "weight_ih": torch.cat([reset[:, :inputs], update[:, :inputs], fresh]),
        "weight_hh": torch.cat([reset[:, inputs:], update[:, inputs:], recalled]),
        "bias_ih": torch.cat([reset_bias, update_bias, fresh_bias]),
        "bias_hh": torch.cat([torch.zeros(2 * size), recalled_bias]),
    }


def run_layer(layer: nn.RNNBase, cells: list[Parameters], x: Tensor) -> Tensor:
    """Runs one sequence, even an empty one. `cells` go up the layers, forward before backward in each."""
    directions = ("", "_reverse") if layer.bidirectional else ("",)
    if len(x) == 0:
        return torch.zeros(0, len(directions) * layer.hidden_size)
    suffixes = [f"_l{level}{direction}" for level in range(layer.num_layers) for direction in directions]
    parameters = {
        name + suffix: tensor
        for suffix, cell in zip(suffixes, cells, strict=True)
        for name, tensor in cell.items()
    }
    states: Tensor = torch.func.functional_call(layer, parameters, (x,), strict=True)[0]
    return states
