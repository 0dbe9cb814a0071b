"""Training on a Dask cluster, when the data is too much for one machine."""

import functools
import warnings
from collections.abc import Iterable
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from trellium import HMM, Classifier, Counts, Tagger, _native
from trellium._estimator import Path, progress
from trellium.dask._cluster import Checkpoint, Cluster, reduce, submit
from trellium.dask._shards import as_shards, parse

__all__ = ["count", "fit"]

Model = TypeVar("Model", HMM, Tagger, Classifier)


def fit(estimator: Model, shards: Any, client: Any, checkpoint: Path | None = None) -> Model:
    """Fit an `HMM`, a CRF `Tagger` or a `Classifier` on shards that stay on the workers.

    The same shards give the same model with any number of workers.

    Parameters
    ----------
    estimator : HMM, Tagger or Classifier
        The settings. It is fitted in place.
    shards : list, Dask bag or Dask data frame
        A list holds paths, or delayed values or futures that each give the arguments of `fit`.
        A bag holds pairs of an input and its labels, or for an HMM arrays of frames. A data frame
        has a classifier's `label` column, an HMM's `sequence` column, or a tagger's lists of
        tokens and of labels.
    client : distributed.Client
        The cluster.
    checkpoint : path, optional
        A file that keeps the fit's progress. If it exists, the fit goes on from it.

    Returns
    -------
    The estimator.
    """
    if isinstance(estimator, Tagger) and estimator.algorithm != "crf":
        raise ValueError(
            f"the {estimator.algorithm} takes one sentence at a time, and cannot be "
            "spread over workers; use the CRF, algorithm='crf'"
        )
    if isinstance(estimator, Tagger) and estimator.start is not None:
        raise ValueError("on a cluster a tagger cannot go on from another; see checkpoint=")
    if isinstance(estimator, Classifier) and estimator.l2 == "auto":
        raise ValueError("l2='auto' cross-validates in one process; on a cluster, give a number")
    blank: Any = type(estimator)(**estimator.get_params())
    with progress() as show, warnings.catch_warnings():
        # The weights travel in the graph, from which Dask can send them again if a worker dies.
        warnings.filterwarnings("ignore", "Sending large graph")
        parsed, template = parse(client, blank, as_shards(client, blank, shards))
        cluster = Cluster(client, parsed, Checkpoint(checkpoint, show))
        if isinstance(estimator, HMM):
            return estimator._finish(*_fit_hmm(cluster, blank._settings(), template))
        if isinstance(estimator, Tagger):
            return estimator._adopt(*_fit_tagger(cluster, blank))
        estimator._adopt(*_fit_classifier(cluster, blank._settings()))
        inputs = client.gather([submit(client, _inputs, shard) for shard in parsed])
        own = [classes for classes, _ in inputs if classes is not None]
        classes = np.unique(np.concatenate(own)) if len(own) == len(inputs) else None
        return estimator._with_inputs(classes, inputs[0][1])


def _inputs(shard: Any) -> Any:
    return shard.inputs


def _fit_hmm(
    cluster: Cluster, settings: Any, template: Any
) -> tuple[_native.Hmm, float, list[str]]:
    *starts, total = accumulate(cluster.client.gather(cluster.each("__len__")), initial=0)
    sample = cluster.total("sample", settings, total, own=starts)
    return _native.HmmShard.fit(
        cluster, settings, cluster.checkpoint.resume(sample), template, sample
    )


def _fit_tagger(cluster: Cluster, settings: Any) -> tuple[_native.Tagger, float]:
    is_first = [number == 0 for number in range(len(cluster.shards))]
    outline = _native.TaggerShard.complete(
        cluster.total("outline", settings, own=is_first), settings
    )
    cluster.share(outline)
    census = cluster.total("census")
    cluster.share(census)
    return _native.TaggerShard.fit(
        cluster, settings, cluster.checkpoint.resume(outline + census), outline, census
    )


def _fit_classifier(cluster: Cluster, settings: Any) -> tuple[_native.Classifier, float]:
    outline = _native.ClassifierShard.complete(cluster.total("columns"), settings)
    cluster.share(outline)
    census = cluster.total("census")
    return _native.ClassifierShard.fit(
        cluster, settings, cluster.checkpoint.resume(outline + census), outline, census
    )


def count(paths: Iterable[Path], client: Any, **options: Any) -> Counts:
    """Count each file on a worker, and merge the tables in a tree.

    Parameters
    ----------
    paths : list of paths
        Files or folders that every worker can read.
    client : distributed.Client
        The cluster.
    **options
        The parameters of `Counts`.
    """
    tables = [submit(client, Counts(**options).fit, path) for path in paths]
    merged: Counts = reduce(client, functools.partial(functools.reduce, Counts.merge), tables)
    return merged
