"""Has NumPy, SciPy and Python's own `wave` write small files of each kind that Seq reads."""

import wave
from pathlib import Path

import numpy as np
from scipy.io import wavfile

FOLDER = Path(__file__).parent / "arrays"
TYPES = ["<f2", "<f4", "<f8", ">f4", ">f8", "i1", "<i2", ">i2", "<i4", "<i8", "u1", "<u2", "<u4", ">u8"]
SAMPLES = np.array([0, 0.5, -0.25, -1])


def write_arrays() -> None:
    counted = np.arange(12).reshape(2, 3, 2)
    for name in TYPES:
        kind = np.dtype(name)
        order = "big" if name.startswith(">") else "little"
        np.save(FOLDER / f"{kind.name}_{order}.npy", (counted - (0 if kind.kind == "u" else 4)).astype(kind))
    np.save(FOLDER / "fortran.npy", np.asfortranarray(counted, dtype="<f4"))
    np.save(FOLDER / "one_sequence.npy", counted[0].astype("<f4"))
    np.save(FOLDER / "flat.npy", np.array([0.5, -1.5, 2], dtype="<f4"))
    np.save(FOLDER / "flags.npy", np.array([True, False]))
    np.save(FOLDER / "nan.npy", np.array([[1, 2], [3, np.nan]]))
    np.save(FOLDER / "complex.npy", np.array([[1j, 2]]))
    with (FOLDER / "version_2.npy").open("wb") as file:
        np.lib.format.write_array(file, counted.astype("<f4"), version=(2, 0))


def write_sounds() -> None:
    for width in (2, 3, 4):
        with wave.open(str(FOLDER / f"pcm_{8 * width}.wav"), "wb") as sound:
            sound.setparams((1, width, 8000, 0, "NONE", ""))
            wholes = (int(sample * 2 ** (8 * width - 1)) for sample in SAMPLES)
            sound.writeframes(b"".join(whole.to_bytes(width, "little", signed=True) for whole in wholes))
    wavfile.write(FOLDER / "float.wav", 8000, SAMPLES.astype("<f4"))
    wavfile.write(FOLDER / "faster.wav", 44100, SAMPLES.astype("<f4"))
    wavfile.write(FOLDER / "stereo.wav", 8000, (SAMPLES.reshape(2, 2) * 2**15).astype("<i2"))
    wavfile.write(FOLDER / "nan.wav", 8000, np.array([0, np.nan], dtype="<f4"))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write_arrays()
    write_sounds()
