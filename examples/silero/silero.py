"""Gives silero.seq its published weights, and compares it with its makers' model, whole and as a stream.

usage: silero.py SOUND.wav
The sound has one channel of 16 bits at 16 kHz.
It writes silero.safetensors and libsilero.so to the working folder.
"""

import sys
import wave
from collections.abc import Mapping
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

import seqc

RATE, CHUNK, CONTEXT = 16000, 512, 64
TOLERANCE = 1e-4

# The taps of each convolution that ever meet anything but padding.
TAPS = {"conv1": slice(0, 3), "conv2": slice(0, 3), "conv3": slice(1, 3), "conv4": slice(1, 2)}
GATES = ("input", "forget", "candidate", "output")  # in PyTorch's order


def convert(theirs: Mapping[str, np.ndarray]) -> seqc.Model:
    model = seqc.Model(Path(__file__).with_name("silero.seq"))
    model.units["sound"] = {"sample_rate": RATE}  # so a file at any other is resampled
    weights = model.weights
    weights["features.stft.W"] = theirs["stft_conv.weight"][:, 0]
    for name, taps in TAPS.items():
        kernel = theirs[f"{name}.weight"][:, :, taps]  # [out, in, taps], where Seq has one tap after another
        weights[f"features.{name}.W"] = kernel.transpose(0, 2, 1).reshape(len(kernel), -1)
        weights[f"features.{name}.b"] = theirs[f"{name}.bias"]
    matrices = np.split(np.hstack([theirs["lstm_cell.weight_ih"], theirs["lstm_cell.weight_hh"]]), 4)
    biases = np.split(theirs["lstm_cell.bias_ih"] + theirs["lstm_cell.bias_hh"], 4)
    for gate, matrix, bias in zip(GATES, matrices, biases, strict=True):
        weights[f"lstm.{gate}.W"], weights[f"lstm.{gate}.b"] = matrix, bias
    weights["chance.W"], weights["chance.b"] = theirs["final_conv.weight"][:, :, 0], theirs["final_conv.bias"]
    return model


def run_whole(model: seqc.Model, samples: np.ndarray) -> np.ndarray:
    """A probability for each chunk, as the next two give."""
    [speech] = model.predict([samples])
    return np.array(speech[::CHUNK, 0])


def run_stream(library: Path, samples: np.ndarray) -> np.ndarray:
    """In blocks of uneven sizes, as a microphone might give them."""
    stream = seqc.Stream(library)
    padded = np.pad(samples, (0, -len(samples) % CHUNK))
    cuts = np.random.default_rng(0).integers(len(padded), size=len(padded) // 300)
    speech = np.concatenate([stream.feed(block) for block in np.split(padded, np.sort(cuts))])
    # A chunk's probability comes with its last sample.
    return np.array(speech[stream.latency :: CHUNK, 0])


def run_theirs(path: Path, samples: np.ndarray) -> np.ndarray:
    import onnxruntime

    session = onnxruntime.InferenceSession(path)
    padded = np.pad(samples, (CONTEXT, -len(samples) % CHUNK))
    state, chances = np.zeros((2, 1, 128), np.float32), []
    for start in range(0, len(samples), CHUNK):
        window = padded[None, start : start + CONTEXT + CHUNK]
        chance, state = session.run(None, {"input": window, "state": state, "sr": np.array(RATE)})
        chances.append(chance.item())
    return np.array(chances)


def read_sound(path: str) -> np.ndarray:
    with wave.open(path) as sound:
        if sound.getparams()[:3] != (1, 2, RATE) or sound.getnframes() == 0:
            sys.exit(f"{path} must have samples in one channel of 16 bits at {RATE} Hz")
        return np.frombuffer(sound.readframes(sound.getnframes()), np.int16) / np.float32(32768)


def main(path: str) -> None:
    samples = read_sound(path)
    published = Path(str(distribution("silero-vad").locate_file("silero_vad/data")))
    model = convert(load_file(published / "silero_vad_16k.safetensors"))
    model.save("silero.safetensors")
    wanted = run_theirs(published / "silero_vad.onnx", samples)
    print(f"{len(wanted):,} chunks, of which {np.mean(wanted > 0.5):.0%} hold speech")
    found = {
        "whole": run_whole(model, samples),
        "streamed": run_stream(model.export("libsilero.so"), samples),
    }
    differences = {way: np.abs(chances - wanted).max() for way, chances in found.items()}
    for way, difference in differences.items():
        print(f"{way}: the probabilities differ by at most {difference:.1e}")
    if not all(difference < TOLERANCE for difference in differences.values()):
        sys.exit(f"that is more than {TOLERANCE}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
