"""Tagging with a CRFsuite model."""

import pathlib
import struct
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from trellium import _native
from trellium._estimator import Path

_COUNTS = "magic size type version num_features num_labels num_attrs"
_OFFSETS = "off_features off_labels off_attrs off_labelrefs off_attrrefs"


@dataclass
class ModelInfo:
    """What a model holds. Labels and attributes map to their numbers, as text."""

    header: dict[str, str]
    labels: dict[str, str]
    attributes: dict[str, str]
    transitions: dict[tuple[str, str], float]
    state_features: dict[tuple[str, str], float]


class _Closed(ValueError, RuntimeError):
    """Programs expect one or the other, depending on the method."""


class Tagger:
    """Labels sequences of items, once it has opened a model."""

    _opened: tuple[_native.Tagger, bytes] | None = None
    _items: Any = ()
    _marginals: NDArray[np.float32] | None = None

    def _open_model(self) -> tuple[_native.Tagger, bytes]:
        if self._opened is None:
            raise _Closed("the tagger has no open model")
        return self._opened

    def open(self, name: Path) -> closing[Self]:
        """Open a model's file. In a `with` statement, it is closed at the end."""
        data = pathlib.Path(name).read_bytes()
        try:
            return self.open_inmemory(data)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None

    def open_inmemory(self, value: bytes) -> closing[Self]:
        """Open the bytes of a model's file."""
        if value[:4] != b"lCRF":
            raise ValueError("it does not start as a CRFsuite model does")
        self._opened, self._marginals = (_native.Tagger(value), value), None
        return closing(self)

    def close(self) -> None:
        """Let go of the model."""
        self._opened = None

    def labels(self) -> list[str]:
        """The model's labels."""
        return self._open_model()[0].labels()

    def set(self, xseq: Any) -> None:
        """Choose the sequence for `tag`, `probability` and `marginal`."""
        is_read = isinstance(xseq, _native.ItemSequence)
        self._items, self._marginals = xseq if is_read else _native.ItemSequence(xseq), None

    def tag(self, xseq: Any = None) -> list[str]:
        """The best labels of `xseq`, or of the last sequence."""
        if xseq is not None:
            self.set(xseq)
        return self._open_model()[0].predict([self._items], 0)[0]

    def _numbers(self, labels: Sequence[str]) -> list[int]:
        known = self.labels()
        for label in set(labels).difference(known):
            raise RuntimeError(f"the model has no label {label!r}")
        return [known.index(label) for label in labels]

    def probability(self, yseq: Sequence[str]) -> float:
        """The probability of these labels for the last sequence."""
        return self._open_model()[0].probability(self._items, self._numbers(yseq))

    def marginal(self, y: str, pos: int) -> float:
        """The probability of the label `y` at one position of the last sequence."""
        if self._marginals is None:
            found = self._open_model()[0].marginals([self._items])[0]
            self._marginals = found.reshape(-1, len(self.labels()))
        if not 0 <= pos < len(self._marginals):
            raise RuntimeError(f"position {pos} is not among {len(self._marginals)} items")
        return float(self._marginals[pos, self._numbers([y])[0]])

    def info(self) -> ModelInfo:
        """The model's names and weights."""
        data = self._open_model()[1]
        labels, attributes, steps, states = _native.crfsuite_contents(data)
        counts = (
            f.decode() if isinstance(f, bytes) else str(f)
            for f in struct.unpack_from("<4sI4s4I", data)
        )
        offsets = (f"0x{offset:X}" for offset in struct.unpack_from("<5I", data, 28))
        return ModelInfo(
            dict(zip(f"{_COUNTS} {_OFFSETS}".split(), [*counts, *offsets], strict=True)),
            {name: str(number) for number, name in enumerate(labels)},
            {name: str(number) for number, name in enumerate(attributes)},
            {(labels[a], labels[b]): round(weight, 6) for a, b, weight in steps},
            {(attributes[a], labels[b]): round(weight, 6) for a, b, weight in states},
        )

    def dump(self, filename: Path | None = None) -> None:
        """Write `info` as text, to a file or to standard output."""
        info = self.info()
        parts = {"FILEHEADER": [f"  {name}: {value}" for name, value in info.header.items()]}
        for title, names in ("LABELS", info.labels), ("ATTRIBUTES", info.attributes):
            parts[title] = [f"  {number:>5}: {name}" for name, number in names.items()]
        for title, kind, weights in (
            ("TRANSITIONS", 1, info.transitions),
            ("STATE_FEATURES", 0, info.state_features),
        ):
            parts[title] = [
                f"  ({kind}) {a} --> {b}: {weight:f}" for (a, b), weight in weights.items()
            ]
        text = "".join(
            "\n".join([f"{title} = {{", *lines, "}\n\n"]) for title, lines in parts.items()
        )
        if filename is None:
            print(text, end="")
        else:
            pathlib.Path(filename).write_text(text, "utf-8")
