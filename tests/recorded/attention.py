"""The prelude's scorers and attentions."""

import math
from collections.abc import Callable

import torch
from recorder import END_TOKEN, Example, Recording, row_or_zeros, squared_errors
from torch import Tensor, nn
from torch.nn import functional
from torch_layers import gru_parameters, run_layer

QUERY, KEY, HIDDEN, OUTPUT = 4, 3, 2, 2

Scorer = Callable[[Tensor, Tensor], Tensor]  # a query and the memory to a score for each key
# Also takes the weights of all earlier steps, a row each, and gives this step's.
Attention = Callable[[Tensor, Tensor, Tensor], Tensor]


def dot(query: Tensor, memory: Tensor) -> Tensor:
    return memory @ query


def cosine(scale: float = 1) -> Scorer:
    return lambda query, memory: scale * functional.cosine_similarity(query[None], memory)


def general(recording: Recording, path: str) -> Scorer:
    matrix = recording.weight(f"{path}.W", QUERY, KEY)
    return lambda query, memory: functional.linear(memory, matrix) @ query


def location(recording: Recording, path: str, limit: int) -> Scorer:
    matrix = recording.weight(f"{path}.W", limit, QUERY)
    return lambda query, memory: functional.pad(matrix @ query, (0, len(memory)), value=-math.inf)[
        : len(memory)
    ]


def global_attention(score: Scorer) -> Attention:
    return lambda query, memory, _: score(query, memory).softmax(dim=0)


def scaled_dot_attention(query: Tensor, memory: Tensor, _: Tensor) -> Tensor:
    # With the identity as its values, an attention returns its weights.
    return functional.scaled_dot_product_attention(query[None], memory, torch.eye(len(memory)))[0]


def softmax_within(scores: Tensor, window: Tensor) -> Tensor:
    return torch.zeros_like(scores).masked_scatter(window, scores[window].softmax(dim=0))


def local_m(score: Scorer, reach: int = 10) -> Attention:
    def attend(query: Tensor, memory: Tensor, earlier: Tensor) -> Tensor:
        offsets = torch.arange(len(memory)) - len(earlier)
        return softmax_within(score(query, memory), offsets.abs() <= reach)

    return attend


def local_p(recording: Recording, path: str, score: Scorer, reach: int = 10) -> Attention:
    matrix, v = recording.weight(f"{path}.W", QUERY, QUERY), recording.weight(f"{path}.v", QUERY)

    def attend(query: Tensor, memory: Tensor, _: Tensor) -> Tensor:
        offsets = torch.arange(len(memory)) - len(memory) * (v @ (matrix @ query).tanh()).sigmoid()
        gaussian = (-offsets.square() / (2 * (reach / 2) ** 2)).exp()
        return softmax_within(score(query, memory), offsets.abs() <= reach) * gaussian

    return attend


def coverage(recording: Recording, path: str) -> Attention:
    hidden = recording.dense(f"{path}.hidden", HIDDEN, QUERY + KEY)
    w, v = recording.weight(f"{path}.w", HIDDEN), recording.weight(f"{path}.v", HIDDEN)

    def attend(query: Tensor, memory: Tensor, earlier: Tensor) -> Tensor:
        content = hidden(query.expand(len(memory), QUERY), memory)
        return ((content + earlier.sum(dim=0).outer(w)).tanh() @ v).softmax(dim=0)

    return attend


def coverage_penalties(alignment: Tensor) -> Tensor:
    steps = len(alignment)
    covered = torch.ones(steps, steps).tril(diagonal=-1) @ alignment
    return alignment.minimum(covered).sum(dim=1)


def location_sensitive(recording: Recording, path: str, filters: int = 10, width: int = 15) -> Attention:
    kernels = recording.weight(f"{path}.F", filters, 1, width)
    hidden = recording.dense(f"{path}.hidden", HIDDEN, QUERY + KEY + filters)
    v = recording.weight(f"{path}.v", HIDDEN)

    def attend(query: Tensor, memory: Tensor, earlier: Tensor) -> Tensor:
        features = functional.conv1d(row_or_zeros(earlier, -1)[None], kernels, padding="same").T
        return (hidden(query.expand(len(memory), QUERY), memory, features).tanh() @ v).softmax(dim=0)

    return attend


def multi_head(recording: Recording, path: str, size: int, heads: int, key: int) -> Callable[..., Tensor]:
    inputs = {"queries": size, "keys": key, "values": key, "joined": size}
    queries, keys, values, joined = (
        recording.affine(f"{path}.{name}", size, n) for name, n in inputs.items()
    )
    parameters = {
        "in_proj_bias": torch.cat([queries[1], keys[1], values[1]]),
        "out_proj.weight": joined[0],
        "out_proj.bias": joined[1],
    }
    if key == size:
        parameters["in_proj_weight"] = torch.cat([queries[0], keys[0], values[0]])
    else:
        parameters |= {"q_proj_weight": queries[0], "k_proj_weight": keys[0], "v_proj_weight": values[0]}
    layer = nn.MultiheadAttention(size, heads, kdim=key, vdim=key)
    return lambda query, memory: torch.func.functional_call(
        layer, parameters, (query, memory, memory), strict=True
    )[0]


def ragged_pairs(recording: Recording, longest_source: int = 6) -> list[Example]:
    return [
        {"source": recording.numbers(read, 2), "target": recording.numbers(written, OUTPUT)}
        for read, written in ((4, 3), (1, 4), (0, 2), (3, 0), (0, 0), (5, 1), (2, 5), (longest_source, 4))
    ]


def save_decoder(
    recording: Recording,
    name: str,
    attentions: list[Attention],
    *,
    key: int = KEY,
    longest_source: int = 6,
    penalties: Callable[[Tensor], Tensor] | None = None,
) -> None:
    """An RNN that queries each attention with its state and reads what they return.

    `penalties` turns the first attention's weights, a row for each step, into a further loss for each step.
    """
    width = len(attentions) * key
    encoder = recording.dense("memory", key, 2)
    cell = recording.dense("writer.rnn.h", QUERY, OUTPUT + width + QUERY)
    readout = recording.dense("writer.prediction", OUTPUT, QUERY)

    def losses(example: Example) -> Tensor:
        memory, target = encoder(example["source"]), example["target"]
        state, previous, states = torch.zeros(QUERY), torch.zeros(OUTPUT), torch.zeros(0, QUERY)
        alignments = [torch.zeros(0, len(memory)) for _ in attentions]
        for wanted in target:
            for i, attend in enumerate(attentions):
                # conv1d, among others, refuses an empty memory.
                weights = attend(state, memory, alignments[i]) if len(memory) else torch.zeros(0)
                alignments[i] = torch.cat([alignments[i], weights[None]])
            state = cell(previous, *(alignment[-1] @ memory for alignment in alignments), state).tanh()
            previous, states = wanted, torch.cat([states, state[None]])
        errors = squared_errors(readout(states), target)
        return errors + penalties(alignments[0]) if penalties else errors

    recording.save(name, ragged_pairs(recording, longest_source), losses)


def record_pronounce() -> None:
    letters, phones, width, size = 9, 7, 3, 5
    recording = Recording(seed=3, word=letters, phones=phones)
    letter_table = recording.weight("memory.x.table", letters, width)
    encoder = [
        gru_parameters(recording, f"memory.both.{way}", width, size) for way in ("forward", "backward")
    ]
    phone_table = recording.weight("writer.y.table", phones, width)
    start = recording.dense("writer.start", size, 2 * size)
    v = recording.weight("writer.context.scores.v", size)
    hidden = recording.dense("writer.context.scores.hidden", size, size + 2 * size)
    decoder = gru_parameters(recording, "writer.rnn", width + 2 * size, size)
    readout = recording.dense("writer.readout", size, size + 2 * size + width)
    logits = recording.dense("writer.logits", phones, size)
    cell, end = nn.GRUCell(width + 2 * size, size), torch.tensor([END_TOKEN])

    def losses(example: Example) -> Tensor:
        memory = run_layer(nn.GRU(width, size, bidirectional=True), encoder, letter_table[example["word"]])
        state, rows = start(row_or_zeros(memory, 0)).tanh(), []
        for y in phone_table[torch.cat([end, example["phones"]])]:
            scores = hidden(state.expand(len(memory), size), memory).tanh() @ v
            context = scores.softmax(dim=0) @ memory
            state = torch.func.functional_call(cell, decoder, (torch.cat([y, context]), state), strict=True)
            rows.append(logits(readout(state, context, y).tanh()))
        targets = torch.cat([example["phones"], end])
        return functional.cross_entropy(torch.stack(rows), targets, reduction="none")

    examples = [
        {"word": recording.tokens("word", read), "phones": recording.tokens("phones", written)}
        for read, written in ((4, 3), (1, 5), (7, 1), (0, 2), (3, 0), (6, 6))
    ]
    recording.save("pronounce", examples, losses)


def record_plain_scorers() -> None:
    attentions = [
        global_attention(dot),
        scaled_dot_attention,
        global_attention(cosine()),
        global_attention(cosine(scale=3)),
    ]
    save_decoder(Recording(seed=11), "plain_scorers", attentions, key=QUERY)


def record_learned_scorers() -> None:
    recording = Recording(seed=12)
    scorers = [general(recording, "writer.general.scores"), location(recording, "writer.location.scores", 3)]
    save_decoder(recording, "learned_scorers", [global_attention(score) for score in scorers])


def record_local_m() -> None:
    recording = Recording(seed=13)
    attentions = [
        local_m(general(recording, "writer.narrow.scores"), reach=1),
        local_m(general(recording, "writer.usual.scores")),
    ]
    save_decoder(recording, "local_m", attentions, longest_source=13)


def record_local_p() -> None:
    recording = Recording(seed=14)
    attentions = [
        local_p(recording, "writer.narrow", general(recording, "writer.narrow.scores"), reach=2),
        local_p(recording, "writer.usual", general(recording, "writer.usual.scores")),
    ]
    save_decoder(recording, "local_p", attentions, longest_source=9)


def record_coverage() -> None:
    recording = Recording(seed=15)
    save_decoder(recording, "coverage", [coverage(recording, "writer.context")], penalties=coverage_penalties)


def record_location_sensitive() -> None:
    recording = Recording(seed=16)
    attentions = [
        location_sensitive(recording, "writer.narrow", filters=2, width=4),
        location_sensitive(recording, "writer.usual"),
    ]
    save_decoder(recording, "location_sensitive", attentions, longest_source=9)


def record_multi_head() -> None:
    # In the second attention the heads and their width differ, so swapping them would show.
    recording, memory_size, size = Recording(seed=17), 4, 6
    projection = recording.dense("x", memory_size, 2)
    self_attention = multi_head(recording, "memory", memory_size, heads=2, key=memory_size)
    query = recording.dense("query", size, OUTPUT)
    cross_attention = multi_head(recording, "context", size, heads=3, key=memory_size)
    prediction = recording.dense("prediction", OUTPUT, size)

    def losses(example: Example) -> Tensor:
        x, target = projection(example["source"]), example["target"]
        previous = functional.pad(target, (0, 0, 1, 0))[:-1]
        memory = x + self_attention(x, x)
        return squared_errors(prediction(cross_attention(query(previous), memory)), target)

    recording.save("multi_head", ragged_pairs(recording), losses)


def record_all() -> None:
    record_pronounce()
    record_plain_scorers()
    record_learned_scorers()
    record_local_m()
    record_local_p()
    record_coverage()
    record_location_sensitive()
    record_multi_head()
