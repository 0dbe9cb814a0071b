"""gensim and NLTK: reading a file, counting its pairs and scoring them; and word vectors."""

import os
from collections.abc import Iterator

from timing import Result, main, timed

MIN_COUNT = 5


def lines(path: str) -> Iterator[list[str]]:
    with open(path, encoding="utf-8") as file:
        yield from map(str.split, file)


def gensim(path: str) -> Result:
    from gensim.models.phrases import Phrases

    def work() -> Phrases:
        phrases = Phrases(lines(path), MIN_COUNT, threshold=0.5, scoring="npmi", delimiter=" ")
        phrases.export_phrases()
        return phrases

    return timed(work, lambda phrases: sum(" " in key for key in phrases.vocab))


def nltk(path: str, window: str = "1") -> Result:
    from nltk.collocations import BigramCollocationFinder
    from nltk.metrics import BigramAssocMeasures

    def work() -> int:
        gap = [None] * int(window)
        words = (word for line in lines(path) for word in [*line, *gap])
        finder = BigramCollocationFinder.from_words(words, int(window) + 1)
        distinct = len(finder.ngram_fd)
        finder.apply_freq_filter(MIN_COUNT)
        finder.nbest(BigramAssocMeasures.pmi, 20)
        return distinct

    return timed(work, float)


def word2vec(path: str, output: str) -> Result:
    from gensim.models import Word2Vec

    def work() -> int:
        vectors = Word2Vec(corpus_file=path, min_count=MIN_COUNT, workers=os.cpu_count() or 1).wv
        vectors.save_word2vec_format(output)
        return len(vectors)

    return timed(work, float)


main(gensim, nltk, word2vec)
