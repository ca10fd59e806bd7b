"""All that a weights file holds, as mappings to read and assign: the weights, vocabularies and units."""

import json
import math
import weakref
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from typing import Any

import numpy as np

from seqc._arrays import Floats, as_floats
from seqc._session import Session
from seqc._settings import suggest
from seqc.errors import DataError, UnknownNameError

# What the prelude calls the weights that PyTorch names so.
_FOR_PYTORCHS = {"weight": ("W", "table"), "bias": ("b",)}


def _refuse(name: object, what: str, known: Iterable[str]) -> UnknownNameError:
    known = list(known)
    owner, dot, last = str(name).rpartition(".")
    ours = (owner + dot + own for own in _FOR_PYTORCHS.get(last, ()))
    meant = next((path for path in ours if path in known), name)
    return UnknownNameError(f"there is no {what} `{name}`{suggest(meant, known)}")


class Store:
    """Keeps the runtime's weights and the caller's arrays in step.

    An array that is given out is a copy, so it outlives any change to the model. While the caller has it
    or a view of it, it is compared with the runtime's before each command.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.metadata: dict[str, str] = {"final_sigma": "true"}  # letters are lowered as training would
        self.shapes: dict[str, tuple[int, ...]] | None = None  # until there are weights
        self.group: list[str] = []  # the columns that training grouped by
        self.time: list[str] = []  # and those that it was told hold the time
        self._lent: dict[str, tuple[Floats, weakref.ref[Floats]]] = {}
        self._is_behind = False

    def _lacking(self, metadata: Mapping[str, str]) -> list[str]:
        ports = self.session.ports
        return [port.name for port in ports if port.vocabulary and f"vocabulary.{port.name}" not in metadata]

    @property
    def is_given_in_part(self) -> bool:
        return self.shapes is None and len(self.metadata) > 1

    def need(self) -> dict[str, tuple[int, ...]]:
        """Makes the first weights, if there are none yet."""
        self.refresh()
        if self.shapes is None:
            if lacking := self._lacking(self.metadata):
                raise DataError(
                    f"{self.session.name} has no weights yet, as their shapes follow from its vocabularies; "
                    f"train it, load a file, or assign vocabularies[{lacking[0]!r}]"
                )
            self.expect_new()
            self.session.initialise(self.metadata)
            self.refresh()
        return self.shapes or {}

    def send(self) -> None:
        """Gives the runtime what was changed in place."""
        self.refresh()
        for path, (values, lent) in list(self._lent.items()):
            is_gone = lent() is None
            self.session.put(path, values)
            if is_gone:
                del self._lent[path]

    def expect_new(self) -> None:
        """Due before the runtime gets new weights, so that no Ctrl-C can leave the old arrays to be sent."""
        self._is_behind = True

    def refresh(self) -> None:
        if self._is_behind and "shapes" in (described := self.session.describe()):
            self._take(described)
        self._is_behind = False

    def _take(self, described: Mapping[str, Any]) -> None:
        self.metadata = described["metadata"]
        self.shapes = dict(zip(self.session.paths, map(tuple, described["shapes"]), strict=True))
        facts = json.loads(self.metadata.get("table", "{}"))
        self.group, self.time = (facts[key].split(",") if facts.get(key) else [] for key in ("group", "time"))
        for path, (values, _) in list(self._lent.items()):
            if math.prod(self.shapes[path]) == values.size:
                self.session.get(path, values)
            else:
                del self._lent[path]

    def lend(self, path: str) -> Floats:
        shape = self.need()[path]
        if path in self._lent:
            values, lent = self._lent[path][0], self._lent[path][1]()
        else:
            values, lent = np.empty(math.prod(shape), np.float32), None
            self.session.get(path, values)
        if lent is None:
            # Views have this as their base, since its own base is no array.
            lent = np.frombuffer(values.data, np.float32)
            self._lent[path] = values, weakref.ref(lent)
        return lent.reshape(shape)

    def put(self, values: Mapping[str, Floats]) -> None:
        """The lent arrays follow last, since the values may be views of them."""
        for path, new in values.items():
            self.session.put(path, new)
        for path in values.keys() & self._lent.keys():
            self.session.get(path, self._lent[path][0])

    def copy_values(self) -> dict[str, Floats]:
        self.send()
        copies = {path: np.empty(shape, np.float32) for path, shape in (self.shapes or {}).items()}
        for path, copy in copies.items():
            self.session.get(path, copy)
        return copies

    def rebuild(self, metadata: dict[str, str], values: Mapping[str, Floats]) -> None:
        """Takes new metadata, and those of the values whose shapes still fit."""
        if self._lacking(metadata):
            self.metadata = metadata
            return
        self.expect_new()
        self.session.initialise(metadata)
        self.refresh()
        self.put({path: kept for path, kept in values.items() if kept.shape == self.need()[path]})

    def set_facts(self, facts: Mapping[str, str]) -> None:
        with self.session.lock:
            self.rebuild(self.metadata | dict(facts), self.copy_values())


class Weights(MutableMapping[str, Floats]):
    """A model's weights by path. Changes to an array, in place, count as assignments."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._paths = store.session.paths

    def __len__(self) -> int:
        return len(self._paths)

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __contains__(self, path: object) -> bool:
        return path in self._paths

    def __getitem__(self, path: str) -> Floats:
        if path not in self._paths:
            raise _refuse(path, "weight", self._paths)
        with self._store.session.lock:
            return self._store.lend(path)

    def __setitem__(self, path: str, value: Any) -> None:
        self.update({path: value})

    def __delitem__(self, path: str) -> None:
        raise TypeError("a model's weights cannot be deleted")

    def _check(self, path: str, value: Any) -> Floats:
        if path not in self._paths:
            raise _refuse(path, "weight", self._paths)
        values, shape = as_floats(value), self._store.need()[path]
        if values.shape != shape:
            raise DataError(f"the weight `{path}` has the shape {shape}, but was given {values.shape}")
        if np.isnan(values).any():
            raise DataError(f"the weight `{path}` was given a NaN")
        return values

    def update(self, other: Any = (), /, **more: Any) -> None:
        """Assigns all of them, or after an error none."""
        with self._store.session.lock:
            self._store.put({path: self._check(path, value) for path, value in dict(other, **more).items()})

    def __repr__(self) -> str:
        shapes = self._store.shapes or {}
        return "Weights(" + ", ".join(f"{path}: {shapes.get(path, '?')}" for path in self._paths) + ")"


class Vocabularies(Mapping[str, list[str]]):
    """The spellings of each port's tokens, in the order of their rows. Assign a whole list to change one."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._owners = {port.name: port.vocabulary for port in store.session.ports if port.vocabulary}

    def __iter__(self) -> Iterator[str]:
        return (port for port in self._owners if f"vocabulary.{port}" in self._store.metadata)

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __getitem__(self, port: str) -> list[str]:
        if port not in self._owners:
            raise _refuse(port, "port of tokens", self._owners)
        if f"vocabulary.{port}" not in self._store.metadata:
            raise UnknownNameError(
                f"`{port}` has no vocabulary yet; train the model, load a file, or assign one"
            )
        return list(json.loads(self._store.metadata[f"vocabulary.{port}"]))

    def __setitem__(self, port: str, spellings: Iterable[object]) -> None:
        if port not in self._owners:
            raise _refuse(port, "port of tokens", self._owners)
        if any(each.name == port and each.kind == "pieces" for each in self._store.session.ports):
            raise DataError(f"`{port}` holds pieces, which come with their SentencePiece model; load a file")
        if isinstance(spellings, Mapping | set | str):
            raise TypeError(
                f"a vocabulary is a list in the order of its rows, not a {type(spellings).__name__}"
            )
        # Nothing is known of how many words its <unk> stands for.
        facts = {"vocabulary": json.dumps([str(spelling) for spelling in spellings]), "merged": "0"}
        sharers = [name for name, owner in self._owners.items() if owner == self._owners[port]]
        self._store.set_facts({f"{fact}.{name}": facts[fact] for fact in facts for name in sharers})

    def __repr__(self) -> str:
        return "Vocabularies(" + ", ".join(f"{port}: {len(self[port])} tokens" for port in self) + ")"


class Units(Mapping[str, dict[str, Any]]):
    """For each port of numbers: its `mean` and `deviation` if it is standardised, and any `sample_rate`."""

    _FACTS = ("mean", "deviation", "sample_rate")

    def __init__(self, store: Store) -> None:
        self._store = store
        self._ports = {port.name: port for port in store.session.ports if not port.vocabulary}

    def __iter__(self) -> Iterator[str]:
        return iter(self._ports)

    def __len__(self) -> int:
        return len(self._ports)

    def __getitem__(self, port: str) -> dict[str, Any]:
        if port not in self._ports:
            raise _refuse(port, "port of numbers", self._ports)
        texts = {fact: self._store.metadata.get(f"{fact}.{port}") for fact in self._FACTS}
        return {
            fact: int(text) if fact == "sample_rate" else np.array(json.loads(text), np.float32)
            for fact, text in texts.items()
            if text
        }

    def __setitem__(self, port: str, units: Mapping[str, Any]) -> None:
        if port not in self._ports:
            raise _refuse(port, "port of numbers", self._ports)
        facts = {}
        for fact, value in units.items():
            if fact not in self._FACTS:
                raise _refuse(fact, "unit", self._FACTS)
            if fact != "sample_rate" and not self._ports[port].standardize:
                raise DataError(
                    f"`{port}` has no {fact}, as the program does not give it `standardize: true`"
                )
            facts[f"{fact}.{port}"] = (
                str(value) if fact == "sample_rate" else json.dumps(as_floats(value).ravel().tolist())
            )
        self._store.set_facts(facts)

    def __repr__(self) -> str:
        return f"Units({dict(self)})"
