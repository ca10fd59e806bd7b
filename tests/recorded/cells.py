"""The prelude's cells, and its stacks of them."""

from collections.abc import Callable
from functools import partial

import torch
from recorder import Example, Recording, row_or_zeros, squared_errors
from torch import Tensor, nn
from torch.nn import functional
from torch_layers import gru_parameters, lstm_parameters, rnn_parameters, run_layer, stacked_gates

# The two differ so that a matrix taken the wrong way round cannot fit.
INPUTS, SIZE = 2, 3

Layer = Callable[[Tensor], Tensor]
Step = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]  # x, h and c to the next h and c


def unrolled(step: Step) -> Layer:
    def layer(sequence: Tensor) -> Tensor:
        h, c, states = torch.zeros(SIZE), torch.zeros(SIZE), torch.zeros(0, SIZE)
        for x in sequence:
            h, c = step(x, h, c)
            states = torch.cat([states, h[None]])
        return states

    return layer


def unrolled_without_c(step: Callable[[Tensor, Tensor], Tensor]) -> Layer:
    return unrolled(lambda x, h, c: (step(x, h), c))


def elman(recording: Recording, path: str, inputs: int = INPUTS) -> Layer:
    return partial(run_layer, nn.RNN(inputs, SIZE), [rnn_parameters(recording, path, inputs, SIZE)])


def irnn(recording: Recording, path: str) -> Layer:
    fresh, bias = recording.affine(f"{path}.fresh", SIZE, INPUTS)
    matrix = torch.cat([fresh, recording.weight(f"{path}.U", SIZE, SIZE)], dim=1)
    parameters = stacked_gates([(matrix, bias)], INPUTS)
    return partial(run_layer, nn.RNN(INPUTS, SIZE, nonlinearity="relu"), [parameters])


def peephole_lstm(recording: Recording, path: str) -> Layer:
    gates = ("input", "forget", "output")
    dense = {name: recording.dense(f"{path}.{name}", SIZE, INPUTS + SIZE) for name in (*gates, "candidate")}
    peepholes = {name: recording.weight(f"{path}.p_{name}", SIZE) for name in gates}

    def step(x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        def gate(name: str, seen: Tensor) -> Tensor:
            return (dense[name](x, h) + peepholes[name] * seen).sigmoid()

        new_c = gate("forget", c) * c + gate("input", c) * dense["candidate"](x, h).tanh()
        return gate("output", new_c) * new_c.tanh(), new_c

    return unrolled(step)


def coupled_lstm(recording: Recording, path: str) -> Layer:
    forget, candidate, output = (
        recording.affine(f"{path}.{gate}", SIZE, INPUTS + SIZE) for gate in ("forget", "candidate", "output")
    )
    input_gate = (-forget[0], -forget[1])  # sigmoid(-a) = 1 - sigmoid(a)
    parameters = stacked_gates([input_gate, forget, candidate, output], INPUTS)
    return partial(run_layer, nn.LSTM(INPUTS, SIZE), [parameters])


def layer_norm_lstm(recording: Recording, path: str, eps: float = 1e-5) -> Layer:
    def norm(name: str, size: int) -> Layer:
        gain, shift = (recording.weight(f"{path}.{name}.{part}", size) for part in ("gain", "shift"))
        return lambda x: functional.layer_norm(x, (size,), gain, shift, eps)

    fresh = recording.weight(f"{path}.fresh.W", 4 * SIZE, INPUTS)
    recalled = recording.weight(f"{path}.recalled.W", 4 * SIZE, SIZE)
    fresh_norm, recalled_norm = norm("fresh_norm", 4 * SIZE), norm("recalled_norm", 4 * SIZE)
    c_norm = norm("c_norm", SIZE)
    biases = [recording.weight(f"{path}.b_{row}", SIZE) for row in ("input", "forget", "candidate", "output")]

    def step(x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        i, f, g, o = (fresh_norm(fresh @ x) + recalled_norm(recalled @ h) + torch.cat(biases)).chunk(4)
        new_c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        return o.sigmoid() * c_norm(new_c).tanh(), new_c

    return unrolled(step)


def zoneout_lstm(recording: Recording, path: str, keep_c: float = 0.5, keep_h: float = 0.05) -> Layer:
    """Outside training, where each mask is its own mean."""
    cell, parameters = nn.LSTMCell(INPUTS, SIZE), lstm_parameters(recording, path, INPUTS, SIZE)

    def step(x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        new_h, new_c = torch.func.functional_call(cell, parameters, (x, (h, c)), strict=True)
        return new_h.lerp(h, keep_h), new_c.lerp(c, keep_c)

    return unrolled(step)


def gru_like_gates(recording: Recording, path: str, **inputs: int) -> list[Callable[..., Tensor]]:
    return [recording.dense(f"{path}.{gate}", SIZE, count) for gate, count in inputs.items()]


def cho_gru(recording: Recording, path: str) -> Layer:
    both = INPUTS + SIZE
    update, reset, candidate = gru_like_gates(recording, path, update=both, reset=both, candidate=both)

    def step(x: Tensor, h: Tensor) -> Tensor:
        z, r = update(x, h).sigmoid(), reset(x, h).sigmoid()
        return z * h + (1 - z) * candidate(x, r * h).tanh()

    return unrolled_without_c(step)


def mut1(recording: Recording, path: str) -> Layer:
    update, reset, candidate = gru_like_gates(recording, path, update=SIZE, reset=2 * SIZE, candidate=SIZE)

    def step(x: Tensor, h: Tensor) -> Tensor:
        z, r = update(x).sigmoid(), reset(x, h).sigmoid()
        return z * (candidate(r * h) + x.tanh()).tanh() + (1 - z) * h

    return unrolled_without_c(step)


def mut2(recording: Recording, path: str) -> Layer:
    both = 2 * SIZE
    update, reset, candidate = gru_like_gates(recording, path, update=both, reset=SIZE, candidate=both)

    def step(x: Tensor, h: Tensor) -> Tensor:
        z, r = update(x, h).sigmoid(), (x + reset(h)).sigmoid()
        return z * candidate(x, r * h).tanh() + (1 - z) * h

    return unrolled_without_c(step)


def mut3(recording: Recording, path: str) -> Layer:
    both = INPUTS + SIZE
    update, reset, candidate = gru_like_gates(recording, path, update=both, reset=both, candidate=both)

    def step(x: Tensor, h: Tensor) -> Tensor:
        z, r = update(x, h.tanh()).sigmoid(), reset(x, h).sigmoid()
        return z * candidate(x, r * h).tanh() + (1 - z) * h

    return unrolled_without_c(step)


def residual_stack(recording: Recording, path: str, depth: int, plain: int = 1) -> Layer:
    layers = [elman(recording, f"{path}.layers.{k}", SIZE if k > 1 else INPUTS) for k in range(1, depth + 1)]

    def stack(x: Tensor) -> Tensor:
        for index, layer in enumerate(layers):
            x = layer(x) if index < plain else layer(x) + x
        return x

    return stack


def save_filter(
    recording: Recording, name: str, layers: list[Layer], width: int, training: bool = True
) -> None:
    """Runs the layers side by side under one `dense`, which takes `width` numbers in all."""
    projection, prediction = recording.dense("x", INPUTS, 2), recording.dense("prediction", 2, width)

    def losses(example: Example) -> Tensor:
        x = projection(example["signal"])
        return squared_errors(prediction(*(layer(x) for layer in layers)), example["filtered"])

    examples = [
        {"signal": recording.numbers(length, 2), "filtered": recording.numbers(length, 2)}
        for length in (4, 1, 0, 5, 3, 1, 0, 2)
    ]
    recording.save(name, examples, losses, training)


def record_lstm() -> None:
    inputs, size, outputs = 3, 7, 2
    recording = Recording(seed=1)
    parameters = lstm_parameters(recording, "rnn", inputs, size)
    prediction = recording.dense("prediction", outputs, size)

    def losses(example: Example) -> Tensor:
        states = run_layer(nn.LSTM(inputs, size), [parameters], example["signal"])
        return squared_errors(prediction(states), example["filtered"])

    examples = [
        {"signal": recording.numbers(length, inputs), "filtered": recording.numbers(length, outputs)}
        for length in (4, 1, 9, 0, 4, 6)
    ]
    recording.save("lstm", examples, losses)


def record_gru() -> None:
    words, classes, width, size = 11, 3, 5, 7
    recording = Recording(seed=2, **{"text": words, "class": classes})
    table = recording.weight("x.table", words, width)
    parameters = gru_parameters(recording, "rnn", width, size)
    logits = recording.dense("logits", classes, size)

    def losses(example: Example) -> Tensor:
        states = run_layer(nn.GRU(width, size), [parameters], table[example["text"]])
        return functional.cross_entropy(logits(row_or_zeros(states, -1))[None], example["class"])[None]

    examples = [
        {"text": recording.tokens("text", length), "class": torch.tensor([label])}
        for length, label in ((3, 0), (8, 2), (0, 1), (1, 2), (5, 1), (8, 0))
    ]
    recording.save("gru", examples, losses)


def record_plain_cells() -> None:
    recording = Recording(seed=4)
    save_filter(recording, "plain_cells", [elman(recording, "elman"), irnn(recording, "irnn")], 2 * SIZE)


def record_lstm_variants() -> None:
    recording = Recording(seed=5)
    layers = [peephole_lstm(recording, "peephole"), coupled_lstm(recording, "coupled")]
    save_filter(recording, "lstm_variants", layers, 2 * SIZE)


def record_layer_norm_lstm() -> None:
    recording = Recording(seed=6)
    layers = [layer_norm_lstm(recording, "usual"), layer_norm_lstm(recording, "damped", eps=0.25)]
    save_filter(recording, "layer_norm_lstm", layers, 2 * SIZE)


def record_zoneout() -> None:
    recording = Recording(seed=7)
    old, new = recording.dense("old", SIZE, INPUTS), recording.dense("new", SIZE, INPUTS)
    layers: list[Layer] = [
        zoneout_lstm(recording, "usual"),
        zoneout_lstm(recording, "chosen", keep_c=0.125, keep_h=0.75),
        lambda x: new(x).lerp(old(x), 0.25),
    ]
    save_filter(recording, "zoneout", layers, 3 * SIZE, training=False)


def record_gru_variants() -> None:
    recording = Recording(seed=8)
    wide = recording.dense("wide", SIZE, INPUTS)
    first, second = mut1(recording, "mut1"), mut2(recording, "mut2")
    layers: list[Layer] = [
        cho_gru(recording, "cho"),
        lambda x: first(wide(x)),
        lambda x: second(wide(x)),
        mut3(recording, "mut3"),
    ]
    save_filter(recording, "gru_variants", layers, 4 * SIZE)


def record_stacks() -> None:
    recording = Recording(seed=9)
    cells = [lstm_parameters(recording, f"stack.layers.{k}", SIZE if k > 1 else INPUTS, SIZE) for k in (1, 2)]
    layers: list[Layer] = [
        partial(run_layer, nn.LSTM(INPUTS, SIZE, num_layers=2), cells),
        residual_stack(recording, "residual", depth=3),
        residual_stack(recording, "late_residual", depth=3, plain=2),
    ]
    save_filter(recording, "stacks", layers, 3 * SIZE)


def record_bidirectional_stack() -> None:
    recording, size = Recording(seed=10), 2
    cells = [
        gru_parameters(recording, f"both.layers.{k}.{way}", inputs, size)
        for k, inputs in ((1, INPUTS), (2, 2 * size))
        for way in ("forward", "backward")
    ]
    stack = partial(run_layer, nn.GRU(INPUTS, size, num_layers=2, bidirectional=True), cells)
    save_filter(recording, "bidirectional_stack", [stack], 2 * size)


def record_all() -> None:
    record_lstm()
    record_gru()
    record_plain_cells()
    record_lstm_variants()
    record_layer_norm_lstm()
    record_zoneout()
    record_gru_variants()
    record_stacks()
    record_bidirectional_stack()
