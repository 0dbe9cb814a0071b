"""The course of a fit."""

import sys
from collections import deque


class ConvergenceMonitor:
    """Keeps the log-likelihood before each step, and says when to stop.

    Attributes
    ----------
    history : deque
        The log-likelihoods.
    iter : int
        The steps so far.
    """

    _template = "{iter:>10d} {log_prob:>16.8f} {delta:>+16.8f}"

    def __init__(self, tol: float, n_iter: int, verbose: bool) -> None:
        self.tol, self.n_iter, self.verbose = tol, n_iter, verbose
        self.history: deque[float] = deque()
        self.iter = 0

    def _reset(self) -> None:
        self.history.clear()
        self.iter = 0

    def report(self, log_prob: float) -> None:
        """Record a step. A verbose monitor prints it to standard error."""
        if self.verbose:
            delta = log_prob - self.history[-1] if self.history else float("nan")
            print(
                self._template.format(iter=self.iter + 1, log_prob=log_prob, delta=delta),
                file=sys.stderr,
            )
        self.history.append(log_prob)
        self.iter += 1

    @property
    def stopped(self) -> str | None:
        """Why the fit ended: "converged", "likelihood fell" or "iteration limit"."""
        if len(self.history) > 1 and (gain := self.history[-1] - self.history[-2]) < self.tol:
            return (
                "likelihood fell"
                if gain < -abs(self.tol) - 1e-9 * abs(self.history[-1])
                else "converged"
            )
        return "iteration limit" if self.iter >= self.n_iter else None

    @property
    def converged(self) -> bool:
        """Whether the fit has ended, for whatever reason: see `stopped`."""
        return self.stopped is not None

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in sorted(vars(self).items()))
        return f"{type(self).__name__}({fields}, stopped={self.stopped!r})"
