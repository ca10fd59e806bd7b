"""Times beam search with the trained Multi30k model, beside the same weights in PyTorch."""

import os
import sys
from pathlib import Path
from statistics import median

from running import HERE, Settings, markdown, report, run
from training import median_ratio

RESULTS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "seq" / "results" / "multi30k"
PEER_BATCHES = (32, 64, 128)


def decode_table(settings: Settings) -> str:
    weights, sentences = RESULTS / "weights.safetensors", RESULTS / "test.de"
    if not weights.exists() or not sentences.exists():
        return "Left out: `examples/reproduce multi30k` trains the model that this needs."
    executable = settings.folder / "multi30k"
    run(settings.seqc, "build", HERE.parent / "examples" / "multi30k" / "multi30k.seq", "-o", executable)
    flags = ["--weights", weights, "--beam", 5, "--length-penalty", 1]
    ours, whole, inner = [], [], []
    for turn in range(settings.rounds):
        own = run(executable, "predict", "--data", f"de={sentences}", *flags)
        peers = [
            run(sys.executable, HERE / "torch_decoder.py", "--data", sentences, "--batch", batch, *flags)
            for batch in PEER_BATCHES
        ]
        translations = own.output.splitlines()
        ours.append(len(translations) / own.seconds)
        whole.append(len(translations) / min(peer.seconds for peer in peers))
        inner.append(len(translations) / min(float(peer.output.splitlines()[-1]) for peer in peers))
        report("decode", turn, "Seq", ours[-1])
        report("decode", turn, "PyTorch", whole[-1])
    same = sum(a == b for a, b in zip(translations, peers[0].output.splitlines()[:-1], strict=True))
    rows = [
        [what, f"{median(ours):,.0f}", f"{median(theirs):,.0f}", f"**{median_ratio(ours, theirs):.2f}**"]
        for what, theirs in [("the whole process", whole), ("without Python's start and imports", inner)]
    ]
    table = markdown(["PyTorch's time counts", "Seq", "PyTorch", "× PyTorch"], rows)
    return f"{table}\n\n{same:,} of the {len(translations):,} translations are the same."
