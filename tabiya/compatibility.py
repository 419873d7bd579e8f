"""What keeps programs written against an earlier release working: former names, and results as mappings."""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)


def former_arguments(**renamed: str) -> Callable[[F], F]:
    """Let a function take each former keyword for its present one: ``@former_arguments(plan="settings")``."""

    def decorate(function: F) -> F:
        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            for former, present in renamed.items():
                if former in keywords:
                    keywords[present] = keywords.pop(former)
            return function(*arguments, **keywords)

        vars(call)["former_arguments"] = renamed
        return cast(F, call)

    return decorate


def former_fields(**renamed: str) -> Callable[[C], C]:
    """Above ``@dataclass``: each former name still reads and sets its field, and is taken as an argument."""

    def alias(present: str) -> property:
        return property(
            lambda self: getattr(self, present),
            lambda self, value: setattr(self, present, value),
            doc=f"The former name of ``{present}``.",
        )

    def decorate(cls: C) -> C:
        for former, present in renamed.items():
            setattr(cls, former, alias(present))
        cls.__init__ = former_arguments(**renamed)(cls.__init__)  # type: ignore[misc]
        return cls

    return decorate


class Record(Mapping[str, Any]):
    """A base for a dataclass that is also a read-only mapping of its fields, where a release gave a dict.

    Declare it with ``@dataclass(frozen=True, eq=False)``, so that it equals the dict with the same items.
    """

    def __getitem__(self, name: str) -> Any:
        if name not in list(self):
            raise KeyError(name)
        return getattr(self, name)

    def __iter__(self) -> Iterator[str]:
        return (field.name for field in fields(self))  # type: ignore[arg-type]

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __or__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**self, **other}

    def __ror__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**other, **self}

    def copy(self) -> dict[str, Any]:
        """The items as a dict that may be changed."""
        return dict(self)
