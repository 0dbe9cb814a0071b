"""Lists of lists."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def flatten(y: Iterable[Iterable[T]]) -> list[T]:
    """The items of all the lists, in one."""
    return [item for sequence in y for item in sequence]
