"""Rounds over the shards: questions go out, and answers merge in a tree, in a fixed order."""

import functools
import hashlib
import os
import pathlib
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trellium import _native
from trellium._estimator import Path

# The children of a node of the tree.
FAN = 8
Vector = NDArray[Any]


def _on_one_core(work: Callable[..., Any], *arguments: Any) -> Any:
    _native.keep_to_one_core()
    return work(*arguments)


def submit(client: Any, work: Callable[..., Any], *arguments: Any) -> Any:
    """A future. Its key names the work, by which Dask learns how long each kind takes."""
    name = getattr(work, "__name__", "merge").strip("_")
    kind = arguments[1] if name == "call" else name
    return client.submit(_on_one_core, work, *arguments, key=f"{kind}-{os.urandom(16).hex()}")


def _groups(items: Sequence[Any]) -> list[list[Any]]:
    return [list(items[first : first + FAN]) for first in range(0, len(items), FAN)]


def reduce(client: Any, merge: Callable[[list[Any]], Any], parts: list[Any]) -> Any:
    """The result of merging some futures, in order."""
    if not parts:
        raise ValueError("there is nothing to merge")
    while len(parts) > 1:
        parts = [submit(client, merge, group) for group in _groups(parts)]
    return parts[0].result()


def _call(shard: Any, method: str, *arguments: Any) -> Any:
    return shard.call(method, *arguments)


def _evaluate(shard: Any, weights: Vector, *shared: Any) -> Any:
    return shard.call("evaluate", _aligned(weights), *shared)


def _aligned(array: Vector) -> Vector:
    """An array that came over the network may start at any byte."""
    return np.require(array, requirements=["C", "A"])


def _same(value: Any) -> Any:
    return value


def _union(places: list[Vector]) -> Vector:
    return np.unique(np.concatenate(places))


def _add(size: int, places: list[Vector], sums: list[tuple[float, Vector]]) -> tuple[float, Vector]:
    gradient = np.zeros(size, sums[0][1].dtype)
    for own, (_, slopes) in zip(places, sums, strict=True):
        gradient[own] += slopes
    return sum(loss for loss, _ in sums), gradient


class Checkpoint:
    """Shows a fit's progress, and keeps it in a file under a digest of the data."""

    def __init__(self, path: Path | None, show: Callable[[int, float], None]) -> None:
        self.path, self.show = None if path is None else pathlib.Path(path), show
        self.header, self.due = b"", 0.0

    def resume(self, summary: bytes) -> bytes | None:
        """The state that an earlier fit reached, on the data that has this `summary`."""
        self.header = b"trellium checkpoint " + hashlib.sha256(summary).digest()
        if self.path is None or not self.path.exists():
            return None
        saved = self.path.read_bytes()
        if not saved.startswith(self.header):
            raise ValueError(f"{self.path} is no checkpoint of these shards; name another file")
        return saved[len(self.header) :]

    def keep(self, state: bytes) -> None:
        """Write the state, as often as takes a twentieth of the time."""
        if self.path is None or (started := time.monotonic()) < self.due:
            return
        partial = self.path.with_name(f"{self.path.name}.{os.getpid()}.partial")
        partial.write_bytes(self.header + state)
        partial.replace(self.path)
        self.due = started + 20 * (time.monotonic() - started)


class Cluster:
    """The parsed shards of one fit. The library calls `ask`, `sum` and `reached`."""

    def __init__(self, client: Any, shards: list[Any], checkpoint: Checkpoint) -> None:
        self.client, self.shards, self.checkpoint = client, shards, checkpoint
        self.shared: list[Any] = []

    def share(self, message: bytes) -> None:
        """Give a `message` to every later call on the shards, after its own arguments."""
        self.shared.append(submit(self.client, _same, message))

    def each(self, method: str, *arguments: Any, own: Sequence[Any] = ()) -> list[Any]:
        """A future for each shard's answer. Each may get an argument of its `own` too."""
        return [
            submit(self.client, _call, shard, method, *arguments, *own[at : at + 1], *self.shared)
            for at, shard in enumerate(self.shards)
        ]

    def total(self, method: str, *arguments: Any, own: Sequence[Any] = ()) -> bytes:
        """The shards' answers, merged."""
        merge = functools.partial(_native.merge, method)
        return bytes(reduce(self.client, merge, self.each(method, *arguments, own=own)))

    def ask(self, method: str, question: bytes) -> bytes:
        """As `total`. The question is sent once, and the workers pass it on."""
        return self.total(method, submit(self.client, _same, question))

    @functools.cached_property
    def _tree(self) -> list[tuple[list[Any], list[Any]]]:
        """By level from the top: where each node's weights lie in its parent's, and how many.

        A node has the weights that the shards below it use. These arrays stay on the workers.
        """
        places = self.each("places")
        levels: list[tuple[list[Any], list[Any]]] = []
        while True:
            sizes = [submit(self.client, len, own) for own in places]
            if len(places) <= FAN:
                return [(places, sizes), *reversed(levels)]
            parents = [submit(self.client, _union, group) for group in _groups(places)]
            within = [
                submit(self.client, np.searchsorted, parents[at // FAN], own)
                for at, own in enumerate(places)
            ]
            levels.append((within, sizes))
            places = parents

    def sum(self, weights: Vector) -> tuple[float, Vector]:
        """The loss and its gradient. Weights go down the tree, and gradients come up."""
        parts = [submit(self.client, _same, weights)]
        for places, _ in self._tree:
            parts = [
                submit(self.client, np.take, parts[at // FAN], own) for at, own in enumerate(places)
            ]
        parts = [
            submit(self.client, _evaluate, *pair, *self.shared)
            for pair in zip(self.shards, parts, strict=True)
        ]
        above = [[len(weights)], *(sizes for _, sizes in self._tree[:-1])]
        for (places, _), sizes in reversed(list(zip(self._tree, above, strict=True))):
            nodes = zip(sizes, _groups(places), _groups(parts), strict=True)
            parts = [submit(self.client, _add, *node) for node in nodes]
        loss, gradient = parts[0].result()
        return loss, _aligned(gradient)

    def reached(self, iteration: int, objective: float, state: bytes) -> None:
        """Show an iteration, and keep its state."""
        self.checkpoint.show(iteration, objective)
        self.checkpoint.keep(state)
