"""A program's text, and what seqc makes of it."""

import ctypes
import os
import subprocess
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from seqc._runtime import PACKAGE, library
from seqc.errors import ProgramError

Source: TypeAlias = str | os.PathLike[str]
Constants: TypeAlias = Mapping[str, object]


@dataclass(frozen=True)
class Program:
    """It keeps its text, so that it stays the same program when its file is edited or gone."""

    text: str
    name: str  # what messages call it. Imports are looked for beside it
    definitions: tuple[str, ...]  # as for -D

    @staticmethod
    def of(source: Source, constants: Constants | None = None) -> "Program":
        if not isinstance(source, str | os.PathLike):
            raise TypeError(f"a program is a path or its text, not {type(source).__name__}")
        definitions = tuple(
            f"{name}={int(value) if isinstance(value, bool) else value}"
            for name, value in (constants or {}).items()
        )
        # Any program that defines something has a line end or a parenthesis.
        if (
            isinstance(source, str)
            and not source.endswith(".seq")
            and (not source or set(source) & set("(\n"))
        ):
            return Program(source, str(Path.cwd() / "<program>"), definitions)
        path = Path(source).expanduser().absolute()
        return Program(path.read_bytes().decode(errors="surrogateescape"), str(path), definitions)

    def run(self, command: str, *flags: str) -> str:
        """Runs a command of seqc on the program, and returns what that prints."""
        defines = [word for definition in self.definitions for word in ("-D", definition)]
        done = subprocess.run(
            [PACKAGE / "seqc", command, self.name, "--stdin", *defines, *flags],
            input=self.text.encode(errors="surrogateescape"),
            capture_output=True,
            check=False,
        )
        messages = (
            done.stderr.decode(errors="replace").replace(str(Path(self.name).with_name("<")), "<").rstrip()
        )
        if done.returncode:
            raise ProgramError(messages or f"seqc ended with status {done.returncode}")
        if messages:
            warnings.warn(messages, stacklevel=2)
        return os.fsdecode(done.stdout)

    def load(self, *flags: str) -> ctypes.c_void_p:
        """Builds a module, unless the cache has it, and returns its SeqModel. It is never unloaded."""
        library()
        module = ctypes.CDLL(self.run("module", *flags).removesuffix("\n"))
        return ctypes.c_void_p(ctypes.addressof(ctypes.c_char.in_dll(module, "seq_model")))
