"""The record of a fit. Pickles name this module and its classes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple


class LabelScore(NamedTuple):
    """One label in the held-out group: its right predictions, all of them, and its true cases."""

    match: int
    model: int
    ref: int
    precision: float | None
    recall: float | None
    f1: float | None


@dataclass
class TrainLogParser:
    """What training has reported so far."""

    featgen_percent: int = 0
    featgen_num_features: int | None = None
    featgen_seconds: float | None = None
    training_seconds: float | None = None
    storing_seconds: float | None = None
    iterations: list[dict[str, Any]] = field(default_factory=list)
    last_iteration: dict[str, Any] | None = None
    log: list[str] = field(default_factory=list)


def held_out(
    labels: Sequence[str], counts: Sequence[Sequence[int]], sequences: Sequence[int]
) -> tuple[dict[str, Any], list[str]]:
    """The scores on the held-out group, as an iteration's entries and as lines of the log."""
    scores, lines = {}, ["Performance by label (#match, #model, #ref) (precision, recall, F1):"]
    for label, (right, said, true) in zip(labels, counts, strict=True):
        rates = [right / max(said, 1), right / max(true, 1), 2 * right / max(said + true, 1)]
        scores[label] = LabelScore(right, said, true, *(rate if true else None for rate in rates))
        shown = ", ".join(f"{rate:.4f}" if true else "******" for rate in rates)
        lines.append(f"    {label}: ({right}, {said}, {true}) ({shown})")
    entries: dict[str, Any] = {"scores": scores}
    means = [sum(score[at] or 0 for score in scores.values()) / len(scores) for at in (3, 4, 5)]
    entries.update(zip(["avg_precision", "avg_recall", "avg_f1"], means, strict=True))
    lines.append("Macro-average precision, recall, F1: ({:f}, {:f}, {:f})".format(*means))
    items = [sum(count[at] for count in counts) for at in (0, 2)]
    for name, (right, total) in ("item", items), ("instance", sequences):
        entries[f"{name}_accuracy"] = Fraction(right, total)
        entries[f"{name}_accuracy_float"] = right / total
        lines.append(f"{name.title()} accuracy: {right} / {total} ({right / total:.4f})")
    return entries, lines
