"""``Program``: rule files, vetted and loaded into the worker, and the requests that can be made of them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tabiya.ccas.prolog_text import atom
from tabiya.errors import InputError, LimitError, clipped
from tabiya.rules.engine import TroubleError, engine
from tabiya.rules.remarks import Remarks, read_remarks
from tabiya.rules.sources import Source
from tabiya.rules.terms import pattern_goal

DEFAULT_SECONDS = 10.0

_LOOP = "Does it call itself without end, or search without a bound?"
_TROUBLES = {
    "inferences": f"passed the limit of 1,000,000 steps in one position. {_LOOP}",
    "memory": f"ran out of the memory that rules may use. {_LOOP}",
    "time": "passed the time limit. If the rules are slow but do end, raise --time-limit.",
    "lists": "gives more than the limit of 1,000 lists.",
    "unbound": "uses a variable before it has a value. Put the goal that finds the value first.",
}


@dataclass(frozen=True)
class Definition:
    """What a file says about one concept. Other concepts are given by their ids."""

    id: str
    source: Source
    offset: int
    term: str  # the name, as Prolog reads it
    title: str
    needs: tuple[str, ...]  # every clause calls these
    enough: tuple[str, ...]  # each of these is a whole clause
    uses: tuple[str, ...]


@dataclass(frozen=True)
class Loaded:
    remarks: Remarks
    definitions: dict[str, Definition]
    lists: list[Any]  # every solution of rel/2


@dataclass(frozen=True)
class Program:
    sources: tuple[Source, ...]
    seconds: float = DEFAULT_SECONDS  # for one request: loading, or a batch of positions

    @cached_property
    def key(self) -> str:
        return "rules_" + hashlib.sha256(ascii(self.sources).encode()).hexdigest()[:20]

    def load(self) -> Loaded:
        """Load it, unless the worker holds it already. Mistakes are returned, not raised."""
        worker = engine()
        with worker.lock:
            worker.tidy()
            if self.key not in worker.loaded:
                try:
                    loaded = self._load()
                except TroubleError as trouble:
                    worker.stop()
                    raise self._error(trouble, {}) from trouble
                worker.loaded[self.key] = loaded
            return worker.loaded[self.key]

    def _load(self) -> Loaded:
        sources = ",".join(f"source({n},{one.kind},{atom(one.text)})" for n, one in enumerate(self.sources))
        mined = sum(len(one.text) for one in self.sources if one.kind == "mined")
        noted, callable_, described = engine().ask(
            f"load({self.key},[{sources}])", self.seconds + mined / 50_000
        )
        definitions = {
            id_: Definition(id_, self.sources[place[0]], place[1], term, title, *map(tuple, links))
            for id_, place, term, title, *links in described
        }
        remarks = read_remarks(noted, self.sources, callable_, definitions)
        if remarks.errors:
            return Loaded(remarks, definitions, [])
        if remarks.patterns:
            clauses = (
                f"(pattern(P,{atom(text)}):-{pattern_goal(one)})" for text, one in remarks.patterns.items()
            )
            engine().ask(f"patterns({self.key},[{','.join(clauses)}])", self.seconds)
        return Loaded(remarks, definitions, engine().ask(f"lists({self.key})", self.seconds))

    def ask(self, request: str, *arguments: str) -> Any:
        """The answer to ``request(Key, Arguments...)``. Raises the files' first mistake, if they have one."""
        with engine().lock:
            loaded = self.load()
            if loaded.remarks.errors:
                raise loaded.remarks.errors[0]
            try:
                return engine().ask(f"{request}({','.join([self.key, *arguments])})", self.seconds)
            except TroubleError as trouble:
                raise self._error(trouble, loaded.definitions) from trouble

    def _error(self, trouble: TroubleError, definitions: dict[str, Definition]) -> InputError:
        cause = _TROUBLES.get(trouble.kind) or f"stopped with an error: {clipped(trouble.detail, 200)}."
        kind = LimitError if trouble.kind in ("inferences", "memory", "time", "lists") else InputError
        if isinstance(trouble.subject, list):
            source = self.sources[trouble.subject[0]]
            return kind(f"this rule {cause}", path=source.name, line=source.line_of(trouble.subject[1]))
        if definition := definitions.get(trouble.subject):
            line = definition.source.line_of(definition.offset)
            return kind(
                f"the concept {clipped(definition.id)} {cause}", path=definition.source.name, line=line
            )
        files = [one.name for one in self.sources if one.kind == "user"]
        subject = {"goal": "the goal", "rel": "rel/2"}.get(trouble.subject, "Prolog")
        return kind(f"{subject} {cause}", path=", ".join(files) or None)


def listed(terms: Sequence[str]) -> str:
    return f"[{','.join(terms)}]"
