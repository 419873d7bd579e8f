"""Pawn structures, their plans, and the map of how one structure turns into another.

``tabiya.atlas`` names both this package and the function in ``building``. So at run time it is always the
package, and calling the package calls the function. Type checkers see the function.
"""

import importlib
import sys
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING


class _CallablePackage(ModuleType):
    @property
    def __wrapped__(self) -> Callable[..., object]:
        """The function, which ``inspect.signature`` and ``inspect.unwrap`` look for here."""
        return importlib.import_module("tabiya.atlas.building").atlas

    def __call__(self, *arguments: object, **options: object) -> object:
        return self.__wrapped__(*arguments, **options)


if TYPE_CHECKING:
    from tabiya.atlas.building import atlas as atlas
else:
    atlas = sys.modules[__name__]
    atlas.__class__ = _CallablePackage
