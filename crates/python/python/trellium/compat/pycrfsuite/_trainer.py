"""Training, and its log."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from trellium import _native
from trellium._estimator import Path
from trellium.compat.pycrfsuite._logparser import TrainLogParser, held_out
from trellium.compat.pycrfsuite._parameters import ALGORITHMS, ALIASES, Value, convert


class CRFSuiteError(Exception):
    """For programs that catch it. Faults here are a ValueError or an OSError."""


class BaseTrainer:
    """Collects labelled sequences, and trains a model on them.

    Parameters
    ----------
    algorithm : {"lbfgs", "l2sgd", "ap", "pa", "arow"}
        The trainer.
    params : dict, optional
        Its parameters; see `params` and `help`.
    verbose : bool
        Prints the log.
    """

    verbose = False
    logparser: TrainLogParser | None = None
    _data: _native.CrfsuiteData

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        # Subclasses often have an `__init__` that does not call this class's.
        trainer = super().__new__(cls)
        trainer._data = _native.CrfsuiteData()
        BaseTrainer.select(trainer, "lbfgs")
        return trainer

    def __init__(
        self,
        algorithm: str | None = None,
        params: Mapping[str, Value] | None = None,
        verbose: bool = True,
    ) -> None:
        self.select(algorithm or "lbfgs")
        self.set_params(params or {})
        self.verbose = verbose

    def select(self, algorithm: str, type: str = "crf1d") -> None:
        """Choose the algorithm, with its default parameters."""
        name = ALIASES.get(algorithm.lower(), algorithm.lower())
        if name not in ALGORITHMS or type != "crf1d":
            raise ValueError(
                f"found {algorithm!r} for {type!r}, expected one of {list(ALGORITHMS)} for 'crf1d'"
            )
        self._algorithm = name
        self._values = {key: default for key, (default, _) in ALGORITHMS[name][1].items()}

    def _about(self, name: str) -> tuple[Value, str]:
        if name not in self._values:
            raise ValueError(f"{self._algorithm} has no parameter {name!r}, only {self.params()}")
        return ALGORITHMS[self._algorithm][1][name]

    def params(self) -> list[str]:
        """The names of the algorithm's parameters."""
        return list(self._values)

    def help(self, name: str) -> str:
        """What a parameter means."""
        return self._about(name)[1]

    def get(self, name: str) -> Value:
        """A parameter's value."""
        self._about(name)
        return self._values[name]

    def set(self, name: str, value: Value) -> None:
        """Change a parameter."""
        self._values[name] = convert(value, self._about(name)[0])

    def get_params(self) -> dict[str, Value]:
        """Every parameter's value."""
        return dict(self._values)

    def set_params(self, params: Mapping[str, Value]) -> None:
        """Change some parameters."""
        for name, value in params.items():
            self.set(name, value)

    def append(self, xseq: Any, yseq: Iterable[str | bytes], group: int = 0) -> None:
        """Add a sequence of items and its labels. `train` can hold one `group` out."""
        self._data.append(xseq, list(yseq), group)

    def clear(self) -> None:
        """Forget every sequence."""
        self._data = _native.CrfsuiteData()

    def message(self, message: str) -> None:
        """Called with each line of the log."""

    def _say(self, lines: Sequence[str], event: str, *details: Any) -> None:
        for line in lines:
            self.message(line + "\n")

    def train(self, model: Path, holdout: int = -1) -> None:
        """Train, and write the model to a file. The group `holdout` is scored at each iteration."""
        if not os.path.isdir(os.path.dirname(model) or "."):
            raise FileNotFoundError(f"{model}: its folder does not exist")
        record = self.logparser = TrainLogParser()
        labels, last = self._data.labels(), time.perf_counter()
        settings = [f"{name}: {value}" for name, value in self._values.items()]

        def lap() -> float:
            nonlocal last
            before, last = last, time.perf_counter()
            return round(last - before, 3)

        def ready(weights: int) -> None:
            record.featgen_percent, record.featgen_num_features = 100, weights
            record.featgen_seconds = lap()
            self._say(["Feature generation", "type: CRF1d", *settings[:3]], "featgen_progress", 100)
            self._say(
                [
                    f"Number of features: {weights}",
                    f"Seconds required: {record.featgen_seconds}",
                    "",
                ],
                "featgen_end",
            )
            self._say([ALGORITHMS[self._algorithm][0], *settings[3:], ""], "prepared")

        def iteration(loss: float, norm: float, active: int, *counts: Any) -> None:
            scores, table = held_out(labels, *counts) if counts[1][1] else ({"scores": {}}, [])
            number, seconds = len(record.iterations) + 1, lap()
            info = {
                "num": number,
                "loss": round(loss, 6),
                "feature_norm": round(norm, 6),
                "active_features": active,
                "time": seconds,
            } | scores
            record.iterations.append(info)
            record.last_iteration = info
            lines = [
                f"***** Iteration #{number} *****",
                f"Loss: {loss:f}",
                f"Feature norm: {norm:f}",
                f"Active features: {active}",
                f"Seconds required for this iteration: {seconds:.3f}",
            ]
            self._say([*lines, *table, ""], "iteration", info)

        self._say([f"Holdout group: {holdout + 1}", ""] if holdout >= 0 else [], "start")
        numbers = {
            name: float(value) for name, value in self._values.items() if not isinstance(value, str)
        }
        group = holdout if holdout >= 0 else None
        weights, attributes = self._data.train(
            (self._algorithm, numbers), group, model, [ready, iteration]
        )
        record.training_seconds = round(sum(info["time"] for info in record.iterations), 3)
        record.storing_seconds = lap()
        self._say(
            [f"Total seconds required for training: {record.training_seconds}", ""],
            "optimization_end",
        )
        self._say(
            [
                "Storing the model",
                f"Number of active features: {weights}",
                f"Number of active attributes: {attributes}",
                f"Number of active labels: {len(labels)}",
                "",
            ],
            "end",
        )


class Trainer(BaseTrainer):
    """A `BaseTrainer` that keeps its log in `logparser`. If it is verbose, it calls an `on_` method
    with each part of the log; those print it, unless a subclass overrides them."""

    def message(self, message: str) -> None:
        """Called with each line of the log."""
        if self.logparser is not None:
            self.logparser.log.append(message)

    def _say(self, lines: Sequence[str], event: str, *details: Any) -> None:
        kept = self.logparser.log if self.logparser else []
        first = len(kept)
        super()._say(lines, event)
        if self.verbose:
            getattr(self, f"on_{event}")("".join(kept[first:]), *details)

    def _print(self, log: str, *details: Any) -> None:
        print(log, end="")

    on_start = on_featgen_progress = on_featgen_end = on_prepared = on_prepare_error = _print
    on_iteration = on_optimization_end = on_end = _print
