"""Pawn structures, their plans, and the map of how one structure turns into another.

``tabiya.atlas`` is this package's name, and also that of the function in ``building``. Python puts the
package in the function's place as soon as it is imported, so calling the package calls the function.
"""

import sys
from collections.abc import Callable
from types import ModuleType

import lazy_loader

__getattr__, _, _ = lazy_loader.attach(__name__, submod_attrs={"building": ["atlas"]})


class _CallablePackage(ModuleType):
    @property
    def __wrapped__(self) -> Callable[..., object]:
        """The function. ``inspect.signature`` follows this."""
        return self.atlas

    def __call__(self, *arguments: object, **options: object) -> object:
        return self.__wrapped__(*arguments, **options)


sys.modules[__name__].__class__ = _CallablePackage
