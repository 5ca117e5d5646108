"""Test sets and training data."""

from vocalflows_bench.corpora.cutting import clips_of
from vocalflows_bench.corpora.loading import load_corpus
from vocalflows_bench.corpora.official import OFFICIAL_SETS, official_name
from vocalflows_bench.corpora.records import AUDIO_KINDS, TASKS, Corpus, CorpusSong, Item, fingerprint_of

__all__ = [
    "AUDIO_KINDS",
    "OFFICIAL_SETS",
    "TASKS",
    "Corpus",
    "CorpusSong",
    "Item",
    "clips_of",
    "fingerprint_of",
    "load_corpus",
    "official_name",
]
