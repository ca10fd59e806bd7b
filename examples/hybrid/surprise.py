"""Feeds standard input to the model's library, a character at a time, and prints the mean loss.

usage: surprise.py libhybrid.so <TEXT
"""

import sys

import seqc


def main(path: str) -> None:
    stream = seqc.Stream(path)
    tokens = {spelling: token for token, spelling in enumerate(stream.vocabularies["text"])}
    token, count, total = 0, 0, 0.0
    while character := sys.stdin.read(1):
        [log_probabilities] = stream.feed(previous=[token])
        token = tokens.get(character, tokens["<unk>"])
        count, total = count + 1, total - float(log_probabilities[token])
    size = stream.state_size
    print(f"streamed loss {total / max(count, 1):.6f}, over {count:,} characters, in {size:,} bytes of state")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
