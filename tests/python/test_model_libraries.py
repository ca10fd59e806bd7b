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
    with pytest.raises(ValueError, match=r"ends in \.a, \.so or \.wasm"):
        model.export(tmp_path / "line.dll")
    with pytest.raises(TypeError, match=r"did you mean calls=\?"):
        model.export(tmp_path / "libline.so", cals="whole")
    assert list(tmp_path.iterdir()) == []
