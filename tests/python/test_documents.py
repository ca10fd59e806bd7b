"""The Python in the README, the manual and the notebook works as printed."""

import re
import subprocess
from pathlib import Path

import nbclient
import nbformat
import torch

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def test_the_readme():
    names = {}
    exec(blocks("README.md", "python")[0], names)
    assert names["y"].shape == (8, 100, 32)
    assert names["layer"].forget.W.grad.abs().sum() > 0


def test_the_page_on_layers_from_training_to_a_library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cells.seq").write_text(blocks("docs/pytorch.md", "seq")[0])
    Path("smooth.seq").write_text(blocks("docs/pytorch.md", "seq")[1])
    torch.manual_seed(0)
    names = {}
    for block in blocks("docs/pytorch.md", "python"):
        exec(block, names)

    x = torch.randn(1, 50, 16)
    Path("main.c").write_text(
        """
        #include "libsmooth.h"
        #include <stdio.h>
        #include <stdlib.h>
        int main(void) {
          void *state = aligned_alloc(64, (smooth_state_size() + 63) / 64 * 64);
          smooth_reset(state);
          for (float x[16], y; fread(x, sizeof x, 1, stdin); fwrite(&y, sizeof y, 1, stdout))
            smooth_step(state, x, &y);
        }
        """
    )
    subprocess.run(["cc", "main.c", "libsmooth.a", "-lm"], check=True)
    shipped = subprocess.run(["./a.out"], input=x.numpy().tobytes(), capture_output=True, check=True).stdout
    expected = names["head"](names["layer"](x)).flatten()
    torch.testing.assert_close(
        torch.frombuffer(bytearray(shipped), dtype=torch.float32), expected, rtol=0, atol=1e-6
    )


def test_the_notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / "examples/notebook/swap.ipynb", 4)
    nbclient.NotebookClient(notebook, timeout=600).execute()
    said = "".join(output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", []))
    assert float(re.search(r"difference is (\S+)", said)[1]) < 1e-5
    errors = dict(re.findall(r"(\w+): \d+ updates a second, with an error of (\S+)", said))
    assert list(errors) == ["PyTorch", "Seq"]
    assert all(float(error) < 0.05 for error in errors.values())
