"""Writes the jobs' inputs: `inputs.py FOLDER DATASETS CORPORA NAME...`, where CORPORA may be empty.

Beside each file goes NAME.size, its count of tokens, frames or rows. It is written last.
"""

import gzip
import io
import json
import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from timing import Array

Sentences = list[list[list[str]]]
Frames = tuple[Array, list[int]]
GREEK = str.maketrans("abcdefghijklmnopqrstuvwxyz", "αβψδεφγηιξκλμνοπϊρστθωςχυζ")


def read(path: Path) -> str:
    if path.exists():
        return path.read_text(encoding="utf-8")
    return gzip.decompress(Path(f"{path}.gz").read_bytes()).decode()


def rows(path: Path, separator: str = "\t") -> Sentences:
    """The cells of each line of each sentence."""
    blocks = groupby(read(path).split("\n"), bool)
    return [[line.split(separator) for line in lines] for filled, lines in blocks if filled]


def features(words: Sequence[str]) -> list[list[str]]:
    """Twenty features a token: the word, its affixes and shape, and its neighbours."""
    lower = ["<s>", "<s>", *(word.lower() for word in words), "</s>", "</s>"]

    def token(at: int, word: str) -> list[str]:
        far_left, left, this, right, far_right = lower[at : at + 5]
        shape = f"{word[:1].isupper():d}{word.isupper():d}{word.isdigit():d}{'-' in word:d}"
        values = [word, this, far_left, left, right, far_right, f"{left}|{this}", f"{this}|{right}"]
        values += [this[:n] for n in (1, 2, 3)] + [this[-n:] for n in (1, 2, 3, 4)]
        values += [shape, str(len(word)), left[-3:], right[-3:], ""]
        return [f"{number}={value}" for number, value in enumerate(values)]

    return [token(at, word) for at, word in enumerate(words)]


def items(sentences: Sentences) -> Sentences:
    """(word, label) rows as CRFsuite's items, with nothing that would need an escape."""
    plain = str.maketrans(":\\", ";/")
    words = ([word.translate(plain) for word, _ in s] for s in sentences)
    return [
        [[label.replace(":", "COLON"), *item] for (_, label), item in zip(s, made, strict=True)]
        for s, made in zip(sentences, map(features, words), strict=True)
    ]


def relabel(sentences: Sentences, label: Callable[[str, str], object]) -> Sentences:
    return [[[word, str(label(word, tag))] for word, tag in s] for s in sentences]


def series(lengths: list[int], dimensions: int, states: int) -> Frames:
    """Noise round a level that changes every ten frames."""
    random, count = np.random.default_rng(0), sum(lengths)
    path = random.integers(states, size=count // 10 + 1).repeat(10)[:count]
    levels = random.normal(0, 3 / dimensions**0.5, (states, dimensions))
    return (levels[path] + random.normal(size=(count, dimensions))).round(4), lengths


class Input:
    """One file to write. Each writer returns its size."""

    def __init__(self, path: Path, datasets: Path, corpora: Path | None) -> None:
        self.path, self.datasets, self.corpora = path, datasets, corpora
        self.random = np.random.default_rng(0)

    def lines(self, lines: Iterable[str]) -> None:
        self.path.write_text("".join(f"{line}\n" for line in lines), "utf-8", newline="\n")

    def columns(self, sentences: Sentences) -> str:
        self.lines(line for s in sentences for line in [*map("\t".join, s), ""])
        return f"{sum(map(len, sentences))} tokens"

    def text(self, text: str) -> str:
        self.lines([text.rstrip("\n")])
        return f"{len(text.split())} tokens"

    def svmlight(self, sentences: Sentences) -> str:
        labels: dict[str, int] = {}
        ids: dict[str, int] = {}

        def line(label: str, *names: str) -> str:
            present = sorted(ids.setdefault(name, len(ids) + 1) for name in names)
            return f"{labels.setdefault(label, len(labels))} {':1 '.join(map(str, present))}:1"

        self.lines(line(*item) for s in items(sentences) for item in s)
        return f"{sum(map(len, sentences))} rows"

    def table(self, values: Array, *last: str) -> str:
        names = [f"x{column}" for column in range(values.shape[1] - len(last))]
        np.savetxt(self.path, values, "%.6g", ",", header=",".join([*names, *last]), comments="")
        return f"{len(values)} rows"

    def dense(self, count: int) -> str:
        """Five classes over 40 correlated columns of unit variance."""
        x = self.random.normal(size=(count, 40)) @ self.random.normal(size=(40, 40))
        x = (x - x.mean(0)) / x.std(0)
        scores = x @ self.random.normal(0, 0.3, (40, 5)) + self.random.gumbel(size=(count, 5))
        return self.table(np.column_stack([x, scores.argmax(1)]), "label")

    def texts(self, name: str) -> str:
        """A named set of labelled texts, or without the corpora, the project's two genres."""
        name, is_test = name.removesuffix("-test"), name.endswith("-test")
        if not self.corpora:
            return self.genres(is_test)
        folder = self.corpora / ("senseval-line" if name == "senses" else f"texts/{name}")
        rows = read(folder / ("test.csv" if is_test else "train.csv")).rstrip().split("\n")[1:]
        self.lines(["label,text", *rows])
        return f"{len(rows)} rows"

    def genres(self, half: int) -> str:
        files = {"prose": "text.txt", "tweet": "tweets.txt"}
        cases = [
            label + ',"' + line.replace('"', '""') + '"'
            for label, file in files.items()
            for line in read(self.datasets / file).splitlines()[half::2]
        ]
        self.lines(["label,text", *cases])
        return f"{len(cases)} rows"

    def arrays(self, values: Array, lengths: list[int], **model: object) -> None:
        values.astype("<f8").tofile(f"{self.path}.f64")
        self.lines([json.dumps({**model, "lengths": lengths}, default=np.ndarray.tolist)])

    def chain(self, labels: int, batch: bool) -> str:
        count = min(200, 1 + 60_000 // labels**2)
        lengths = self.random.integers(5, 41, 10_000).tolist() if batch else [1000] * count
        scores = self.random.normal(0, 2, (sum(lengths), labels))
        self.arrays(scores, lengths, transitions=self.random.normal(size=(labels, labels)))
        return f"{sum(lengths)} tokens"

    def hmm(self, data: Frames, states: int, mixtures: int, form: str, gaps: float = 0) -> str:
        """Frames, and a start whose means are some of them and whose covariances are theirs."""
        frames, lengths = data
        covariance = np.atleast_2d(np.cov(frames.T))
        covariance = np.diag(np.diag(covariance)) if form == "diag" else covariance
        self.arrays(
            np.where(self.random.random(frames.shape) < gaps, np.nan, frames),
            lengths,
            covariance=form,
            start=np.full(states, 1 / states),
            transitions=0.8 * np.eye(states) + 0.2 / states,
            weights=np.full((states, mixtures), 1 / mixtures),
            means=self.random.choice(frames, (states, mixtures), replace=False),
            covariances=np.tile(covariance, (states, mixtures, 1, 1)),
        )
        return f"{len(frames)} frames"

    def discrete(self, family: str, columns: int, states: int = 8) -> str:
        """Whole numbers from regimes of 25 frames, and a random start of this family."""
        lengths = [100] * 2000
        regimes = np.repeat(self.random.integers(states, size=sum(lengths) // 25), 25)
        rates = self.random.uniform(1, 12, (2, states, columns))
        frames = np.minimum(self.random.poisson(rates[0][regimes]), 19).astype(float)
        if family == "poisson":
            settings, parameters = [], rates[1].T[:, :, None]
        else:
            settings, parameters = list(range(20)), self.random.dirichlet([5] * 20, (1, states))
        self.arrays(
            frames,
            lengths,
            start=np.full(states, 1 / states),
            transitions=0.8 * np.eye(states) + 0.2 / states,
            means=np.zeros((states, columns)),
            covariances=np.ones(states),
            families=[
                {"column": at, "family": family, "settings": settings, "parameters": own.tolist()}
                for at, own in enumerate(parameters)
            ],
        )
        return f"{len(frames)} frames"

    def pos(self, part: str = "train") -> Sentences:
        return rows(self.datasets / f"pos/{part}.txt")

    def names(self) -> Sentences:
        return [[[row[0], row[-1]] for row in s] for s in rows(self.datasets / "names/train.txt")]

    def chunks(self, part: str) -> Sentences:
        if self.corpora:
            return rows(self.corpora / f"conll2000/{part}.crfsuite")
        return items(self.pos(part)[:500])

    def treebank(self) -> Sentences:
        if not self.corpora:
            return self.pos()[:200]
        sentences = rows(self.corpora / "ud-ewt/train.conllu")
        return [[[row[1], row[3]] for row in s if row[0].isdigit()] for s in sentences]

    def entities(self, part: str) -> Sentences:
        """Words, parts of speech and names."""
        if self.corpora:
            return rows(self.corpora / f"conll2002-spanish/{part}.txt", " ")
        return [
            [[row[0], "X", row[-1]] for row in s] for s in rows(self.datasets / f"names/{part}.txt")
        ]

    def morphology(self, part: str) -> Sentences:
        """Words with hundreds of labels."""
        if not self.corpora:
            return relabel(self.pos(part)[:400], lambda word, tag: tag + word[-1].lower())
        sentences = rows(self.corpora / f"ud-hungarian/{part}.conllu")
        return [[[row[1], row[5]] for row in s if row[0].isdigit()] for s in sentences]

    def named(self) -> Sentences:
        return [[[row[0], row[-1]] for row in s] for s in self.entities("train")]

    def speech(self) -> Frames:
        if not self.corpora:
            return series(self.random.integers(20, 66, 400).tolist(), 13, 8)
        text = io.StringIO(read(self.corpora / "spoken-digits/train.csv"))
        cells = np.loadtxt(text, str, delimiter=",", skiprows=1)
        return cells[:, 2:].astype(float), [len(list(run)) for _, run in groupby(cells[:, 0])]

    def prose(self) -> str:
        """The words of the tagged corpus and of the tweets, a sentence a line."""
        sentences = (" ".join(word for word, _ in s) for s in self.pos() + self.pos("test"))
        return "\n".join([*sentences, read(self.datasets / "tweets.txt")])

    def english(self) -> str:
        return read(self.corpora / "english-7m.txt") if self.corpora else self.prose()

    def write(self) -> str:
        kind, _, labels = self.path.stem.partition("-")
        if kind in ("chain", "batch"):
            return self.chain(int(labels), kind == "batch")
        if kind == "texts":
            return self.texts(labels)
        writers: dict[str, Callable[[], str]] = {
            "train.crfsuite": lambda: self.columns(self.chunks("train")),
            "test.crfsuite": lambda: self.columns(self.chunks("test")),
            "one.crfsuite": lambda: self.columns(self.chunks("train")[:1]),
            "names.crfsuite": lambda: self.columns(items(self.names()[:300])),
            "2.crfsuite": lambda: self.columns(
                items(relabel(self.pos()[:1000], lambda _, tag: tag.startswith("N")))
            ),
            "300.crfsuite": lambda: self.columns(
                items(relabel(self.pos()[:80], lambda word, _: int.from_bytes(word.encode()) % 300))
            ),
            "entities.txt": lambda: self.columns(self.entities("train")),
            "entities-test.txt": lambda: self.columns(self.entities("test")),
            "named.txt": lambda: self.columns(self.named()),
            "unbroken.txt": lambda: self.columns([[row for s in self.named() for row in s]]),
            "morphology.txt": lambda: self.columns(self.morphology("train")),
            "morphology-test.txt": lambda: self.columns(self.morphology("test")),
            "calls.json": lambda: self.hmm(series([10_000], 6, 5), 5, 1, "diag"),
            "pos.txt": lambda: self.columns(self.pos()),
            "pos-few.txt": lambda: self.columns(self.pos()[:300]),
            "pos-test.txt": lambda: self.columns(self.pos("test")),
            "pos-short.txt": lambda: self.columns([s for s in self.pos("test") if len(s) <= 12]),
            "pos-greek.txt": lambda: self.columns(
                [[[word.translate(GREEK), tag] for word, tag in s] for s in self.pos()[:300]]
            ),
            "plain.txt": lambda: self.text(
                "\n".join(" ".join(word for word, _ in s) for s in self.pos("test"))
            ),
            "full.json": lambda: self.hmm(self.speech(), 8, 4, "full"),
            "diag.json": lambda: self.hmm(self.speech(), 8, 4, "diag"),
            "gaps.json": lambda: self.hmm(series([50] * 400, 13, 8), 8, 4, "full", gaps=0.05),
            "long.json": lambda: self.hmm(series([1_000_000], 1, 4), 4, 1, "diag"),
            "scalars.json": lambda: self.hmm(series([30] * 5000, 1, 3), 3, 1, "diag"),
            "categorical.json": lambda: self.discrete("categorical", 1),
            "poisson.json": lambda: self.discrete("poisson", 3),
            "wide.json": lambda: self.hmm(series([100] * 200, 64, 4), 4, 1, "full"),
            "series.json": lambda: self.hmm(series([100_000], 6, 5), 5, 1, "full"),
            "series.csv": lambda: self.table(series([100_000], 6, 5)[0]),
            "tiny.csv": lambda: self.table(series([50], 6, 5)[0]),
            "english.txt": lambda: self.text(self.english()),
            "prose.txt": lambda: self.text(self.prose()),
            "greek.txt": lambda: self.text(self.prose().translate(GREEK)),
            "tiny.txt": lambda: self.text("Time flies like an arrow ."),
            "tokens.svm": lambda: self.svmlight(self.treebank()),
            "names.svm": lambda: self.svmlight(self.names()[:400]),
            "few.svm": lambda: self.svmlight(relabel(self.pos()[:25], lambda _, tag: tag[0])),
            "dense.csv": lambda: self.dense(50_000),
        }
        return writers[self.path.name]()


if __name__ == "__main__":
    folder, datasets, corpora, *names = sys.argv[1:]
    for name in names:
        size = Input(Path(folder, name), Path(datasets), Path(corpora) if corpora else None).write()
        Path(folder, f"{name}.size").write_text(size)
