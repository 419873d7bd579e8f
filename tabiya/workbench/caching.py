"""A cache for results that several requests may want at the same moment."""

import threading
from collections.abc import Callable, Hashable
from functools import cache, lru_cache, partial
from typing import TypeVar

R = TypeVar("R")


def shared_cache(size: int, function: Callable[..., R]) -> Callable[..., R]:
    """Like ``lru_cache``, but a thread waits for a result that another is working out already."""
    guard = threading.Lock()

    @lru_cache(size)
    def slot(*arguments: Hashable) -> tuple[threading.Lock, Callable[[], R]]:
        return threading.Lock(), cache(partial(function, *arguments))

    def cached(*arguments: Hashable) -> R:
        with guard:
            lock, result = slot(*arguments)
        with lock:
            return result()

    return cached
