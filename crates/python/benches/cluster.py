"""Times fits on a local cluster: `python benches/cluster.py [scaling|memory|rounds]`."""

import resource
import subprocess
import sys
import time
from typing import Any

import dask
import numpy as np
from distributed import Client, LocalCluster
from trellium import HMM, Tagger
from trellium.dask import fit


def frames(seed: int) -> tuple[Any, list[int]]:
    random = np.random.default_rng(seed)
    levels = np.random.default_rng(0).normal(size=(8, 13))
    path = random.integers(8, size=25_000).repeat(10)
    return levels[path] + random.normal(size=(250_000, 13)), [100] * 2500


def sentences(seed: int, count: int = 2000) -> tuple[list[list[str]], list[list[str]]]:
    """So few words that every shard has the same features: their pairs count as vocabulary too."""
    random = np.random.default_rng(seed)
    words = random.integers(20, size=(count, 20))
    labels = (words + (random.random(words.shape) < 0.1)) % 9
    return np.char.add("w", words.astype(str)).tolist(), np.char.add(
        "T", labels.astype(str)
    ).tolist()


def timed(estimator: Any, shards: list[Any], workers: int) -> float:
    with (
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        start = time.perf_counter()
        fit(estimator, shards, client)
        return time.perf_counter() - start


def scaling() -> None:
    shards = [dask.delayed(frames)(seed) for seed in range(8)]
    model = HMM(8, mixtures=4, iterations=50, tolerance=0, restarts=1)
    one, two = (timed(model, shards, workers) for workers in (1, 2))
    print(f"one worker {one:.1f} s, two {two:.1f} s: {one / two:.2f} times as fast")


def memory(count: str = "") -> None:
    """The peak of a process never falls, so each size has its own."""
    if not count:
        for size in "4", "40":
            subprocess.run([sys.executable, __file__, "memory", size], check=True)
        return
    shards = [dask.delayed(sentences)(seed) for seed in range(int(count))]
    timed(Tagger("crf", epochs=3), shards, 2)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"{count} shards: the driver and the scheduler peak at {peak:.0f} MB")


def rounds() -> None:
    """On shards so small that their own work is next to nothing."""
    for count in 2, 16:
        shards = [dask.delayed(sentences)(seed, 20) for seed in range(count)]
        few, many = (timed(Tagger("crf", epochs=n, tolerance=0), shards, 2) for n in (2, 32))
        print(f"{count} shards: {(many - few) / 30 * 1000:.0f} ms an iteration")


if __name__ == "__main__":
    name, *arguments = sys.argv[1:] or ["scaling"]
    {"scaling": scaling, "memory": memory, "rounds": rounds}[name](*arguments)
