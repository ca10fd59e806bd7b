"""Keywords as the command line's flags, and its messages in Python's terms."""

import difflib
import os
import re
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from seqc._columns import Data

# How each takes a value: "none", "one", or "each" of several.
Flags: TypeAlias = Mapping[str, str]


def suggest(name: object, known: Iterable[str], form: str = "`{}`") -> str:
    """The end of a message about an unknown name."""
    nearest = difflib.get_close_matches(str(name), list(known), n=1)
    return f"; did you mean {form.format(*nearest)}?" if nearest else ""


def _spell(value: object) -> str:
    text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    if "\0" in text:
        raise ValueError(f"a setting cannot hold a NUL, as {text!r} does")
    return str(text)


def spell_values(value: object) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{_spell(key)}={_spell(item)}" for key, item in value.items()]
    if isinstance(value, list | tuple):
        return list(map(_spell, value))
    return [_spell(value)]


def as_words(settings: Mapping[str, object], flags: Flags) -> list[str]:
    """The runtime checks them, so an unknown one is passed on whatever its value."""
    words = []
    for name, value in settings.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        takes = flags.get(flag)
        if takes and value is None:
            continue
        if takes == "none":
            if value not in (True, False):
                raise TypeError(f"{name}= is True or False, not {value!r}")
            opposite = f"--no-{name}"
            words += [flag] if value else [opposite] if opposite in flags else []
        elif takes == "each":
            # Some name files, whose tilde a shell would have expanded.
            words += [f"{flag}={os.path.expanduser(text)}" for text in spell_values(value)]  # noqa: PTH111
        else:
            words.append(f"{flag}={','.join(spell_values(value))}")
    return words


_CHOICES = (
    "none|comma|point|examples|positions|dmy|mdy|ymd|csv|text|sgd|adam|step|int8|bf16|"
    r"stream|whole|x86-64|cooperlake|windows-1252|UTF-16(?:LE)?"
)
_FLAG = re.compile(rf"(?<![\w/-])(--[a-z][a-z\d-]*)(?: (\d[\d.e-]*\d|\d|[A-Z]+\b|'[^']*'|(?:{_CHOICES})\b))?")
_PHRASES = {
    "`eval`": "`evaluate`",
    "has no flag": "has no setting",
    "leave that flag out": "leave that setting out",
    "the header has no column": "there is no column",
    "<data>": "the data",
    "<valid>": "the validation data",
}


def _as_keyword(match: re.Match[str], flags: Flags) -> str:
    flag, value = match.groups()
    name = flag[2:].replace("-", "_") + ("_" if flag == "--from" else "")
    if flags.get(flag) == "none":
        return f"{name}=True{f' {value}' if value else ''}"
    if value and (value[0].islower() or value.startswith("UTF") or re.fullmatch(r"\d+-\d+", value)):
        value = f'"{value}"'
    return f"{name}={value or ''}"


def in_pythons_terms(message: str, flags: Flags, sources: Iterable[Data] = ()) -> str:
    """With keywords for flags, and rows as Python counts them for lines. What it quotes stays as it is."""
    is_of_rows = False
    for data in sources:
        if place := re.match(rf"<{data.table.name}>(?::(\d+))?: ", message):
            where = data.locate(int(place[1]) - 1) if place[1] else data.table.name
            message, is_of_rows = f"{where}: {message[place.end() :]}", True
    for phrase, replacement in _PHRASES.items():
        message = message.replace(phrase, replacement)
    parts = message.split("`")
    for i in range(0, len(parts), 2):
        parts[i] = _FLAG.sub(lambda match: _as_keyword(match, flags), parts[i])
        if is_of_rows:
            parts[i] = parts[i].replace("the file", "the data")
            parts[i] = re.sub(r"\bline(s?) (\d+)(?:-(\d+))?", _as_rows, parts[i])
    return "`".join(parts)


def _as_rows(match: re.Match[str]) -> str:
    return f"row{match[1]} " + " to ".join(str(int(line) - 1) for line in match.groups()[1:] if line)
