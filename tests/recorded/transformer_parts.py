"""The prelude's positions, grouped attention and Transformer blocks."""

from collections.abc import Callable

import torch
from attention import OUTPUT, ragged_pairs
from recorder import Example, Recording, squared_errors
from torch import Tensor, nn
from torch.nn import functional

WIDTH, HIDDEN, EPS = 4, 8, 1e-5

Change = Callable[[Tensor], Tensor]


def sinusoids(length: int, size: int, base: float = 10000) -> Tensor:
    angles = torch.arange(length)[:, None] / base ** (torch.arange(0, size, 2) / size)
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)[:, :size]


def rotated(x: Tensor, base: float = 10000, at: float | None = None) -> Tensor:
    """`x` is [..., positions, size]. Each is turned by its own position, or all by `at`."""
    length, size = x.shape[-2:]
    places = torch.arange(length) if at is None else torch.full([length], at)
    angles = places[:, None] / base ** (torch.arange(0, size, 2) / size)
    turned = torch.complex(*x.chunk(2, dim=-1)) * torch.polar(torch.ones_like(angles), angles)
    return torch.cat([turned.real, turned.imag], dim=-1)


def distances(queries: int, keys: int) -> Tensor:
    return torch.arange(queries)[:, None] - torch.arange(keys)


def grouped_attention(
    recording: Recording,
    path: str,
    sizes: tuple[int, int, int],
    heads: int,
    groups: int,
    change: Change = torch.clone,
    scale: float | None = None,
    slopes: tuple[float, ...] = (0,),
    window: int | None = None,
) -> Callable[[Tensor, Tensor], Tensor]:
    """`sizes` are the result's, the query's and the memory's. `change` applies to queries and keys."""
    size, query_size, memory_size = sizes
    width = size // heads
    to_q = recording.weight(f"{path}.q.W", size, query_size)
    to_k, to_v = (recording.weight(f"{path}.{name}.W", groups * width, memory_size) for name in "kv")
    out = recording.weight(f"{path}.result.W", size, size)

    def project(x: Tensor, matrix: Tensor) -> Tensor:
        return functional.linear(x, matrix).unflatten(1, (-1, width)).transpose(0, 1)

    def attend(query: Tensor, memory: Tensor) -> Tensor:
        back = distances(len(query), len(memory))
        bias = -torch.tensor(slopes)[:, None, None] * back.abs()
        if window:
            bias = bias.masked_fill((back < 0) | (back >= window), -torch.inf)
        q, k, v = change(project(query, to_q)), change(project(memory, to_k)), project(memory, to_v)
        mixed = functional.scaled_dot_product_attention(q, k, v, bias.double(), scale=scale, enable_gqa=True)
        return functional.linear(mixed.transpose(0, 1).flatten(1), out)

    return attend


def previous(target: Tensor) -> Tensor:
    return functional.pad(target, (0, 0, 1, 0))[:-1]


def record_positions() -> None:
    recording = Recording(seed=41)
    to_memory, to_query = recording.dense("memory", 5, 2), recording.dense("query", 4, OUTPUT)
    plain = grouped_attention(recording, "plain", (6, 4, 5), heads=2, groups=2)
    others = [
        grouped_attention(recording, "grouped", (24, 4, 5), heads=6, groups=2, change=rotated),
        grouped_attention(
            recording, "single", (8, 4, 5), heads=4, groups=1, slopes=(1 / 4, 1 / 16, 1 / 64, 1 / 256)
        ),
        grouped_attention(
            recording,
            "both",
            (8, 4, 5),
            heads=2,
            groups=2,
            change=lambda x: functional.normalize(rotated(x, base=7), dim=-1),
            scale=3,
            slopes=(1 / 16, 1 / 256),
        ),
    ]
    prediction = recording.dense("prediction", OUTPUT, 6 + 24 + 8 + 8)

    def losses(example: Example) -> Tensor:
        source, target = example["source"], example["target"]
        memory = to_memory(source) + sinusoids(len(source), 5)
        query = to_query(previous(target)) + sinusoids(len(target), 4, base=50)
        contexts = [plain(rotated(query, at=2.5), memory), *(attend(query, memory) for attend in others)]
        return squared_errors(prediction(*contexts), target)

    recording.save("positions", ragged_pairs(recording), losses)


def torch_layer(recording: Recording, path: str, cross_heads: int = 0) -> Callable[..., Tensor]:
    """PyTorch's layer of an encoder, or with `cross_heads` of a decoder."""
    kind = nn.TransformerDecoderLayer if cross_heads else nn.TransformerEncoderLayer
    layer = kind(WIDTH, 2, HIDDEN, dropout=0, activation="gelu", norm_first=True)
    attentions, norms = {"self_attn": "mixer.result"}, ["mixer_norm", "hidden_norm"]
    if cross_heads:
        layer.multihead_attn = nn.MultiheadAttention(WIDTH, cross_heads)
        attentions["multihead_attn"] = "cross"
        norms.insert(1, "cross_norm")

    parameters = {}
    for number, norm in enumerate(norms, start=1):
        setattr(layer, f"norm{number}", nn.RMSNorm(WIDTH, EPS))
        parameters[f"norm{number}.weight"] = recording.weight(f"{path}.{norm}.gain", WIDTH)
    affine = {
        "linear1.": recording.affine(f"{path}.hidden", HIDDEN, WIDTH),
        "linear2.": recording.affine(f"{path}.result", WIDTH, HIDDEN),
    }
    for module, name in attentions.items():
        *inputs, affine[f"{module}.out_proj."] = (
            recording.affine(f"{path}.{name}.{part}", WIDTH, WIDTH)
            for part in ("queries", "keys", "values", "joined")
        )
        parameters[f"{module}.in_proj_weight"] = [matrix for matrix, _ in inputs]
        parameters[f"{module}.in_proj_bias"] = [bias for _, bias in inputs]
    for prefix, (matrix, bias) in affine.items():
        parameters |= {f"{prefix}weight": matrix, f"{prefix}bias": bias}
    joined = {
        name: torch.cat(value) if isinstance(value, list) else value for name, value in parameters.items()
    }
    return lambda *inputs: torch.func.functional_call(layer, joined, inputs, strict=True)


def final_norm(recording: Recording, path: str) -> Change:
    gain = recording.weight(f"{path}.result.gain", WIDTH)
    return lambda x: functional.rms_norm(x, [WIDTH], gain, EPS)


def record_transformer() -> None:
    recording = Recording(seed=42)
    to_x, to_y = recording.dense("x", WIDTH, 2), recording.dense("y", WIDTH, OUTPUT)
    encoder = [torch_layer(recording, f"memory.layers.{k}") for k in (1, 2)]
    decoder = [torch_layer(recording, f"top.layers.{k}", cross_heads=1) for k in (1, 2)]
    memory_norm, top_norm = final_norm(recording, "memory"), final_norm(recording, "top")
    prediction = recording.dense("prediction", OUTPUT, WIDTH)

    def losses(example: Example) -> Tensor:
        x, target = to_x(example["source"]), example["target"]
        y = to_y(previous(target))
        for layer in encoder:
            x = layer(x)
        for layer in decoder:
            y = layer(y, memory_norm(x), distances(len(y), len(y)) < 0)
        return squared_errors(prediction(top_norm(y)), target)

    recording.save("transformer", ragged_pairs(recording), losses)


def record_windows() -> None:
    recording = Recording(seed=43)
    to_x, to_y = recording.dense("x", WIDTH, 2), recording.dense("y", WIDTH, OUTPUT)
    encoder = torch_layer(recording, "memory")
    decoder = torch_layer(recording, "top", cross_heads=2)
    turned = grouped_attention(
        recording, "turned.result", (8, WIDTH, WIDTH), 2, 1, rotated, slopes=(1 / 16, 1 / 256), window=2
    )
    prediction = recording.dense("prediction", OUTPUT, 8)

    def losses(example: Example) -> Tensor:
        x, target = to_x(example["source"]), example["target"]
        memory = encoder(x, distances(len(x), len(x)).abs() > 1)
        back = distances(len(target), len(target))
        top = decoder(to_y(previous(target)), memory, (back < 0) | (back >= 3))
        return squared_errors(prediction(turned(top, top)), target)

    recording.save("attention_windows", ragged_pairs(recording), losses)


def record_all() -> None:
    record_positions()
    record_transformer()
    record_windows()
