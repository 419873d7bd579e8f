"""``KindTable``: the kinds behind one seam, such as the concepts or the strategies, by name."""

import pkgutil
from collections.abc import Iterator, Mapping
from typing import Generic, TypeVar

from tabiya.errors import InputError, clipped

T = TypeVar("T")


class KindTable(Mapping[str, T], Generic[T]):
    """A built-in kind is listed as ``"module:name"`` and imported when it is first asked for.

    Only code adds to a table. A stored file names a kind, and never a module.
    """

    def __init__(self, what: str, built_in: Mapping[str, str]) -> None:
        self.what = what  # such as "kind of concept", for messages
        self._built_in = dict(built_in)
        self._added: dict[str, T] = {}

    def __getitem__(self, name: str) -> T:
        if name in self._built_in:
            return pkgutil.resolve_name(self._built_in[name])
        return self._added[name]

    def __contains__(self, name: object) -> bool:
        return name in self._built_in or name in self._added

    def __iter__(self) -> Iterator[str]:
        return iter([*self._built_in, *self._added])

    def __len__(self) -> int:
        return len(self._built_in) + len(self._added)

    def named(self, name: str, *, remedy: str = "") -> T:
        """The kind with this name. Raises ``InputError``, listing those that there are."""
        if name not in self:
            known = ", ".join(self)
            raise InputError(
                f"'{clipped(str(name))}' is no {self.what}; there are: {known}. {remedy}".strip()
            )
        return self[name]

    def add(self, name: str, kind: T) -> None:
        """Add a kind, or replace one that was added before. A built-in name is refused."""
        if name in self._built_in:
            raise InputError(f"'{name}' is a built-in {self.what}. Choose another name.")
        self._added[name] = kind

    def remove(self, name: str) -> None:
        """Take out a kind that was added."""
        del self._added[name]

    __setitem__, __delitem__ = add, remove
