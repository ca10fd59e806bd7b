"""A support vector machine on a spectrogram, averaged into a few bands and stretches of time."""

from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from scipy.io import wavfile
from scipy.signal import spectrogram
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from report import choose, show

# The first frequency of each band, of 129. The low ones are narrow, as mels are.
BANDS = np.unique(np.geomspace(2, 120, 28).astype(int))


def summarise(path: Path, stretches: int) -> np.ndarray:
    power = spectrogram(wavfile.read(path)[1] / 32768, window="hann", nperseg=256, noverlap=216)[2]
    bands = np.log(np.add.reduceat(power, BANDS) + 1e-9)
    loudness = power.sum(axis=0)
    spoken = np.flatnonzero(loudness > loudness.max() / 1000)
    parts = np.array_split(bands[:, spoken[0] : spoken[-1] + 1].repeat(stretches, axis=1), stretches, axis=1)
    means = np.concatenate([part.mean(axis=1) for part in parts])
    return np.asarray(means - means.mean())


@cache
def read(part: str, stretches: int) -> tuple[list[np.ndarray], list[str]]:
    paths = sorted(Path(part).glob("*/*.wav"))
    return [summarise(path, stretches) for path in paths], [path.parent.name for path in paths]


def accuracy(part: str, stretches: int, cost: int) -> float:
    classifier = make_pipeline(StandardScaler(), SVC(C=cost)).fit(*read("train", stretches))
    return float(classifier.score(*read(part, stretches)))


def main() -> None:
    best = choose(
        "stretches and cost",
        product((4, 8, 16), (1, 10, 100)),
        lambda setting: 1 - accuracy("valid", *setting),
    )
    show("a support vector machine on the spectrogram", "accuracy", accuracy("test", *best))


if __name__ == "__main__":
    main()
