"""Joins recordings of single digits end to end, and lists each string beside its digits.

usage: join.py RECORDINGS PART FIRST LAST PASSES

Takes the recordings numbered FIRST to LAST, and in each of PASSES shuffles each speaker's into strings of
one to seven. Writes the sounds into the folder PART, and their list into PART.tsv.
"""

import random
import sys
import wave
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path


def speaker_of(recording: Path) -> str:
    return recording.stem.split("_")[1]


def cut_into_strings(recordings: list[Path], passes: int, generator: random.Random) -> Iterator[list[Path]]:
    for _, group in groupby(sorted(recordings, key=speaker_of), speaker_of):
        own = list(group)
        for _ in range(passes):
            left = generator.sample(own, len(own))
            while left:
                yield [left.pop() for _ in range(min(generator.randint(1, 7), len(left)))]


def join(recordings: list[Path], path: Path) -> None:
    with wave.open(str(path), "wb") as joined:
        for place, recording in enumerate(recordings):
            with wave.open(str(recording)) as one:
                if place == 0:
                    joined.setparams(one.getparams())
                joined.writeframes(one.readframes(one.getnframes()))


def main(folder: str, part: str, first: str, last: str, passes: str) -> None:
    numbers = range(int(first), int(last) + 1)
    recordings = [
        path for path in sorted(Path(folder).glob("*.wav")) if int(path.stem.split("_")[2]) in numbers
    ]
    Path(part).mkdir(exist_ok=True)
    lines = ["sound\tdigits"]
    for number, string in enumerate(cut_into_strings(recordings, int(passes), random.Random(1))):
        join(string, Path(part, f"{number}.wav"))
        lines.append(f"{part}/{number}.wav\t" + " ".join(recording.name[0] for recording in string))
    Path(f"{part}.tsv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
