"""A layer among the rest of PyTorch."""

import copy
import gc
import io
import os
import pickle
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import safetensors.torch
import torch
from cells import PROGRAM, assert_agree, gradients, minimal_step, unrolled
from torch import nn
from torch.autograd import forward_ad
from torch.nn.utils import parametrizations
from torch.utils.checkpoint import checkpoint

import seqc
from seqc import _program
from seqc.torch import Layer, _engine, _layer, _operator


@pytest.fixture
def layer():
    torch.manual_seed(0)
    return Layer(PROGRAM, "Minimal[32]", x=16)


@pytest.fixture
def x():
    return torch.randn(9, 6, 16, generator=torch.Generator().manual_seed(1), requires_grad=True)


@pytest.fixture
def forward_passes(monkeypatch):
    """Grows by one at each."""
    passes, forward = [], _engine.Engine.forward
    monkeypatch.setattr(_engine.Engine, "forward", lambda *given: (passes.append(1), forward(*given)))
    return passes


def expected(layer, x):
    return unrolled(minimal_step, layer, x, torch.zeros(len(x), 32))[0]


def own_engine(layer):
    spec, _ = _layer.variant(layer._request, (), False)
    return _engine.engine_for(spec, torch.device("cpu"), list(layer.parameters()))


def test_parameters_are_named_by_their_paths(layer):
    shapes = {name: tuple(weight.shape) for name, weight in layer.state_dict().items()}
    assert shapes == {"forget.W": (32, 48), "forget.b": (32,), "h.W": (32, 48), "h.b": (32,)}
    assert layer.forget.W is layer.get_parameter("forget.W")
    assert repr(layer) == "Layer(Minimal[32], x=16)"


@pytest.mark.parametrize("carries", [False, True])
def test_opcheck(layer, x, carries):
    spec, _ = _layer.variant(layer._request, (), carries)
    givens = [x, torch.randn(9, 32, requires_grad=True)] if carries else [x]
    lengths = torch.arange(9)[:, None] % 7 if carries else None
    arguments = (spec, givens, list(layer.parameters()), lengths, None, True)
    torch.library.opcheck(torch.ops.seqc.layer.default, (*arguments, True))
    with torch.no_grad():
        *results, ticket = torch.ops.seqc.layer(*arguments, True)
    plain = (spec, *([each.detach() for each in tensors] for tensors in arguments[1:3]), *arguments[3:])
    wanted = [True] * (len(givens) + 4)
    torch.library.opcheck(torch.ops.seqc.layer_backward.default, (*plain, ticket, results, wanted))


def test_torch_compile_takes_it_whole(x, forward_passes):
    layer = Layer("", "Bidirectional[LSTM[6]]", x=16)

    def twice(x, lengths):
        y, state = layer(x, lengths=lengths, return_state=True)
        return y, layer(x.flip(1), state=state)

    compiled = torch.compile(twice, fullgraph=True, dynamic=True, backend="aot_eager")
    for batch, length in [(9, 6), (4, 5)]:
        arguments = (x[:batch, :length].contiguous(), torch.arange(batch) % length)
        forward_passes.clear()
        assert_agree(compiled(*arguments), twice(*arguments), [x, *layer.parameters()])
        assert len(forward_passes) == 4


def test_it_may_be_called_many_times_before_one_backward_pass(layer, x, forward_passes):
    inputs = [x[: 9 - i % 5, : 6 - i % 3] for i in range(2 * _engine.SPARE_TAPES)]
    for _ in range(2):
        assert_agree(
            [layer(each) for each in inputs],
            [expected(layer, each) for each in inputs],
            [x, *layer.parameters()],
        )
    assert len(forward_passes) == 2 * len(inputs)


def test_going_backward_twice_gives_the_same(layer, x):
    y = layer(x).sum()
    first, second = (torch.autograd.grad(y, [x, *layer.parameters()], retain_graph=True) for _ in range(2))
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def test_saved_tensors_may_be_copied_or_dropped(x):
    layer = Layer("", "ZoneoutLSTM[8]", x=16)

    def run(how):
        torch.manual_seed(3)
        return gradients([how(x)], [x, *layer.parameters()])

    plain = run(layer)
    torch.testing.assert_close(
        run(lambda x: checkpoint(layer, x, use_reentrant=False)), plain, rtol=0, atol=0
    )
    with torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda tensor: tensor):
        torch.testing.assert_close(run(layer), plain, rtol=0, atol=0)


def test_what_is_kept_goes_with_the_graph_and_the_layer(x):
    gc.collect()
    before = len(_operator._tapes), len(_engine._by_storage)
    layer = Layer(PROGRAM, "Minimal[32]", x=16)
    y = layer(x)
    assert len(_operator._tapes) == before[0] + 1
    del y, layer
    gc.collect()
    assert (len(_operator._tapes), len(_engine._by_storage)) == before


def test_any_change_of_the_weights_counts(layer, x):
    optimizer = torch.optim.SGD(layer.parameters(), lr=0.1)
    layer(x).mean().backward()
    changes = [
        optimizer.step,
        lambda: layer.h.W.data.mul_(-1),
        lambda: layer.h.W.detach().numpy().__setitem__((31, 47), 3),
        lambda: setattr(layer.h, "W", nn.Parameter(torch.randn(48, 32).T / 7)),
        layer.reset_parameters,
    ]
    for change in changes:
        before = layer(x)
        change()
        assert not torch.equal(layer(x), before)
        assert_agree([layer(x)], [expected(layer, x)], [x, *layer.parameters()])


def test_other_weights_may_stand_in(layer, x):
    other = Layer(PROGRAM, "Minimal[32]", x=16)
    swapped = {name: weight + 0 for name, weight in other.named_parameters()}
    found = [torch.func.functional_call(layer, weights, x) for weights in (swapped, {"h.b": other.h.b + 1})]
    torch.testing.assert_close(found[0], expected(other, x))
    assert_agree(found[:1], [expected(other, x)], [x, *other.parameters()])
    before = layer(x)
    parametrizations.weight_norm(layer.h, "W")
    torch.testing.assert_close(layer(x), before)
    assert gradients([layer(x)], [layer.h.parametrizations.W.original0])[0].abs().sum() > 0


def saved_and_loaded(layer):
    file = io.BytesIO()
    torch.save(layer, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda layer: pickle.loads(pickle.dumps(layer)), saved_and_loaded]
)
def test_a_copy_is_whole_and_apart_and_needs_no_file(duplicate, x, tmp_path):
    (path := tmp_path / "cells.seq").write_text(PROGRAM)
    layer = Layer(path, "Minimal[32]", x=16)
    before = layer(x)
    path.unlink()
    other = duplicate(layer)
    assert torch.equal(other(x, return_state=True)[0], before)
    other.reset_parameters()
    assert torch.equal(layer(x), before)
    assert not torch.equal(other(x), before)
    other.load_state_dict(layer.state_dict())
    assert torch.equal(other(x), before)


def test_an_edit_of_an_import_reaches_new_layers_and_no_others(tmp_path, monkeypatch):
    def make():
        return Layer(tmp_path / "main.seq", "Scaled", x=1)

    ones = torch.ones(1, 1, 1)
    (tmp_path / "main.seq").write_text('import "scale.seq"\nlayer Scaled(x) = scale(x)')
    (tmp_path / "scale.seq").write_text("fn scale(x) = 2 * x")
    old = make()
    (tmp_path / "scale.seq").write_text("fn scale(x) = 3 * x")
    assert [each(ones).item() for each in (make(), old, copy.deepcopy(old))] == [3, 2, 2]
    with pytest.raises(seqc.ProgramError, match="imports or calls has changed"):
        old(ones, return_state=True)

    # As in another process, which reads the import as it is then.
    saved = pickle.dumps(old)
    monkeypatch.setattr(_program, "_modules", {})
    assert pickle.loads(saved)(ones) == 3
    (tmp_path / "scale.seq").write_text("fn scale(x) = 2 * x")
    assert make()(ones) == 2


def test_a_model_exports_only_the_equations_that_it_runs(tmp_path):
    (tmp_path / "main.seq").write_text(
        'import "scale.seq"\nmodel M(x: [1]) -> y: [1] {\nparam w: [] = 1\nreturn w * scale(x)\n}'
    )
    (tmp_path / "scale.seq").write_text("fn scale(x) = 2 * x")
    model = seqc.Model(tmp_path / "main.seq")
    (tmp_path / "scale.seq").write_text("fn scale(x) = 3 * x")
    assert copy.deepcopy(model).predict([[1.0]]) == [2]
    with pytest.raises(seqc.ProgramError, match="imports or calls has changed"):
        model.export(tmp_path / "libm.so")


def test_lengths_may_be_an_array_in_reverse(layer, x):
    lengths = torch.arange(9) % 7
    assert torch.equal(layer(x, lengths=lengths.numpy()[::-1]), layer(x, lengths=lengths.flip(0)))


def test_an_option_of_pytorchs_layers_is_not_taken_for_an_input():
    with pytest.raises(TypeError, match="no option `batch_first`"):
        Layer("", "LSTM[8]", x=4, batch_first=True)


def test_it_follows_the_seed_and_the_mode(x):
    def run(seed):
        torch.manual_seed(seed)
        layer = Layer("", "ZoneoutLSTM[8]", x=16)
        with torch.no_grad():
            return layer, layer(x), layer(x)

    (layer, first, second), (_, again, _), (_, other, _) = run(1), run(1), run(2)
    assert torch.equal(first, again)
    assert not torch.equal(first, second)
    assert not torch.equal(first, other)
    generator = torch.get_rng_state()
    with torch.inference_mode():
        outside = layer.eval()(x)
    torch.testing.assert_close(layer(x), outside)
    assert not torch.allclose(outside, first)
    assert torch.equal(torch.get_rng_state(), generator)


def test_it_runs_on_as_many_of_pytorchs_own_threads_as_that_has(layer):
    x, usual = torch.randn(64, 1000, 16), torch.get_num_threads()
    try:
        for count in (3, 1):
            torch.set_num_threads(count)
            torch.ones(1 << 20).sum()
            before = set(Path("/proc/self/task").iterdir())
            layer(x).sum().backward()
            assert set(Path("/proc/self/task").iterdir()) <= before
            assert own_engine(layer).threads == count
    finally:
        torch.set_num_threads(usual)


def test_other_python_runs_meanwhile(layer):
    x, engine = torch.randn(64, 1000, 16), own_engine(layer)
    worker, interval, is_seen = (
        threading.Thread(target=torch.no_grad()(layer), args=(x,)),
        sys.getswitchinterval(),
        False,
    )
    # The worker then keeps the interpreter until it lets go. It holds the engine only around the call into C.
    sys.setswitchinterval(100)
    worker.start()
    while worker.is_alive():
        is_seen |= engine.lock.locked()
        time.sleep(0)
    sys.setswitchinterval(interval)
    assert is_seen


def test_threads_may_share_a_layer(layer, x):
    leaves = [x, *layer.parameters()]
    wanted, found = [gradients([layer(x[i:])], leaves) for i in range(4)], {}

    def work(i):
        for _ in range(20):
            found[i] = gradients([layer(x[i:])], leaves)

    workers = [threading.Thread(target=work, args=(i,)) for i in range(4)]
    for action in (threading.Thread.start, threading.Thread.join):
        for worker in workers:
            action(worker)
    torch.testing.assert_close([found[i] for i in range(4)], wanted)


def test_autocast_gives_it_floats(layer, x):
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(layer(x.bfloat16()), layer(x.bfloat16().float()))


def test_parameter_groups_have_the_programs_factors():
    layer = Layer(PROGRAM, "Gated[16, 2]", x=16)
    groups = torch.optim.AdamW(layer.parameter_groups(lr=0.1, weight_decay=0.2)).param_groups
    assert {(group["lr"], group["weight_decay"]): len(group["params"]) for group in groups} == {
        (0.05, 0): 1,
        (0.1, 0.2): 6,
    }


def train_as_rank(rank, layer, x, folder):
    torch.set_num_threads(1)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    parallel = nn.parallel.DistributedDataParallel(copy.deepcopy(layer))
    for _ in range(2):
        parallel.zero_grad()
        parallel(x[rank::2]).square().sum().backward()
    torch.save([weight.grad for weight in parallel.parameters()], folder / f"{rank}.pt")
    torch.distributed.destroy_process_group()


def test_distributed_data_parallel(layer, x, tmp_path):
    torch.multiprocessing.spawn(train_as_rank, (layer, x.detach(), tmp_path), 2)
    whole = torch.autograd.grad(expected(layer, x).square().sum() / 2, list(layer.parameters()))
    for rank in range(2):
        torch.testing.assert_close(torch.load(tmp_path / f"{rank}.pt"), list(whole), rtol=1e-4, atol=1e-4)


def test_a_trained_layer_is_imported_with_the_same_numbers(layer, x, tmp_path):
    network = nn.ModuleDict({"rnn": layer, "head": nn.Linear(32, 2)})
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    for _ in range(3):
        optimizer.zero_grad()
        network.head(layer(x)).square().mean().backward()
        optimizer.step()
    (tmp_path / "m.seq").write_text(
        PROGRAM[: PROGRAM.index("cell Gated")]
        + "model M(x: series[16]) -> y: series[2] along x {\n"
        + "let rnn = Minimal[32](x)\nreturn dense[2](rnn)\n}"
    )
    safetensors.torch.save_file(network.state_dict(), tmp_path / "state.safetensors")
    command = "import m.seq --torch state.safetensors --map rnn=rnn --map result=head -o m.safetensors"
    subprocess.run([Path(seqc.__file__).with_name("seqc"), *command.split()], cwd=tmp_path, check=True)
    model = seqc.Model(tmp_path / "m.seq").load(tmp_path / "m.safetensors")
    for path, weight in layer.named_parameters():
        assert torch.equal(torch.tensor(model.weights[f"rnn.{path}"]), weight)
    found = torch.stack([torch.tensor(answer) for answer in model.predict(x.detach().numpy())])
    torch.testing.assert_close(found, network.head(layer(x)), rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (
            lambda layer, x: layer(x[..., :15]),
            ValueError,
            r"`x` must be \[batch, time, 16\], but is \[9, 6, 15\]",
        ),
        (lambda layer, x: layer(x[0]), ValueError, r"`x` must be \[batch, time, 16\]"),
        (lambda layer, x: layer(x[None], lengths=[1]), ValueError, r"`x` must be \[batch, time, 16\]"),
        (lambda layer, x: layer(x.double()), TypeError, "`x` must be of torch.float32, not torch.float64"),
        (lambda layer, x: layer(x.detach().numpy()), TypeError, "`x` must be a tensor, not ndarray"),
        (lambda layer, x: layer(x.detach().to_sparse()), TypeError, "`x` must be a dense tensor"),
        (lambda layer, x: layer(x.to("meta")), ValueError, "the weight `.*` is on cpu, but `x` is on meta"),
        (lambda layer, x: layer.double()(x), TypeError, "the weight `.*` must be of torch.float32"),
        (lambda layer, x: layer(x, x), TypeError, "takes `x`, but was given 2 by position"),
        (lambda layer, x: layer(x, length=[6] * 9), TypeError, "was given 1 by position, `length`"),
        (
            lambda layer, x: layer(x, lengths=[7] * 9),
            ValueError,
            "has 7, but must lie from 0 to the 6 positions of `x`",
        ),
        (lambda layer, x: layer(x, lengths=[-1] * 9), ValueError, "`lengths` has -1"),
        (lambda layer, x: layer(x, lengths=[6] * 8), ValueError, r"`lengths` must be \[9\], but is \[8\]"),
        (lambda layer, x: layer(x, lengths=[1.5] * 9), TypeError, "`lengths` must be whole numbers"),
        (lambda layer, x: layer(x, lengths={"y": [6] * 9}), ValueError, "`lengths` names `y`"),
        (lambda layer, x: layer(x, state=x), TypeError, "`state` must be a dict by path.*`h`"),
        (lambda layer, x: layer(x, state={"c": x}), ValueError, "no state `c`; it has `h`"),
        (lambda layer, x: layer(x, state={"h": x[:, 0]}), ValueError, r"the state `h` must be \[9, 32\]"),
    ],
)
def test_a_wrong_argument_is_named(layer, x, call, kind, message):
    with pytest.raises(kind, match=message):
        call(layer, x)


@pytest.mark.parametrize(
    ("program", "definition", "inputs", "message"),
    [
        (
            "cell Bad(x) = x + y",
            "Bad",
            {"x": 3},
            r"<program>:1:19: error: nothing is named `y`.*\n.*cell Bad",
        ),
        (PROGRAM, "Minimum[3]", {"x": 3}, "Minimal"),
        (PROGRAM, "Minimal[3]", {"z": 3}, "`Minimal` has no input `z`(.|\n)*it takes `x`"),
        ("", "Global[Dot]", {"query": 3}, "the input `memory` of `Global` needs a width"),
        (PROGRAM, "1 + Minimal[3]", {"x": 3}, "a layer is one definition"),
        (PROGRAM, "Minimal[3]", {"x": "words"}, "a layer takes numbers"),
        (PROGRAM, "Minimal[3]", {"x": 0}, "the width of `x` must be a whole number above 0"),
        ("layer L(x) {\nlet training = dense[2](x)\nreturn training\n}", "L", {"x": 3}, "rename it"),
        ("encoder Seen(x: seq) = past(x)", "Seen", {"x": 3}, "no tensor of a layer can"),
    ],
)
def test_an_error_in_the_program_shows_the_compilers_message(program, definition, inputs, message):
    with pytest.raises(ValueError, match=message):
        Layer(program, definition, **inputs)


def test_a_state_that_could_not_go_on_is_refused(x):
    layer = Layer("encoder Halved(x: seq) = frames[4, 2](x)", "Halved", x=16)
    assert layer(x[:, :5]).shape == (9, 3, 64)
    with pytest.raises(
        seqc.ProgramError, match="cannot take or return a state, as it cuts the sequence into frames"
    ):
        layer(x, return_state=True)


def test_a_second_derivative_is_refused(layer, x):
    (slope,) = torch.autograd.grad(layer(x).sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="no second derivative"):
        (slope.square().sum() + x.sum()).backward()


def test_forward_mode_is_refused(layer, x):
    with forward_ad.dual_level(), pytest.raises(RuntimeError, match="no derivative in forward mode"):
        layer(forward_ad.make_dual(x.detach(), x.detach()))
