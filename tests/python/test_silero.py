"""examples/silero, with random weights, beside the same equations in PyTorch."""

import runpy
import wave
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/silero/silero.py"))


class Detector(nn.Module):
    """Its weights have the names and shapes of the published ones."""

    def __init__(self):
        super().__init__()
        self.stft_conv = nn.Conv1d(1, 258, 256, stride=128, bias=False)
        for number, (wide, narrow, stride) in enumerate(
            [(129, 128, 1), (128, 64, 2), (64, 64, 2), (64, 128, 1)], 1
        ):
            self.add_module(f"conv{number}", nn.Conv1d(wide, narrow, 3, stride, padding=1))
        self.lstm_cell = nn.LSTMCell(128, 128)
        self.final_conv = nn.Conv1d(128, 1, 1)

    def forward(self, samples):
        windows = nn.functional.pad(samples, (64, -len(samples) % 512)).unfold(0, 576, 512)
        x = self.stft_conv(nn.functional.pad(windows[:, None], (0, 64), "reflect"))
        x = torch.hypot(*x.chunk(2, dim=1))
        for number in range(1, 5):
            x = self.get_submodule(f"conv{number}")(x).relu()
        state, hidden = None, []
        for features in x[:, :, 0]:
            state = self.lstm_cell(features, state)
            hidden.append(state[0])
        return self.final_conv(torch.stack(hidden, dim=1).relu())[0].sigmoid()


@pytest.fixture(scope="module")
def case():
    torch.manual_seed(0)
    theirs = Detector().requires_grad_(False)
    for weight in theirs.parameters():
        weight *= 3  # so that the sound shows in the probabilities
    samples = (torch.randn(6000) * torch.rand(6000).cumsum(0).div(200).sin() * 4000).round() / 32768
    wanted = theirs(samples).numpy()
    assert np.abs(np.diff(wanted)).mean() > 1e-2
    return (
        EXAMPLE["convert"]({name: weight.numpy() for name, weight in theirs.state_dict().items()}),
        samples.numpy(),
        wanted,
    )


def test_it_gives_the_probabilities_of_pytorch(case, tmp_path):
    model, samples, wanted = case
    np.testing.assert_allclose(EXAMPLE["run_whole"](model, samples), wanted, atol=1e-5, rtol=0)
    with wave.open(str(tmp_path / "sound.wav"), "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes((samples * 32768).astype("<i2").tobytes())
    assert np.array_equal(EXAMPLE["read_sound"](str(tmp_path / "sound.wav")), samples)
    assert np.array_equal(model.predict([tmp_path / "sound.wav"]), model.predict([samples]))


def test_it_streams(case, tmp_path):
    model, samples, wanted = case
    found = EXAMPLE["run_stream"](model.export(tmp_path / "libsilero.so"), samples)
    np.testing.assert_allclose(found, wanted, atol=1e-5, rtol=0)
