"""Stand-ins for python-crfsuite, sklearn-crfsuite and hmmlearn, with their names and defaults."""

import importlib
import pkgutil
import sys

__all__ = ["install"]


def install() -> None:
    """Make `import pycrfsuite`, `sklearn_crfsuite` and `hmmlearn` give the stand-ins from now on.

    That holds in other people's packages and in pickles too. Call it before they are imported.

    Examples
    --------
    >>> install()
    >>> from hmmlearn.hmm import GaussianHMM
    >>> GaussianHMM.__module__.split(".")[0]
    'trellium'
    """
    for module in pkgutil.walk_packages(__path__, f"{__name__}."):
        alias = module.name.removeprefix(f"{__name__}.")
        sys.modules[alias] = importlib.import_module(module.name)
