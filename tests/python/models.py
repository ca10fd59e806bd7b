"""Programs and data that the tests of seqc.Model share, so that each is built once."""

import functools
import random
import subprocess
import tempfile

from seqc._program import Program

AGREE = """
model Agree(text: words) -> verb: label {
  let rnn = GRU[16](embed[8](text))
  return dense[size(verb)](last(rnn))
}
"""

SMOOTH = """
model Smooth(x: series[2]) -> y: series[1] along x {
  let rnn = GRU[4](x)
  return dense[1](rnn)
}
"""

ECHO = "model Echo(x: series[2]) -> y: series[2] along x = x"

SAY = "model Say() -> text: chars = dense[size(text)](embed[8](previous(text)))"


def agreements(count, seed=0):
    draw, nouns, rows = random.Random(seed), ["pilot", "doctor", "cat"], []
    for _ in range(count):
        first, second = (draw.choice(nouns) + draw.choice(["", "s"]) for _ in range(2))
        text = f"the {first} {draw.choice(['behind', 'near'])} the {second}"
        rows.append({"text": text, "verb": "are" if first.endswith("s") else "is"})
    return rows


def sentences(count):
    return [row["text"] for row in agreements(count, seed=9)]


def write_tsv(path, rows):
    path.write_text("".join("\t".join(row.values()) + "\n" for row in rows))
    return path


@functools.cache
def _build(program):
    folder = tempfile.TemporaryDirectory()
    Program.of(program).run("build", "-o", f"{folder.name}/model")
    return folder


def executable(program, *words):
    """What the program's own executable prints."""
    done = subprocess.run(
        [f"{_build(program).name}/model", *words], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
