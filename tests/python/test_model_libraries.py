"""Model.export, and seqc.Stream."""

import shutil

import numpy as np
import pytest

import seqc

LINE = "model Line(x: series[1]) -> y: series[1] along x = dense[1](x)"
MIX = """
model Mix(
  x: series[2], word: words along x, gain: [1], who: label
) -> y: series[1] along x, kind: label, text: chars {
  let h = cumsum(concat(x * gain[0], embed[2](word), embed[2](who)), over: x)
  return y = quantiles([0.1, 0.9], reshape[2, 1](dense[2](h)))
  return kind = dense[size(kind)](last(h))
  return text = ctc(dense[size(text)](frames[2](x)))
}
"""


def test_a_stream_gives_what_predict_does(tmp_path):
    model = seqc.Model(MIX)
    model.vocabularies["word"] = model.vocabularies["text"] = ["<unk>", "</s>", "a", "b"]
    model.vocabularies["who"] = model.vocabularies["kind"] = ["p", "q"]
    x, words = np.random.default_rng(0).normal(size=(9, 2)), list("abzbaabab")
    [wanted] = model.predict([(x, words, 0.5, "q")], probabilities=True)
    assert len(wanted["text"]) > 1

    stream = seqc.Stream(model.export(tmp_path / "libmix.so", calls="stream", name="other"), gain=2, who=0)
    stream.feed(x, words)
    stream.reset(gain=0.5, who="q")
    parts = [stream.feed(x[a:b], words[a:b]) for a, b in [(0, 3), (3, 3), (3, 9)]]
    answer = stream.answer()
    np.testing.assert_allclose(np.concatenate([part["y"] for part in parts]), wanted["y"], atol=1e-5)
    assert "".join(token for part in [*parts, answer] for token in part["text"]) == wanted["text"]
    chances = dict(zip(stream.vocabularies["kind"], np.exp(answer["kind"]), strict=True))
    assert chances == pytest.approx(wanted["probabilities"]["kind"], abs=1e-5)

    for misuse, message in [
        (lambda: stream.feed(x), r"fed \(x, word\)"),
        (lambda: stream.feed(x, words[1:]), r"one length.*\[8, 9\]"),
        (lambda: stream.feed(x.T, words), r"\(positions, 2\), found \(2, 9\)"),
        (lambda: stream.feed(x[:1], [4]), "`word` has no token 4"),
        (lambda: stream.reset(gain=1), "starts with gain=, who="),
        (lambda: stream.reset(gain=1, who="r"), "`who` has no token 'r'"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            misuse()


def test_a_library_that_is_exported_again_is_the_new_one(tmp_path):
    model = seqc.Model(LINE)
    streams = []
    for slope in (2, 3):
        model.weights["result.W"][...] = slope
        streams.append(seqc.Stream(model.export(tmp_path / "libline.so")))
    assert [stream.feed([1, 2]).tolist() for stream in streams] == [[[2], [4]], [[3], [6]]]


@pytest.mark.parametrize(("name", "start"), [("libline.a", b"!<arch>"), ("line.wasm", b"\0asm")])
def test_the_suffix_chooses_the_kind(name, start, tmp_path):
    if name.endswith("wasm") and not shutil.which("wasm-ld-19"):
        pytest.skip("needs the tools for WebAssembly")
    assert seqc.Model(LINE).export(tmp_path / name).read_bytes().startswith(start)


def test_bad_exports_are_refused(tmp_path):
    model = seqc.Model(LINE)
    with pytest.raises(ValueError, match=r"ends in \.a, \.lib, \.so or \.wasm"):
        model.export(tmp_path / "line.dll")
    with pytest.raises(TypeError, match=r"did you mean calls=\?"):
        model.export(tmp_path / "libline.so", cals="whole")
    assert list(tmp_path.iterdir()) == []


def test_a_loadable_stream_takes_a_models_weights_and_settles(tmp_path):
    model = seqc.Model("""
      model Echo(x: series[1](standardize: true), knob: series[1] along x) -> y: series[1] along x =
        dense[1](shift(x + knob, 70))""")
    model.units["x"] = {"mean": [1], "deviation": [2]}
    model.weights["result.W"], model.weights["result.b"] = [[3]], [0.5]
    library = model.export(tmp_path / "libecho.so", loadable=True, cpu="x86-64")
    stream = seqc.Stream(library, model)
    assert (stream.latency, stream.memory) == (0, 70)
    assert stream.feed([0], [2]).tolist() == [[0.5]]
    assert stream.settle(knob=2) == 128
    assert stream.feed([0], [2]).tolist() == [[5]]

    arrays = {"result.W": [[2]], "result.b": [0], "mean.x": [-1], "deviation.x": [1]}
    other = seqc.Stream(library, arrays)
    other.settle()
    assert other.feed([0], [0]).tolist() == [[2]]
    for misuse, message in [
        (lambda: seqc.Stream(library), "loadable"),
        (lambda: seqc.Stream(library, model.weights), "the weights have no `deviation.x`"),
        (lambda: seqc.Stream(library, arrays | {"more": 1}), "the library has no `more`"),
        (lambda: seqc.Stream(library, arrays | {"result.W": [2, 3]}), r"`result.W` needs the shape \(1, 1\)"),
        (lambda: seqc.Stream(library, arrays | {"deviation.x": [0]}), "a deviation of 0"),
        (lambda: seqc.Stream(library, "echo.safetensors"), "weights are a seqc.Model"),
        (lambda: stream.settle(knob=[1, 2]), "one position's 1 numbers, found 2"),
        (lambda: stream.settle(gain=1), "no sequence `gain`"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            misuse()
