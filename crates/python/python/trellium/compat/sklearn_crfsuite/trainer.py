"""A trainer with a short log."""

from typing import Any

from trellium.compat.pycrfsuite import Trainer


class LinePerIterationTrainer(Trainer):
    """Prints one line for each iteration."""

    def on_iteration(self, log: str, *details: Any) -> None:
        """Print the loss, and any scores on the held-out group."""
        line = "Iter {num:<3} time={time:<5.2f} loss={loss:<8.2f} active={active_features:<5}"
        if details[0]["scores"]:
            line += " F1={avg_f1:.3f} accuracy={item_accuracy_float:.3f}"
        print(line.format(**details[0]))
