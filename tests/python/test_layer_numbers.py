"""A layer's outputs, states and gradients, beside PyTorch's own."""

import runpy
from pathlib import Path

import pytest
import torch
from cells import PROGRAM, assert_agree, dense, gated_step, minimal_step, unrolled
from torch import nn
from torch.nn.utils import rnn

from seqc.torch import Layer

LENGTHS = [37, 0, 1, 16, 17, 33, 5, 36, 2]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=[1, 2, 5])
def threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(before)


def leaf(*shape):
    return torch.randn(shape, requires_grad=True)


@pytest.mark.usefixtures("threads")
@pytest.mark.parametrize("lengths", [LENGTHS, [37], None])
def test_a_cell_with_a_starting_state(lengths):
    layer = Layer(PROGRAM, "Minimal[32]", x=16)
    batch = len(lengths or LENGTHS)
    x, h = leaf(batch, 37, 16), leaf(batch, 32)
    y, state = layer(x, lengths=lengths, state={"h": h}, return_state=True)
    assert list(state) == ["h"]
    assert_agree([y, state["h"]], unrolled(minimal_step, layer, x, h, lengths), [x, h, *layer.parameters()])
    expected, _ = unrolled(minimal_step, layer, x, torch.zeros_like(h), lengths)
    assert_agree([layer(x, lengths=lengths)], [expected], [x, *layer.parameters()])


@pytest.mark.usefixtures("threads")
def test_a_lone_long_example_is_shared_among_threads():
    layer = Layer(PROGRAM, "Minimal[32]", x=16)
    x = leaf(1, 2100, 16)
    assert_agree(
        [layer(x)], unrolled(minimal_step, layer, x, torch.zeros(1, 32))[:1], [x, *layer.parameters()]
    )


@pytest.mark.parametrize("is_given", [False, True])
def test_a_matrix_state_starts_as_the_program_says_unless_it_is_given(is_given):
    layer = Layer(PROGRAM, "Gated[16, 2]", x=16)
    x, start = leaf(9, 37, 16), leaf(9, 2, 8, 8)
    y, state = layer(x, lengths=LENGTHS, state={"S": start} if is_given else None, return_state=True)
    expected = unrolled(gated_step, layer, x, start if is_given else layer.start.expand(9, 2, 8, 8), LENGTHS)
    assert_agree([y, state["S"]], expected, [x, start, *layer.parameters()])


def test_both_directions_of_an_lstm():
    layer, theirs = (
        Layer("", "Bidirectional[LSTM[6]]", x=5),
        nn.LSTM(5, 6, bidirectional=True, batch_first=True),
    )
    own, weights = dict(layer.named_parameters()), {}
    for direction, suffix in [("forward", "l0"), ("backward", "l0_reverse")]:
        gates = [f"{direction}.{gate}" for gate in ("input", "forget", "candidate", "output")]
        matrix, bias = (torch.cat([own[f"{gate}.{name}"] for gate in gates]) for name in "Wb")
        weights |= {f"weight_ih_{suffix}": matrix[:, :5], f"weight_hh_{suffix}": matrix[:, 5:]}
        weights |= {f"bias_ih_{suffix}": bias, f"bias_hh_{suffix}": 0 * bias.detach()}
    x, h, c, lengths = leaf(3, 7, 5), leaf(2, 3, 6), leaf(2, 3, 6), [4, 7, 1]
    packed = rnn.pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
    packed, (last_h, last_c) = torch.func.functional_call(theirs, weights, (packed, (h, c)))
    paths = ["forward.h", "backward.h", "forward.c", "backward.c"]
    y, state = layer(x, lengths=lengths, state=dict(zip(paths, [*h, *c], strict=True)), return_state=True)
    expected = [rnn.pad_packed_sequence(packed, batch_first=True)[0], *last_h, *last_c]
    assert_agree([y, *(state[path] for path in paths)], expected, [x, h, c, *layer.parameters()])


def heads(layer, query, memory, is_seen):
    weights = dict(layer.named_parameters())
    q, k, v = (
        dense(weights, path, source).unflatten(-1, (2, 4)).transpose(1, 2)
        for path, source in [("queries", query), ("keys", memory), ("values", memory)]
    )
    mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_seen[:, None, None])
    return dense(weights, "joined", mixed.transpose(1, 2).flatten(2))


def test_attention_has_lengths_for_its_queries_and_for_its_memory():
    layer = Layer("", "MultiHead[8, 2]", memory=7, query=5)
    query, memory, lengths = leaf(3, 4, 5), leaf(3, 40, 7), {"query": [4, 2, 0], "memory": [1, 40, 33]}
    is_asked, is_seen = (
        torch.arange(size) < torch.tensor(lengths[name])[:, None]
        for name, size in [("query", 4), ("memory", 40)]
    )
    leaves = [query, memory, *layer.parameters()]
    assert_agree(
        [layer(query, memory, lengths=lengths)],
        [heads(layer, query, memory, is_seen) * is_asked[..., None]],
        leaves,
    )
    # One query for each example.
    found = layer(query[:, 0], memory=memory, lengths=lengths["memory"])
    assert_agree([found], [heads(layer, query, memory, is_seen)[:, 0]], leaves)


def test_the_equations_tell_whether_a_second_sequence_goes_along_the_first():
    program = "encoder Gate(x: seq, y: seq) = x * y\nencoder Pool(x: seq, y: seq) = x * sum(y, over: y)"
    x, y = leaf(2, 4, 3), leaf(2, 5, 3)
    assert_agree([Layer(program, "Gate", x=3, y=3)(x, y[:, :4])], [x * y[:, :4]], [x, y])
    assert_agree([Layer(program, "Pool", x=3, y=3)(x, y)], [x * y.sum(1, keepdim=True)], [x, y])
    assert_agree([Layer(program, "Gate", x=3, y="series[3]")(x, y)], [x[:, :, None] * y[:, None]], [x, y])


LOOKING_BACK = """
cell Everything[H](x) {
  state h: [H] = 0.5
  let recent = past(x, 3)
  h' = tanh(Conv[H, 3, 4](x) + dense[H](h, shift(h, 2), max(recent, over: recent)))
  return h' + cumsum(h, over: x) / (1 + position(x)) + first(h')
}
"""


@pytest.mark.parametrize(
    "definition",
    ["Everything[5]", "Mamba[8, 4]", "Stack[CausalAttention[Attention[8, 2, 1, Rotary, alibi]], 2]"],
)
def test_calls_that_hand_on_their_state_give_what_one_call_does(definition):
    layer = Layer(LOOKING_BACK, definition, x=8)
    x, state, parts = leaf(9, 37, 8), None, []
    # The examples go through their positions at different speeds, and some calls have none of one's.
    done, lengths = torch.zeros(9, dtype=torch.long), torch.tensor(LENGTHS)
    while (done < lengths).any():
        counts = torch.minimum(torch.randint(12, (9,)), lengths - done)
        pieces = [row[start : start + count] for row, start, count in zip(x, done, counts, strict=True)]
        y, state = layer(
            rnn.pad_sequence(pieces, batch_first=True), lengths=counts, state=state, return_state=True
        )
        parts.append([row[:count] for row, count in zip(y, counts, strict=True)])
        done += counts
    joined = rnn.pad_sequence([torch.cat(rows) for rows in zip(*parts, strict=True)], batch_first=True)
    assert_agree([joined], [layer(x, lengths=lengths)], [x, *layer.parameters()])

    first, state = layer(x[:, :2], return_state=True)
    second, state = layer(x[:, 2:20], state=state, return_state=True)
    assert_agree(
        [torch.cat([first, second, layer(x[:, 20:], state=state)], 1)], [layer(x)], [x, *layer.parameters()]
    )


def test_what_lies_past_a_length_is_never_read():
    layer = Layer(PROGRAM, "Minimal[32]", x=16)
    x = leaf(2, 5, 16)
    spoilt = torch.where((torch.arange(5) < 3)[:, None], x, torch.nan)
    assert_agree([layer(spoilt, lengths=[3, 2])], [layer(x, lengths=[3, 2])], [x, *layer.parameters()])


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.transpose(0, 1)[..., :16],
        lambda x: x[..., ::2],
        lambda x: x[1:, ::2, 3:19],
        lambda x: x[:1, :1, :1].expand(4, 3, 16),
        lambda x: x.permute(0, 2, 1)[:, :5, :16],
    ],
)
def test_any_strides(view):
    layer = Layer(PROGRAM, "Minimal[32]", x=16)
    x = leaf(5, 16, 32)
    assert_agree(
        [layer(view(x)).transpose(0, 1)],
        [layer(view(x).contiguous()).transpose(0, 1)],
        [x, *layer.parameters()],
    )


@pytest.mark.parametrize("shape", [(0, 5, 16), (3, 0, 16)])
def test_nothing_at_all(shape):
    layer = Layer(PROGRAM, "Minimal[32]", x=16)
    x, h = leaf(*shape), leaf(shape[0], 32)
    y, state = layer(x, state={"h": h}, return_state=True)
    assert_agree([y, state["h"]], [torch.zeros(*shape[:2], 32), h], [x, h, *layer.parameters()])


def test_only_some_gradients_are_wanted():
    layer = Layer(PROGRAM, "Minimal[32]", x=16)
    x = leaf(9, 6, 16)
    leaves = [x, *layer.parameters()]
    for wanted in [*leaves, *leaves]:
        for each in leaves:
            each.requires_grad_(each is wanted)
        assert_agree([layer(x)], unrolled(minimal_step, layer, x, torch.zeros(9, 32))[:1], [wanted])


ON_GPU = runpy.run_path(str(Path(__file__).parents[1] / "gpu" / "check_layers.py"))


@pytest.mark.parametrize(("definition", "inputs"), ON_GPU["LAYERS"])
def test_on_an_emulated_gpu(definition, inputs):
    ON_GPU["check"](definition, inputs, is_emulated=True)
