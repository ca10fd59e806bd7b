"""A program's text, and what seqc makes of it."""

import ctypes
import dataclasses
import os
import subprocess
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

from seqc._runtime import PACKAGE, library
from seqc.errors import FileError, ProgramError

Source: TypeAlias = str | os.PathLike[str]
Constants: TypeAlias = Mapping[str, object]


@dataclasses.dataclass(frozen=True)
class Program:
    """It keeps its text, so that it stays the same program when its file is edited or gone."""

    text: str
    name: str  # what messages call it. Imports are looked for beside it
    definitions: tuple[str, ...]  # as for -D
    edition: str = ""  # tells apart programs of one text whose imports or C files differ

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
        try:
            return Program(path.read_bytes().decode(errors="surrogateescape"), str(path), definitions)
        except OSError as error:
            raise FileError(f"cannot read {source}: {error.strerror}") from None

    def __setstate__(self, state: Mapping[str, object]) -> None:
        vars(self).update(state)
        if self not in _modules:  # it is from another process, whose files may have differed
            vars(self)["edition"] += " copied"

    def build(self, *flags: str) -> "Program":
        """Loads a module from the files as they are now, and gives the program that keeps to those."""
        module = Module(self._read_output(self._call("module", *flags)))
        program = dataclasses.replace(self, edition=module.edition)
        _modules.setdefault(program, {}).setdefault(flags, module)
        return program

    def load(self, *flags: str) -> ctypes.c_void_p:
        """The SeqModel of a module, which is built unless this process or the cache has it."""
        modules = _modules.setdefault(self, {})
        if flags not in modules:
            modules[flags] = Module(self.run("module", *flags))
        return modules[flags].model

    def run(self, command: str, *flags: str) -> str:
        """Runs a command of seqc on the equations that this process has loaded, and gives what it prints."""
        for first_flags, first in list(_modules.get(self, {}).items())[:1]:
            if _edition_of(os.fsdecode(self._call("module", *first_flags).stdout)) != first.edition:
                raise ProgramError(
                    f"a file that {Path(self.name).name} imports or calls has changed since it was built; "
                    "undo that change, or build the program anew and give that these weights"
                )
        return self._read_output(self._call(command, *flags))

    def _call(self, command: str, *flags: str) -> "subprocess.CompletedProcess[bytes]":
        defines = [word for definition in self.definitions for word in ("-D", definition)]
        return subprocess.run(
            [PACKAGE / "seqc", command, self.name, "--stdin", *defines, *flags],
            input=self.text.encode(errors="surrogateescape"),
            capture_output=True,
            check=False,
        )

    def _read_output(self, done: "subprocess.CompletedProcess[bytes]") -> str:
        messages = (
            done.stderr.decode(errors="replace").replace(str(Path(self.name).with_name("<")), "<").rstrip()
        )
        if done.returncode:
            raise ProgramError(messages or f"seqc ended with status {done.returncode}")
        if messages:
            warnings.warn(messages, stacklevel=3)
        return os.fsdecode(done.stdout)


def _edition_of(printed: str) -> str:
    """The cache names a module by a hash of all that went into it."""
    return Path(printed.removesuffix("\n")).name


class Module:
    """What `seqc module` has printed the path of. It is never unloaded."""

    def __init__(self, printed: str) -> None:
        library()
        self.edition = _edition_of(printed)
        loaded = ctypes.CDLL(printed.removesuffix("\n"))
        self.model = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.in_dll(loaded, "seq_model")))


_modules: dict[Program, dict[tuple[str, ...], Module]] = {}  # by their flags
