"""Lyrics as a row of numbers (section 3.3): the length of each token's word2vec vector."""

import re
import unicodedata
import zlib
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

import numpy as np

from vocalflows_data.errors import SetupError
from vocalflows_data.lyrics import parse_lyrics, spoken_words
from vocalflows_ga.statistical.gaussian import Floats

MAX_TOKENS = 700
Sentences = Sequence[Sequence[str]]
_MARKS = ("?", "!")


def tokenize(lyrics: str) -> list[list[str]]:
    """Each line's sung words, with every "?" and "!" as a token. Tags go, and repeats are written out."""
    sentences = []
    for line in parse_lyrics(lyrics).lines:
        pieces = re.findall(r"[?!]|[^\s?!]+", unicodedata.normalize("NFKC", line.text))
        tokens = [word for piece in pieces for word in ([piece] if piece in _MARKS else spoken_words(piece))]
        if set(tokens).difference(_MARKS):
            sentences.append(tokens)
    return sentences


def tokens_of(sentences: Sentences) -> list[str]:
    return [token for sentence in sentences for token in sentence]


def word2vec_class() -> Any:
    try:
        from gensim.models import Word2Vec
    except ImportError as error:
        raise SetupError(
            'Training needs gensim: run `pip install ".[statistical]"` in the VocalFlows folder.'
        ) from error
    return Word2Vec


def learn_magnitudes(sentences: Sentences, seed: int) -> dict[str, float]:
    """By token, in alphabetical order. The paper names only skip-gram, so the sizes are gensim's defaults."""
    # A second worker would make the result depend on timing, and Python's own hash on the process.
    vectors = word2vec_class()(
        sentences, sg=1, min_count=1, seed=seed, workers=1, hashfxn=lambda token: zlib.crc32(token.encode())
    ).wv
    return {token: float(np.linalg.norm(vectors[token])) for token in sorted(vectors.index_to_key)}


def embed(sentences: Sentences, magnitudes: Mapping[str, float]) -> Floats:
    """The first `MAX_TOKENS` magnitudes, padded with zeros. An unknown token gets the median one."""
    typical = median(magnitudes.values())
    row = [magnitudes.get(token, typical) for token in tokens_of(sentences)[:MAX_TOKENS]]
    return np.pad(np.array(row, np.float64), (0, MAX_TOKENS - len(row)))
