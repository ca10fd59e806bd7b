"""Where a run keeps its checkpoint when the caller names no file, until it has ended well."""

import hashlib
import os
import tempfile
from pathlib import Path

from seqc._program import Program

WEIGHTS = "weights.safetensors"
CHECKPOINT = WEIGHTS + ".checkpoint"


def _root() -> Path:
    """Not the cache, which may be emptied at any time."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "seq/runs"


def _prefix(name: str, program: Program) -> str:
    digest = hashlib.sha256(repr((program.text, sorted(program.definitions))).encode()).hexdigest()
    return f"{name}-{digest[:12]}-"


def make_folder(name: str, program: Program) -> Path:
    _root().mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=_prefix(name, program), dir=_root()))


def find_latest(name: str, program: Program) -> Path | None:
    """The folder of this program's run that was saved last, by any process."""
    checkpoints = _root().glob(f"{_prefix(name, program)}*/{CHECKPOINT}")
    latest = max(checkpoints, key=lambda path: path.stat().st_mtime_ns, default=None)
    return latest.parent if latest else None
