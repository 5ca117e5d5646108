"""Test sets and training data."""

from vocalflows_bench.corpora.records import AUDIO_KINDS, TASKS, Corpus, CorpusSong, Item, fingerprint_of

__all__ = ["AUDIO_KINDS", "TASKS", "Corpus", "CorpusSong", "Item", "fingerprint_of"]
