"""Shows a command's lines and its progress bar, in a terminal, a notebook or a log."""

import contextlib
import html
import os
import sys
from collections.abc import Mapping
from typing import Any


class Display:
    """It shows nothing."""

    bar_columns = 0

    def say(self, line: str) -> None:
        pass

    def draw(self, bar: Mapping[str, Any] | None) -> None:
        pass

    def close(self) -> None:
        self.draw(None)


class _Terminal(Display):
    def __init__(self) -> None:
        self.is_drawn = False
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            with contextlib.suppress(OSError):  # IDLE's has no descriptor
                self.bar_columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80

    def say(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)

    def draw(self, bar: Mapping[str, Any] | None) -> None:
        if bar or self.is_drawn:
            print(f"\r{bar['line'] if bar else ''}\033[K", end="", file=sys.stderr, flush=True)
        self.is_drawn = bool(bar)


class _Notebook(Display):
    """The bar is an output of its own, which stays between lines. Standard error would show those in red."""

    bar_columns = 120

    def __init__(self) -> None:
        self.handle: Any = None

    def say(self, line: str) -> None:
        print(line, flush=True)

    def draw(self, bar: Mapping[str, Any] | None) -> None:
        if not bar:
            return
        label, figures = html.escape(bar["label"]), html.escape(bar["figures"])
        meter = f'<progress value="{bar["share"]:.4f}"></progress>'
        output = {
            "text/html": f"<code>{label}</code> {meter} <code>{figures}</code>",
            "text/plain": f"{bar['label']} {bar['figures']}",
        }
        if self.handle:
            self.handle.update(output, raw=True)
        else:
            self.handle = sys.modules["IPython.display"].display(output, raw=True, display_id=True)

    def close(self) -> None:
        if self.handle:
            self.handle.update({"text/html": "", "text/plain": ""}, raw=True)


def open_display(quiet: bool) -> Display:
    if quiet or sys.stderr is None:
        return Display()
    shell = sys.modules["IPython"].get_ipython() if "IPython.display" in sys.modules else None
    return _Notebook() if hasattr(shell, "kernel") else _Terminal()
