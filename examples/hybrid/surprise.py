"""Feeds standard input to the model's library, a character at a time, and prints the mean loss.

usage: surprise.py ./libhybrid.so <TEXT
"""

import ctypes
import mmap
import sys


def main(path: str) -> None:
    library = ctypes.CDLL(path)
    library.hybrid_state_size.restype = ctypes.c_size_t
    library.hybrid_text_spelling.restype = ctypes.c_char_p
    tokens: dict[str, int] = {}
    while (spelling := library.hybrid_text_spelling(len(tokens))) is not None:
        tokens[spelling.decode()] = len(tokens)

    size = library.hybrid_state_size()
    state = (ctypes.c_char * size).from_buffer(mmap.mmap(-1, size))  # a page is aligned enough
    log_probabilities = (ctypes.c_float * len(tokens))()
    library.hybrid_reset(state)

    token, count, total = 0, 0, 0.0
    while character := sys.stdin.read(1):
        library.hybrid_step(state, token, log_probabilities)
        token = tokens.get(character, tokens["<unk>"])
        count, total = count + 1, total - log_probabilities[token]
    print(f"streamed loss {total / max(count, 1):.6f}, over {count:,} characters, in {size:,} bytes of state")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
