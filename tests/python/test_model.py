"""seqc.Model: its commands beside the executable's, its settings, weights, files and copies."""

import copy
import html.parser
import json
import locale
import os
import pickle
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from models import AGREE, SAY, SMOOTH, agreements, executable, sentences, write_tsv

import seqc

pytestmark = pytest.mark.usefixtures("runs")


def copy_weights(model):
    return {path: array.copy() for path, array in model.weights.items()}


def are_same(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[path], other[path]) for path in one)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    model = seqc.Model(AGREE)
    model.train(
        agreements(200), epochs=6, rate=0.02, quiet=True, weights=tmp_path_factory.mktemp("run") / "w"
    )
    return pickle.dumps(model)


@pytest.fixture
def agree(trained):
    return pickle.loads(trained)


def test_importing_needs_only_numpy():
    code = "import seqc, sys; print({'torch', 'pandas', 'IPython'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_commands_give_the_bits_of_the_executable(tmp_path, runs):
    rows, more = agreements(100), agreements(30, seed=1)
    data, valid = write_tsv(tmp_path / "train.tsv", rows), write_tsv(tmp_path / "valid.tsv", more)
    theirs, ours = tmp_path / "theirs", tmp_path / "ours"
    flags = ["--seed=7", "--threads=2", "--epochs=3", "--rate=0.01", "--batch=16", "--freeze=rnn.*.b"]
    summary = executable(
        AGREE, "train", "--data", data, "--valid", valid, "--weights", theirs, "--json", *flags
    )

    model = seqc.Model(AGREE)
    found = model.train(
        rows, valid=more, seed=7, threads=2, epochs=3, rate=0.01, batch=16, freeze=["rnn.*.b"]
    )
    model.save(ours)
    assert ours.read_bytes() == theirs.read_bytes()
    timings = {"seconds": 0, "positions_per_second": 0}
    assert found | timings == json.loads(summary) | timings
    assert list(runs.iterdir()) == []

    given = ["--weights", theirs, "--data", valid]
    assert model.predict(more) == model.predict(valid) == executable(AGREE, "predict", *given).split()
    assert model.evaluate(more) == json.loads(executable(AGREE, "eval", *given, "--json"))
    assert model.score(more) == [float(score) for score in executable(AGREE, "score", *given).split()]

    # A second train is --from.
    executable(
        AGREE, "train", "--data", valid, "--from", theirs, "--weights", tmp_path / "tuned", "--epochs=1"
    )
    model.train(more, epochs=1, quiet=True)
    model.save(ours)
    assert ours.read_bytes() == (tmp_path / "tuned").read_bytes()


def test_it_learns_and_answers_in_pythons_values(agree):
    assert agree.predict(["the pilot behind the doctors", "the pilots near the cat"]) == ["is", "are"]
    [answer] = agree.predict(["the cat near the pilots"], probabilities=True, scores=True)
    assert answer["verb"] == "is"
    assert answer["probabilities"]["is"] == pytest.approx(np.exp(answer["log_probability"]), rel=1e-5)
    assert agree.score([{"text": "the cat near the pilots", "verb": "is"}], json=True) == [
        {"score": pytest.approx(answer["log_probability"], abs=1e-6), "positions": 1}
    ]
    assert repr(agree) == "<seqc.Model Agree(text) -> verb>"


def test_a_model_with_no_input_draws_samples():
    model = seqc.Model(SAY)
    model.train(['a\tb"\nc'] * 8, updates=150, rate=0.03, quiet=True)
    assert model.predict(count=2, temperature=0) == ['a\tb"\nc'] * 2
    assert model.predict(prefix="a\t", temperature=0) == ['a\tb"\nc']
    [[best, second]] = model.predict(n_best=2, beam=3)
    assert best["text"] == 'a\tb"\nc' != second["text"]
    with pytest.warns(seqc.DataWarning, match="a larger max_length= allows more") as caught:
        assert model.predict(max_length=2, temperature=0) == ["a\t"]
    assert caught[0].filename == __file__
    with pytest.raises(TypeError, match="no data"):
        model.predict(["a"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bacth": 4}, "`train` has no setting bacth=; did you mean batch=?"),
        ({"lr": None}, "did you mean rate=?"),
        ({"batch": 0}, "batch= needs a whole number from 1"),
        ({"batch": True}, "found `True`"),
        ({"optimizer": "--adam"}, "found `--adam`"),
        ({"valid_every": 5}, "valid_every=5 needs valid="),
        ({"init": "normal(0.1)"}, "needs new weights, and this model's have been trained"),
        ({"resume": True}, "there is no stopped run of Agree"),
    ],
)
def test_bad_settings_are_named_as_keywords(agree, settings, message, runs):
    before = copy_weights(agree)
    with pytest.raises((ValueError, OSError), match=re.escape(message)):
        agree.train(agreements(4), **settings)
    assert are_same(copy_weights(agree), before)
    assert list(runs.glob("*")) == []


def test_quiet_training_prints_nothing(capfd):
    seqc.Model(AGREE).train(agreements(30), epochs=1, quiet=True)
    assert capfd.readouterr() == ("", "")


def test_lines_go_through_python_and_name_no_temporary_file(capsys):
    seqc.Model(AGREE).train(agreements(30), valid_share=0.2, epochs=2)
    out, said = capsys.readouterr()
    assert out == ""
    assert "epoch 2/2  loss" in said
    assert "safetensors" not in said


def test_weights_are_there_before_training_and_edits_count():
    model = seqc.Model(SMOOTH)
    x = np.random.default_rng(0).normal(size=(5, 2)).astype(np.float32)
    model.weights["result.W"] = np.zeros((1, 4))
    model.weights["result.b"] = [2]
    assert model.predict([x])[0].tolist() == [[2]] * 5

    model.weights["result.b"][...] = 3
    assert model.predict([x])[0].tolist() == [[3]] * 5
    row = model.weights["result.W"][0]  # a view that outlives the array which was given
    [state] = model.inspect([x], show="rnn")
    model.predict([x])
    row[1] = 1
    np.testing.assert_allclose(model.predict([x])[0][:, 0], 3 + state[:, 1], rtol=1e-6)
    model.weights["result.W"] = np.ones((1, 4))
    assert row.tolist() == [1, 1, 1, 1]

    model.train([{"x": x, "y": x[:, :1]}], updates=1, rate=0.125, quiet=True)
    assert model.weights["result.b"] == pytest.approx(3 - 0.125)  # Adam's first step is its rate
    assert np.array_equal(row, model.weights["result.W"][0])
    del model
    assert abs(row[0] - 1) == pytest.approx(0.125, rel=1e-4)


def test_reading_new_weights_leaves_them_to_the_seed():
    rows = {"x": np.ones((4, 3, 2)), "y": np.ones((4, 3, 1))}
    read, unread = seqc.Model(SMOOTH), seqc.Model(SMOOTH)
    first = copy_weights(read)
    for model in (read, unread):
        model.train(rows, seed=5, updates=1, quiet=True)
    assert are_same(copy_weights(read), copy_weights(unread))
    assert np.abs(first["result.W"] - read.weights["result.W"]).max() > 0.01


def test_bad_weights_are_refused_and_change_nothing():
    model = seqc.Model(SMOOTH)
    before = copy_weights(model)
    with pytest.raises(ValueError, match=r"`result.W` has the shape \(1, 4\), but was given \(4, 1\)"):
        model.weights.update({"result.b": [1], "result.W": np.zeros((4, 1))})
    with pytest.raises(KeyError, match=r"no weight `reslt.W`; did you mean `result.W`\?"):
        model.weights["reslt.W"] = 0
    with pytest.raises(KeyError, match=r"did you mean `result.W`\?"):
        model.weights["result.weight"] = 0
    with pytest.raises(ValueError, match="NaN"):
        model.weights["result.b"] = [np.nan]
    assert are_same(copy_weights(model), before)
    model.weights["result.b"][0] = np.nan
    with pytest.raises(ValueError, match=r"`result.b` holds a NaN"):
        model.predict([[[1, 2]]])
    model.weights["result.b"] = [0]
    assert are_same(copy_weights(model), before)


def test_tensors_serve_as_weights_and_data():
    torch = pytest.importorskip("torch")
    model = seqc.Model(SMOOTH)
    linear = torch.nn.Linear(4, 1)
    model.weights.update({"result.W": linear.weight, "result.b": linear.bias.bfloat16()})
    assert np.array_equal(model.weights["result.W"], linear.weight.detach())
    x = torch.randn(3, 5, 2, requires_grad=True)
    assert np.array_equal(model.predict(x), model.predict(x.detach().numpy()))
    assert np.array_equal(model.predict(list(x)), model.predict(x))
    dataset, y = torch.utils.data.TensorDataset, torch.ones(3, 5, 1)
    assert np.array_equal(model.predict(dataset(x)), model.predict(x))
    assert model.evaluate(dataset(x, y)) == model.evaluate({"x": x, "y": y})


def test_vocabularies_and_weights_can_come_from_elsewhere(agree):
    model = seqc.Model(AGREE)
    with pytest.raises(ValueError, match=r"no weights yet.*vocabularies\['text'\]"):
        model.predict(["the cat"])
    model.vocabularies["verb"] = agree.vocabularies["verb"]
    with pytest.raises(ValueError, match=r"vocabularies\['text'\]"):
        model.train(agreements(4))
    with pytest.raises(ValueError, match="starts with <unk> and </s>"):
        model.vocabularies["text"] = ["the", "cat"]
    model.vocabularies["text"] = agree.vocabularies["text"]
    model.weights.update(agree.weights)
    rows = agreements(20, seed=3)
    assert model.score(rows) == agree.score(rows)

    model.vocabularies["verb"] = [label.upper() for label in agree.vocabularies["verb"]]
    assert model.predict(rows) == [verb.upper() for verb in agree.predict(rows)]


def test_units_are_assigned_or_learned(tmp_path):
    model = seqc.Model("model Scale(x: series[1](standardize: true)) -> y: series[1] along x = dense[1](x)")
    model.weights.update({"result.W": [[2]], "result.b": [0]})
    for use in (lambda: model.predict([[1, 2]]), lambda: model.save(tmp_path / "w")):
        with pytest.raises(ValueError, match="`x` is standardised, and has no mean and deviation yet"):
            use()
    other = copy.deepcopy(model)
    model.units["x"] = {"mean": [10], "deviation": [4]}
    assert model.predict([[10, 14]])[0].tolist() == [[0], [2]]
    other.train([([1, 5], [0, 0])], updates=0, quiet=True)
    assert other.units["x"] == {"mean": 3, "deviation": 2}
    assert other.predict([[5, 1]])[0].tolist() == [[2], [-2]]


def test_dynamic_evaluation_leaves_the_weights(agree):
    rows = agreements(20, seed=4)
    before, loss = copy_weights(agree), agree.evaluate(rows)["loss"]
    assert agree.evaluate(rows, dynamic=True)["loss"] != loss
    assert are_same(copy_weights(agree), before)
    assert agree.evaluate(rows)["loss"] == loss


def test_a_tilde_is_home_and_pieces_are_kept(tmp_path, monkeypatch):
    model = seqc.Model(AGREE.replace("words", "pieces[30]").replace("GRU[16]", "dense[4]"))
    monkeypatch.setenv("HOME", str(tmp_path))
    model.train(agreements(50), epochs=1, weights="~/w", quiet=True)
    rows = agreements(3)
    assert (tmp_path / "w").exists()
    assert copy.deepcopy(model).score(rows) == model.score(rows) == model.load("~/w").score(rows)
    with pytest.raises(ValueError, match="`text` holds pieces"):
        model.vocabularies["text"] = model.vocabularies["text"][::-1]


def test_files_of_other_kinds_are_safe(agree, tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("mine\n")
    with pytest.raises(OSError, match="it holds text, not weights"):
        agree.save(notes)
    with pytest.raises(OSError, match="it holds text, not weights"):
        agree.train(agreements(4), weights=notes)
    with pytest.raises(ValueError, match=r"notes\.txt"):
        agree.load(notes)
    assert notes.read_text() == "mine\n"
    agree.save(tmp_path / "w")
    assert seqc.Model(AGREE).load(tmp_path / "w").predict(sentences(9)) == agree.predict(sentences(9))
    assert agree.predict(["the cat near the cats"], output=tmp_path / "out.jsonl") == []
    assert (tmp_path / "out.jsonl").read_text() == '{"verb": "is"}\n'


def test_saving_keeps_weights_that_it_did_not_write(agree, tmp_path, capsys):
    header = b'{"w":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}}'
    foreign = len(header).to_bytes(8, "little") + header + b"7"
    path = tmp_path / "w"
    path.write_bytes(foreign)
    agree.save(path)
    assert capsys.readouterr().err == f"Kept the earlier {path} as {path}.old\n"
    assert (tmp_path / "w.old").read_bytes() == foreign
    try:
        os.setxattr(tmp_path, "user.test", b"1")
    except OSError:
        return  # without attributes every file is kept
    agree.save(path)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["w", "w.old"]
    assert "user.seq.written" not in os.listxattr(path)  # with which `seqc import` would not keep it
    path.write_bytes(foreign)
    agree.save(path)
    assert (tmp_path / "w.old2").read_bytes() == foreign


def test_exports_and_reports_spare_the_users_files(agree, tmp_path):
    for name in ("mine.h", "mine.html", "mine.txt"):
        (tmp_path / name).write_text("mine\n")
    with pytest.raises(seqc.FileError, match=r"will not write .*mine\.h: it holds text"):
        agree.export(tmp_path / "mine.so")
    with pytest.raises(seqc.FileError, match="it holds text"):
        agree.inspect(agreements(2), output=tmp_path / "mine.html")
    agree.inspect(agreements(2), show="rnn", output=tmp_path / "mine.txt")
    assert (tmp_path / "mine.h").read_text() == (tmp_path / "mine.txt.old").read_text() == "mine\n"


def test_a_report_shows_inline_and_data_stays_text(agree, tmp_path):
    class Tags(html.parser.HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append((tag, dict(attributes)))

    rows = [{"text": '"></iframe><script>alert(1)</script>', "verb": "is"}, *agreements(3)]
    before = agree.score(rows)
    report = agree.inspect(rows, output=tmp_path / "report.html")
    assert report.html == (tmp_path / "report.html").read_text()
    assert "<title>Seq report" in agree.inspect(rows).html
    tags = []
    Tags().feed(report._repr_html_())
    assert [(tag, attributes["srcdoc"]) for tag, attributes in tags] == [("iframe", report.html)]
    assert agree.inspect(rows, json=True)["model"] == "Agree"
    assert "rnn" in [entry["path"] for entry in agree.inspect(list=True)]
    assert agree.score(rows) == before


def test_copies_are_independent(agree):
    other = copy.deepcopy(agree)
    assert other.score(agreements(5)) == agree.score(agreements(5))
    other.weights["result.W"][...] = 0
    assert other.score(agreements(5)) != agree.score(agreements(5))
    assert pickle.loads(pickle.dumps(seqc.Model(AGREE))).vocabularies == {}


def test_threads_do_not_disturb_each_other(agree):
    def train(model):
        model.train(agreements(100), epochs=3, threads=2, quiet=True)
        return copy_weights(model)

    texts = sentences(60)
    models = [seqc.Model(AGREE) for _ in range(3)]
    alone, answers = train(models.pop()), agree.predict(texts)
    with ThreadPoolExecutor(4) as pool:
        trainings = pool.map(train, models)
        assert list(pool.map(lambda text: agree.predict([text])[0], texts)) == answers
        assert all(are_same(weights, alone) for weights in trainings)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_can_use_and_free_the_model(trained):
    model = pickle.loads(trained)
    answers = model.predict(sentences(200), threads=2)
    if (child := os.fork()) == 0:
        status = 1
        try:
            status = int(model.predict(sentences(200), threads=2) != answers)
            del model
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0


def test_numbers_ignore_the_locale(tmp_path, monkeypatch):
    if not shutil.which("localedef"):
        pytest.skip("needs localedef")
    # Only the category of numbers is made, and localedef warns of the others.
    (tmp_path / "source").write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
    )
    subprocess.run(
        ["localedef", "-c", "-i", tmp_path / "source", tmp_path / "comma"], capture_output=True, check=False
    )
    (tmp_path / "data.csv").write_text("x.0,x.1,y\n0.5,1.5e-1,2.5e-1\n1.5,2.5,0.75\n")

    def run():
        model = seqc.Model(SMOOTH)
        model.train(tmp_path / "data.csv", rate=0.25, updates=2, quiet=True)
        return model.evaluate(tmp_path / "data.csv")

    wanted = run()
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    locale.setlocale(locale.LC_NUMERIC, "comma")
    try:
        assert run() == wanted
        assert locale.localeconv()["decimal_point"] == ","
    finally:
        locale.setlocale(locale.LC_NUMERIC, "C")


def test_an_emulated_gpu_follows_the_processor():
    rows = {"x": [[1, 2], [3, 1]], "y": [1, 2]}
    answers = []
    for device in ("cpu", "cuda-emulated"):
        model = seqc.Model("model Line(x: [2]) -> y: [1] = dense[1](x)", device=device)
        model.train(rows, updates=2, rate=0.1, quiet=True)
        model.predict(rows)
        model.weights["result.W"][0, 0] += 1
        answers.append(model.predict(rows))
    np.testing.assert_allclose(*answers, rtol=1e-5)


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    blocks = re.findall(r"^```python\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)
    assert len(blocks) > 1
    monkeypatch.chdir(tmp_path)
    exec("".join(blocks), {})
