"""Feeds sounds to the model's library, a hundred samples at a time, and prints the digit of each.

usage: listen.py libdigits.so WAV...
The sounds have one channel of 16 bits, at the rate that the model was trained on.
"""

import sys
import wave

import numpy as np

import seqc

BLOCK = 100


def main(path: str, sounds: list[str]) -> None:
    stream = seqc.Stream(path)
    for name in sounds:
        stream.reset()
        with wave.open(name) as sound:
            while block := sound.readframes(BLOCK):
                stream.feed(np.frombuffer(block, np.int16) / 32768)
        print(name, stream.vocabularies["digit"][stream.answer().argmax()], sep="\t")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
