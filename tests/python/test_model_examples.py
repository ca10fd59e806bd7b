"""examples/gpt2, on the small random weights that tests/recorded/tiny_gpt2.py took from Transformers."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import seqc

ROOT = Path(__file__).parents[2]
RECORDED = ROOT / "tests/recorded/gpt2"


@pytest.mark.usefixtures("runs")
def test_gpt2_gives_the_logits_and_the_text_of_transformers_and_learns_more(tmp_path, capsys):
    runpy.run_path(str(ROOT / "examples/gpt2/gpt2.py"))["weights"](str(tmp_path / "w"), str(RECORDED))
    sizes = dict(definition.split("=") for definition in capsys.readouterr().out.split()[1::2])
    model = seqc.Model(ROOT / "examples/gpt2/gpt2.seq", sizes).load(tmp_path / "w")
    greedy = (RECORDED / "greedy.txt").read_text().strip()
    prompt = " ".join(greedy.split()[:5])

    # Tokens 187 and 199 come first in Seq's order, as <unk> and </s>.
    logits = np.loadtxt(RECORDED / "logits.txt")
    wanted = [*logits[[187, 199]], *np.delete(logits, [187, 199])]
    np.testing.assert_allclose(model.inspect([prompt], show="result")[0][-1], wanted, atol=1e-4, rtol=0)
    with pytest.warns(seqc.DataWarning, match="cut off"):
        assert model.predict(prefix=prompt, length=14, temperature=0) == [greedy]

    model.train(["7 8 7 9 7 10"], updates=200, rate=0.01, quiet=True)
    assert model.predict(temperature=0) == ["7 8 7 9 7 10"]
