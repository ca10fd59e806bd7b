"""Records sacreBLEU's BLEU and chrF for small corpora that try its tokeniser and edge cases."""

import json
import random
from pathlib import Path

import sacrebleu

WRITTEN = [
    [("the cat sat on the mat .", "the cat sat on the mat .")],
    [("a b c", "a b c")],
    [("", "nothing was said here")],
    [("one two three four five", "six seven eight nine ten")],
    [("one two three four five", "one x two y three z four w five"), ("a b", "a")],
    [("It costs $1,234.50, or 3-4 days' pay...", "It costs $ 1,234.50 , or 3 - 4 days' pay ."), ("ok", "")],
    [
        ("&quot;R&amp;D&quot; <skipped> &amp;lt;b&gt; well-known", '"R&D" <b> well-known'),
        ("Große Straße", "große Straße"),
    ],
    [("naïve\u00a0café — 你好\uff0c世界 a\u2003b c d", "naïve café — 你好\uff0c世界 a b c e")],
]
PARTS = [*"ab1 2.,-'&;!é/", " ", " ", "the ", "cat ", "&amp;", "3.5", "\u00a0", "\n"]


def scrambled(draw: random.Random) -> tuple[str, str]:
    parts = draw.choices(PARTS, k=draw.randint(0, 30))
    changed = [part if draw.random() < 0.85 else draw.choice(["", *PARTS]) for part in parts]
    return "".join(changed), "".join(parts)


def record_all() -> None:
    draw = random.Random(1)
    corpora = WRITTEN + [[scrambled(draw) for _ in range(3)] for _ in range(30)]
    lines = []
    for pairs in corpora:
        outputs, references = (list(side) for side in zip(*pairs, strict=True))
        bleu = sacrebleu.corpus_bleu(outputs, [references]).score
        chrf = sacrebleu.corpus_chrf(outputs, [references]).score
        lines.append(json.dumps({"bleu": bleu, "chrf": chrf, "pairs": pairs}))
    (Path(__file__).parent / "overlap" / "corpora.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")
