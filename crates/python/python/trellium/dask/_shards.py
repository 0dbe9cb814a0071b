"""From what a program calls its shards to our own form of each, on the workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from trellium import HMM, Classifier, Tagger, _native
from trellium.dask._cluster import submit

try:
    from dask.delayed import Delayed, delayed
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'trellium.dask needs Dask: pip install "dask[distributed]"'
    ) from error


@dataclass
class Shard:
    """One shard, parsed. A classifier's `inputs` are its distinct labels and its width."""

    number: int
    native: Any
    inputs: Any = None

    def call(self, method: str, *arguments: Any) -> Any:
        with _naming(self.number):
            return getattr(self.native, method)(*arguments)

    def __sizeof__(self) -> int:
        """Dask sends work to where most of its data is."""
        return int(self.native.__sizeof__())


@contextmanager
def _naming(number: int) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"shard {number}: {error}") from None


def as_shards(client: Any, estimator: Any, shards: Any) -> list[Any]:
    """The arguments of `fit` for each shard, or what will compute them."""
    if hasattr(shards, "to_delayed"):
        return [delayed(_of_partition)(estimator, part) for part in shards.to_delayed()]
    if isinstance(shards, str) or not (found := list(shards)):
        raise ValueError(f"shards is {shards!r}, expected a list of one or more")
    return found


def _of_partition(estimator: Any, part: Any) -> Any:
    if len(part := part if hasattr(part, "__len__") else list(part)) == 0:
        return None
    if not isinstance(part, list):
        if isinstance(estimator, HMM):
            return (part,)
        if isinstance(estimator, Tagger):
            return part.iloc[:, 0], part[estimator.label or part.columns[-1]]
        label = estimator.label or ("label" if "label" in part else part.columns[-1])
        return part.drop(columns=label), part[label]
    if isinstance(estimator, HMM):
        return np.concatenate(part), [len(sequence) for sequence in part]
    return tuple(list(column) for column in zip(*part, strict=True))


def _parse(estimator: Any, number: int, template: bytes | None, data: Any) -> Shard | None:
    if data is None:
        return None
    arguments = data if isinstance(data, tuple) else (data,)
    with _naming(number):
        if isinstance(estimator, Classifier):
            rows, classes, width = estimator._training_data(*arguments)
            return Shard(number, _native.ClassifierShard.of(*rows, template), (classes, width))
        if isinstance(estimator, HMM):
            settings = estimator._settings()
            frames, settings.columns = estimator._training_data(*arguments)
            return Shard(number, _native.HmmShard.of(frames, settings, template))
        return Shard(number, _native.TaggerShard.of(estimator._labelled(*arguments)))


def _template(shard: Shard | None) -> bytes | None:
    return shard.native.template() if shard else None


def parse(client: Any, estimator: Any, shards: list[Any]) -> tuple[list[Any], bytes | None]:
    """A future for each shard that is not empty. The first decides what the columns are for."""
    futures, template = [], None
    for number, data in enumerate(shards):
        source = client.compute(data) if isinstance(data, Delayed) else data
        futures.append(submit(client, _parse, estimator, number, template, source))
        if template is None and not isinstance(estimator, Tagger):
            template = submit(client, _template, futures[-1]).result()
    are_filled = client.gather([submit(client, bool, future) for future in futures])
    if not any(are_filled):
        raise ValueError("every shard is empty")
    return [
        future for future, is_filled in zip(futures, are_filled, strict=True) if is_filled
    ], template
