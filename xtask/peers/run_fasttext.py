"""fastText's supervised classifier, with the settings of its own tutorial."""

import os

import fasttext
import pandas

from timing import Result, main, timed


def fit(path: str, test: str, scratch: str) -> Result:
    """The rows are in fastText's own format before the clock starts."""
    for source, target in (path, scratch), (test, f"{scratch}.test"):
        rows = pandas.read_csv(source, keep_default_na=False, dtype=str)
        lines = "__label__" + rows["label"] + " " + rows["text"].str.lower()
        with open(target, "w", encoding="utf-8") as file:
            file.writelines(" ".join(line.split()) + "\n" for line in lines)
    settings = {"epoch": 25, "lr": 1.0, "wordNgrams": 2, "bucket": 200_000, "dim": 50}
    return timed(
        lambda: fasttext.train_supervised(scratch, thread=os.cpu_count(), verbose=0, **settings),
        lambda model: model.test(f"{scratch}.test")[1],
    )


main(fit)
