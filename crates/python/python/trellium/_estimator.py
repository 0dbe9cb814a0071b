"""What every model shares: scikit-learn's protocol, files, pickles and progress."""

import html
import inspect
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

if TYPE_CHECKING:
    from trellium._native import _Saved

Path = str | PathLike[str]
Model = TypeVar("Model", bound="_Saved")


def sklearn_exception(name: str, base: type[Any]) -> type[Any]:
    """scikit-learn's subclass of `base`, if the program uses scikit-learn and so may catch it."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, base)


@contextmanager
def progress() -> Iterator[Callable[[int, float], None]]:
    """Shows each iteration on standard error, once a fit has taken a few seconds."""
    due, width = time.monotonic() + 3, 0

    def show(iteration: int, objective: float) -> None:
        nonlocal due, width
        is_watched = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        if is_watched and time.monotonic() > due:
            line = f"iteration {iteration}: {objective:.3f}".ljust(width)
            due, width = time.monotonic() + 0.1, len(line)
            print(line, end="\r", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if width:
            print(" " * width, end="\r", file=sys.stderr, flush=True)


class Parameters:
    """scikit-learn's protocol, for a class that keeps the arguments of `__init__` by name."""

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        own = inspect.signature(cls).parameters.values()
        return {p.name: p.default for p in own if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, by name."""
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Change some settings."""
        for name in params.keys() - self._defaults().keys():
            raise ValueError(f"{type(self).__name__} has no parameter {name!r}")
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def __repr__(self) -> str:
        defaults, own = self._defaults(), self.get_params().items()
        changed = (
            f"{name}={value!r}" for name, value in own if repr(value) != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(changed)})"


class Estimator(Parameters, Generic[Model]):
    """A dataclass of settings, and after `fit` or `load` a native model."""

    _native_type: ClassVar[Any]

    @property
    def _model(self) -> Model:
        if not self.__sklearn_is_fitted__():
            name = type(self).__name__
            raise sklearn_exception("NotFittedError", ValueError)(f"this {name} is not fitted yet")
        model: Model = vars(self)["_fitted"]
        return model

    def _adopt(self, model: Model, objective: float | None = None) -> Self:
        self._fitted, self.objective_ = model, objective
        return self

    def _summary(self) -> dict[str, object]:
        return {}

    def save(self, path: Path) -> None:
        """Save the model as a file that the `trellium` command opens too."""
        self._model.save(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Load a model that was saved here or by the command. Its settings are the defaults."""
        return cls()._adopt(cls._native_type.load(path))

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        fitted = {"_fitted": self._model.to_bytes()} if self.__sklearn_is_fitted__() else {}
        return vars(self) | fitted

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_fitted" in state:
            self._fitted = self._native_type(state["_fitted"])

    def _repr_html_(self) -> str:
        facts = self._summary() if self.__sklearn_is_fitted__() else {}
        cells = ((html.escape(name), html.escape(str(value))) for name, value in facts.items())
        rows = "".join(
            f"<tr><th>{name}</th><td><pre>{value}</pre></td></tr>" for name, value in cells
        )
        return f"<table><caption>{html.escape(repr(self))}</caption>{rows}</table>"
