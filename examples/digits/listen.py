"""Feeds sounds to the model's library, a hundred samples at a time, and prints the digit of each.

usage: listen.py ./libdigits.so WAV...
The sounds have one channel of 16 bits, at the rate that the model was trained on.
"""

import ctypes
import mmap
import sys
import wave
from array import array

BLOCK = 100


def main(path: str, sounds: list[str]) -> None:
    library = ctypes.CDLL(path)
    library.digit_state_size.restype = ctypes.c_size_t
    library.digit_digit_spelling.restype = ctypes.c_char_p
    digits: list[str] = []
    while (spelling := library.digit_digit_spelling(len(digits))) is not None:
        digits.append(spelling.decode())

    size = library.digit_state_size()
    state = (ctypes.c_char * size).from_buffer(mmap.mmap(-1, size))  # a page is aligned enough
    log_probabilities = (ctypes.c_float * len(digits))()
    for name in sounds:
        library.digit_reset(state)
        with wave.open(name) as sound:
            while whole := array("h", sound.readframes(BLOCK)):
                samples = (ctypes.c_float * len(whole))(*(sample / 32768 for sample in whole))
                library.digit_feed(state, samples, ctypes.c_size_t(len(samples)))
        library.digit_answer(state, log_probabilities)
        print(name, max(zip(log_probabilities, digits, strict=True))[1], sep="\t")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
