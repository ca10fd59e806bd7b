"""Gives rwkv.seq the weights in a float32 file of rwkv.cpp, and compares its logits with published ones.

usage: rwkv.py MODEL.bin LOGITS.bin
It writes rwkv.safetensors to the working folder.
"""

import math
import re
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import seqc

SIZES = {"H": 64, "LAYERS": 12, "RANK": 32, "BYTES": 256}
PROMPT = '"in'  # theirs are the logits after its last byte

MAGIC = 0x67676D66
MIXTURES = ("q", "decay", "k", "v", "rate", "z")  # the rows of x_rwkvag
OUTSIDE = {"emb": "embedded.table", "head": "result.W", "ln0": "embedded_norm", "ln_out": "top_norm"}
IN_A_LAYER = {
    "ln1": "time_norm",
    "ln2": "channel_norm",
    "att.receptance": "time.q.W",
    "att.key": "time.k.W",
    "att.value": "time.v.W",
    "att.output": "time.result.W",
    "att.ln_x": "time",
    "att.k_k": "time.removal",
    "att.k_a": "time.replacement",
    "att.r_k": "time.bonus",
    "att.w0": "time.b_decay",
    "att.w1": "time.decay.down",
    "att.w2": "time.decay.up",
    "att.a0": "time.b_rate",
    "att.a1": "time.rate.down",
    "att.a2": "time.rate.up",
    "att.v0": "time.value.b_share",
    "att.v1": "time.value.share.down",
    "att.v2": "time.value.share.up",
    "att.g1": "time.z.down",
    "att.g2": "time.z.up",
    "ffn.x_k": "channel.mixed.share",
    "ffn.key": "channel.hidden.W",
    "ffn.value": "channel.result.W",
} | {f"att.x_{name}": f"time.for_{name}.share" for name in MIXTURES}


def read_tensors(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    with path.open("rb") as file:

        def integers(count: int) -> tuple[int, ...]:
            return struct.unpack(f"<{count}i", file.read(4 * count))

        if path.stat().st_size < 24 or (header := integers(6))[0] != MAGIC or header[5] != 0:
            sys.exit(f"{path} is not a float32 file of rwkv.cpp")
        while file.peek():
            rank, name_length, _ = integers(3)
            shape = [size for size in reversed(integers(rank)) if size > 1]
            name = file.read(name_length).decode()
            tensor = np.frombuffer(file.read(4 * math.prod(shape)), "<f4").reshape(shape)
            if name.endswith("x_rwkvag"):
                yield from zip((name.replace("rwkvag", mixture) for mixture in MIXTURES), tensor, strict=True)
            else:
                yield name, tensor


def path_of(name: str) -> str:
    parts = re.fullmatch(r"(?:blocks\.(\d+)\.)?(.*?)(\.weight|\.bias)?", name)
    assert parts
    block, module, kind = parts.groups()
    path = OUTSIDE.get(module) or f"layers.{int(block) + 1}.{IN_A_LAYER[module]}"
    return path + {".weight": ".gain", ".bias": ".shift"}[kind] if "ln" in module else path


def convert(path: Path) -> seqc.Model:
    model = seqc.Model(Path(__file__).with_name("rwkv.seq"), SIZES)
    # Only ASCII's bytes are characters by themselves. The others get private ones, and so does NUL.
    characters = [chr(byte if 0 < byte < 128 else 0xE000 + byte) for byte in range(256)]
    model.vocabularies["text"] = ["<unk>", "</s>", *characters]
    tensors = {path_of(name): tensor for name, tensor in read_tensors(path)}
    tensors["embedded.table"] = np.pad(tensors["embedded.table"], ((2, 0), (0, 0)))
    if lacking := model.weights.keys() - tensors.keys():
        sys.exit(f"{path} has nothing for {min(lacking)}")
    model.weights.update(tensors)
    return model


def main(path: Path, published: Path) -> None:
    model = convert(path)
    model.save("rwkv.safetensors")
    found, wanted = model.predict([PROMPT])[0][-1], np.fromfile(published, "<f4")
    error = np.abs(found - wanted).max()
    print(f"{len(wanted)} logits, of up to {np.abs(wanted).max():.2f}, differ by at most {error:.1e}")
    sys.exit(0 if error < 1e-4 else 1)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
