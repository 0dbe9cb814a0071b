"""What every peer shares: the clock, the report, and the arrays that `inputs.py` writes.

A peer is run as `SCRIPT ROUTINE ARGUMENT...`. Its last line of output is a JSON object with the
`seconds` of each run, and the figure by which to `check` its work.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")
Array = NDArray[np.float64]
Labels = Sequence[Sequence[str]]
Result = tuple[list[float], float]


def timed(work: Callable[[], T], check: Callable[[T], float]) -> Result:
    """Repeats `work` by the rule that the task passes down, and checks its last result."""
    rule = json.loads(os.environ["COMPARE_RULE"])
    seconds: list[float] = []
    while True:
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
        enough = len(seconds) >= rule["least"] and sum(seconds) > rule["total"]
        if enough or seconds[0] > rule["once"] or len(seconds) == rule["most"]:
            return seconds, float(check(result))
        del result


def arrays(path: str) -> tuple[dict[str, Any], Array]:
    """A model with the `lengths` of its sequences, and their rows one after another."""
    model = json.loads(Path(path).read_text())
    return model, np.fromfile(f"{path}.f64", "<f8").reshape(sum(model["lengths"]), -1)


def accuracy(predicted: Labels, gold: Labels) -> float:
    pairs = (zip(ours, theirs, strict=True) for ours, theirs in zip(predicted, gold, strict=True))
    return sum(a == b for sentence in pairs for a, b in sentence) / sum(map(len, gold))


def main(*routines: Callable[..., Result]) -> None:
    """Runs the routine that the command line names."""
    name, *arguments = sys.argv[1:]
    seconds, check = {routine.__name__: routine for routine in routines}[name](*arguments)
    print(json.dumps({"seconds": seconds, "check": check}))
