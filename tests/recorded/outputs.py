"""The losses of `crf`, `ctc` and `quantiles`, and the prelude's front ends for sound."""

import librosa
import numpy as np
import torch
from recorder import END_TOKEN, Example, Recording
from torch import Tensor
from torch.nn import functional
from torchcrf import CRF

LEVELS = (0.125, 0.5, 0.75)


def pad_for_frames(rows: Tensor, size: int, hop: int) -> Tensor:
    """Seq's frames end at each hop, and the last may run past the end."""
    return functional.pad(rows, (0, 0, size - hop, -len(rows) % hop))


def ctc_loss(logits: Tensor, text: Tensor) -> Tensor:
    chances = logits.log_softmax(dim=1)[:, None]
    return functional.ctc_loss(chances, text[None], (len(logits),), (len(text),), END_TOKEN, reduction="sum")


def record_structured() -> None:
    recording = Recording(61, tags=4, text=5)
    moves = recording.weight("moves", 4, 4)
    scores, logits = recording.dense("scores", 4, 3), recording.dense("logits", 5, 9)
    values = recording.dense("values", 6, 3)
    field = CRF(4, batch_first=True)
    ends = {"start_transitions": torch.zeros(4), "end_transitions": torch.zeros(4)}

    def sums(example: Example) -> Tensor:
        """Of the CRF, CTC, the pinball, the prefixes and the sorted rows."""
        signal, text = example["signal"], example["text"]
        arguments = (scores(signal)[None], example["tags"][None])
        path = -torch.func.functional_call(field, {"transitions": moves, **ends}, arguments)
        frames = logits(pad_for_frames(signal, 3, 2).unfold(0, 3, 2).transpose(1, 2).flatten(1))
        rows, levels = values(signal).reshape(-1, 3, 2), torch.tensor(LEVELS)[:, None]
        miss = example["band"][:, None] - rows
        pinball = (miss * (levels - (miss < 0).double())).mean(dim=(1, 2)).sum()
        prefixes = sum((-ctc_loss(frames, text[:end])).exp() for end in range(len(text) + 1))
        ordered = (torch.arange(3.0) @ rows.sort(dim=1).values).sum()
        return torch.stack([path, ctc_loss(frames, text), pinball, prefixes, ordered])

    # Texts that are empty, that repeat a token, and that need every frame.
    # The last one is too unlikely for a float.
    texts = {
        1: [],
        2: [3],
        5: [2, 2],
        6: [0, 4, 3],
        9: [4, 4, 2],
        3: [],
        12: [2, 3, 2],
        120: [2, 3, 3, 0] * 3,
    }
    examples = [
        {
            "signal": recording.numbers(length, 3),
            "tags": torch.tensor(recording.random.choices(range(4), k=length)),
            "text": torch.tensor(text, dtype=torch.long),
            "band": recording.numbers(length, 2),
        }
        for length, text in texts.items()
    ]
    positions, tokens = sum(texts), sum(map(len, texts.values()))
    shares = torch.tensor([3 / positions, 5 / tokens, 4 / positions, 1 / len(texts), 1 / positions])
    recording.save("structured", examples, lambda example: (len(texts) * shares @ sums(example))[None])


def spectrum(sound: Tensor, size: int, hop: int) -> Tensor:
    padded, window = pad_for_frames(sound, size, hop)[:, 0], torch.hann_window(size)
    parts = torch.stft(padded, size, hop, window=window, center=False, return_complex=True)
    return torch.view_as_real(parts).square().sum(dim=2).T


def record_sound() -> None:
    recording = Recording(62)
    gain, prediction = recording.weight("gain", 1), recording.dense("prediction", 2, 14)
    htk = librosa.filters.mel(sr=8000, n_fft=32, n_mels=5, htk=True, norm=None, dtype=np.float64)
    slaney = librosa.filters.mel(sr=8000, n_fft=32, n_mels=4, fmin=100, fmax=3500, dtype=np.float64)

    def losses(example: Example) -> Tensor:
        louder = gain * example["sound"]
        power = spectrum(louder, 32, 12)
        bands = [(power @ torch.tensor(htk).T + 1e-6).log(), (power @ torch.tensor(slaney).T + 0.001).log()]
        mels = 2595 * torch.log10(1 + 200 / 3 * (10 + gain) / 700) / 1000
        means = spectrum(louder, 7, 3).mean(dim=0), mels, torch.cat(bands, dim=1).square().mean(dim=0)
        return (prediction(*means) - example["heard"]).square().mean()[None]

    lengths = (40, 12, 13, 25, 61, 11, 36, 30)
    examples = [{"sound": recording.numbers(length, 1), "heard": recording.numbers(2)} for length in lengths]
    recording.save("sound", examples, losses)


def record_all() -> None:
    record_structured()
    record_sound()
