"""The forms in which rows reach the library."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trellium import _native
from trellium._estimator import sklearn_exception


def numbers(X: Any) -> NDArray[np.float64]:
    """`X` as an array of floats, with no copy if it is one."""
    try:
        array = np.asarray(X)
        if array.dtype.kind == "c":
            raise ValueError("Complex data not supported")
        if array.dtype == np.float64 and array.flags.carray:
            return array
        return np.require(array, np.float64, ["C", "A"])
    except (TypeError, ValueError) as error:
        error.add_note(
            "Expected rows of numbers, all of one length. Pass mixed columns as a data frame,"
            " a text as one string, and several sequences as one array with their `lengths`."
        )
        raise


def check_shape(shape: tuple[int, ...]) -> None:
    """The messages are those that scikit-learn's checks look for."""
    if len(shape) != 2:
        raise ValueError(f"X has the shape {shape}, expected rows and columns. Reshape your data")
    for count, name in zip(shape, ("sample", "feature"), strict=True):
        if count == 0:
            raise ValueError(f"X has 0 {name}(s) (shape={shape}) while a minimum of 1 is required.")


def compressed(X: Any) -> tuple[NDArray[np.uint64], NDArray[np.uint32], NDArray[np.float64]]:
    """The three arrays of a sparse matrix, by rows."""
    rows = X.tocsr()
    return rows.indptr.astype(np.uint64), rows.indices.astype(np.uint32), numbers(rows.data)


def is_texts(X: Any) -> bool:
    """Whether `X` is a list, array or series of strings."""
    return (
        hasattr(X, "__iter__")
        and not hasattr(X, "columns")
        and isinstance(next(iter(X), None), str)
    )


def cells(X: Any) -> dict[str, Any]:
    """The columns of a data frame."""
    return {str(name): column for name, column in X.items()}


def _native_column(values: Any) -> Any:
    """An array of `float64` or `int64`, or a list of strings with "" for what is missing."""
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "fi":
        return np.require(values, np.float64 if dtype.kind == "f" else np.int64, ["A", "E"])
    if hasattr(values, "notna"):
        return values.astype(str).where(values.notna(), "").tolist()
    return ["" if value is None else str(value) for value in values]


def frame_csv(columns: Any) -> bytes:
    """A data frame, or a dict of columns, as a table for the library's reader."""
    named = cells(columns)
    return _native.to_csv(list(named), [_native_column(column) for column in named.values()])


ROW = "(row)"


def to_csv(columns: Mapping[str, Any]) -> bytes:
    """As `frame_csv`, with a row number first so that no row is blank or a comment."""
    return frame_csv({ROW: np.arange(len(next(iter(columns.values())))), **columns})


def classes(y: Any) -> tuple[NDArray[Any], list[str]]:
    """The distinct labels, and the spelling of each row's."""
    if y is None:
        raise ValueError("Classifier requires y to be passed, but the target y is None")
    labels = np.asarray(y)
    if labels.shape[1:] == (1,):
        kind = sklearn_exception("DataConversionWarning", UserWarning)
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected", kind, stacklevel=3
        )
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"y has the shape {labels.shape}, expected a label for each row")
    if labels.dtype.kind == "f" and not np.all(np.isfinite(labels) & (labels == np.round(labels))):
        raise ValueError("Unknown label type: continuous, NaN or infinity; expected classes")
    return np.unique(labels), [str(label) for label in labels.tolist()]
