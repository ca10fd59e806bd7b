"""seqc.Model: Ctrl-C, and the progress bar."""

import io
import os
import pty
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from models import AGREE, SAY, agreements

import seqc

pytestmark = pytest.mark.usefixtures("runs")

ROWS, MORE = agreements(5000), agreements(8, seed=1)
SETTINGS = {"threads": 1, "rate": 0.01, "batch": 8, "valid_every": 100}


@pytest.fixture(autouse=True)
def handler():
    """A process that a script starts in the background ignores SIGINT."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


class Interrupter(io.StringIO):
    """Presses Ctrl-C once a validation has been shown."""

    def write(self, text):
        is_first = "valid " in text and "valid " not in self.getvalue()
        count = super().write(text)
        if is_first:
            os.kill(os.getpid(), signal.SIGINT)
        return count


@pytest.mark.parametrize("way", ["same model", "new model", "named file"])
def test_ctrl_c_leaves_a_run_that_resumes_exactly(way, runs, tmp_path, monkeypatch):
    named = {"weights": tmp_path / "w"} if way == "named file" else {}
    model, said = seqc.Model(AGREE), Interrupter()
    monkeypatch.setattr(sys, "stderr", said)
    with pytest.raises(KeyboardInterrupt):
        model.train(ROWS, MORE, epochs=100, **SETTINGS, **named)
    done = int(re.search(r"Stopped after update (\d+)", said.getvalue())[1])
    assert model.evaluate(MORE)["accuracy"] > 0.5
    if not named:
        [folder] = runs.iterdir()
        assert f"The run is saved in {folder}; the same call with resume=True" in said.getvalue()
        with pytest.raises(ValueError, match="cannot resume: data= is not what the run"):
            model.train(ROWS[1:], MORE, resume=True, quiet=True)

    if way != "same model":
        model = seqc.Model(AGREE)
    summary = model.train(ROWS, MORE, resume=True, updates=done + 20, quiet=True, **named)
    whole = seqc.Model(AGREE)
    wanted = whole.train(ROWS, MORE, updates=done + 20, quiet=True, **SETTINGS)
    assert (summary["updates"], summary["valid_loss"]) == (done + 20, wanted["valid_loss"])
    assert all(np.array_equal(model.weights[path], whole.weights[path]) for path in whole.weights)
    assert list(runs.glob("*")) == []


def test_ctrl_c_stops_a_long_prediction():
    model = seqc.Model(SAY)
    model.train(["ab"] * 4, updates=1, quiet=True)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        model.predict(count=2**31 - 1, min_length=50, max_length=10**4)
    assert len(model.predict(count=3)) == 3


CODE = f"""
import sys
sys.path.append({str(Path(__file__).parent)!r})
import seqc
from models import AGREE, agreements
model = seqc.Model(AGREE)
model.train(agreements(64), epochs=2)
"""


def test_a_terminal_gets_a_bar():
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1", "PYTHONIOENCODING": "utf-8"}
    subprocess.run([sys.executable, "-c", CODE], stderr=theirs, env=environment, check=True)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert "\repoch 1/2 █" in shown
    assert "\r\033[Kepoch 2/2  loss" in shown


def test_a_notebook_gets_a_bar_and_the_report():
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    updates = []

    class Client(nbclient.NotebookClient):
        def process_message(self, message, *rest):
            updates.append(message["content"].get("data", {}).get("text/html", ""))
            return super().process_message(message, *rest)

    cell = nbformat.v4.new_code_cell(CODE + "model.inspect(agreements(2))")
    outputs = Client(nbformat.v4.new_notebook(cells=[cell])).execute().cells[0].outputs
    assert any("<progress value=" in update for update in updates)
    assert "epoch 2/2  loss" in "".join(output.get("text", "") for output in outputs)
    assert outputs[-1].data["text/html"].startswith("<iframe")
