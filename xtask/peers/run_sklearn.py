"""scikit-learn's logistic regression at our objective, its recipe for text, and LIBLINEAR."""

from statistics import median

import numpy as np
import pandas
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from timing import Array, Result, main, timed


def table(path: str) -> tuple[Array, Array]:
    rows = pandas.read_csv(path)
    return rows.drop(columns="label").to_numpy(), rows["label"].to_numpy()


def fit(path: str, solver: str, penalty: str = "l2") -> Result:
    """Sparse rows are in memory before the clock starts. A table is read while it runs."""
    if path.endswith(".csv"):
        x, y = table(path)
    else:
        sparse, y = load_svmlight_file(path)
        sparse.indices, sparse.indptr = sparse.indices.astype("i4"), sparse.indptr.astype("i4")
        x = sparse

    def objective(model: LogisticRegression) -> float:
        cost = np.abs(model.coef_).sum() if penalty == "l1" else np.square(model.coef_).sum() / 2
        return float(log_loss(y, model.predict_proba(x), normalize=False) + cost)

    settings = {"solver": solver, "l1_ratio": float(penalty == "l1"), "max_iter": 1000}

    def work() -> LogisticRegression:
        rows = table(path) if path.endswith(".csv") else (x, y)
        return LogisticRegression(random_state=0, **settings).fit(*rows)

    results = []
    # On sparse rows, the threads of NumPy's and SciPy's BLAS only get in each other's way.
    for threads in (1, None) if path.endswith(".csv") else (1,):
        with threadpool_limits(threads, "blas"):
            results.append(timed(work, objective))
    return min(results, key=lambda result: median(result[0]))


def fit_text(path: str, test: str) -> Result:
    rows, held_out = (pandas.read_csv(file, keep_default_na=False) for file in (path, test))
    threadpool_limits(1, "blas")
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    pipeline = make_pipeline(make_union(words, characters), LinearSVC())
    return timed(
        lambda: pipeline.fit(rows["text"], rows["label"]),
        lambda model: model.score(held_out["text"], held_out["label"]),
    )


def liblinear(path: str) -> Result:
    """One class against the rest, by its dual solver for logistic regression."""
    from liblinear.liblinearutil import parameter, predict, problem, train

    x, y = load_svmlight_file(path)
    rows = problem(y, x)
    return timed(
        lambda: train(rows, parameter("-s 7 -B 1 -q")),
        lambda model: np.mean(predict(y, x, model, "-q")[0] == y),
    )


def predict_csv(path: str, output: str) -> Result:
    x, y = table(path)
    model = LogisticRegression().fit(x, y)

    def work() -> Array:
        probabilities: Array = model.predict_proba(table(path)[0])
        pandas.DataFrame(probabilities).to_csv(output)
        return probabilities

    return timed(work, lambda probabilities: np.mean(model.classes_[probabilities.argmax(1)] == y))


main(fit, fit_text, liblinear, predict_csv)
