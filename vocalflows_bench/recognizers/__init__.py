"""Recognizers: clips in, lyrics out."""

from vocalflows_bench.recognizers.ctc import CtcRecognizer
from vocalflows_bench.recognizers.loading import lineage_of, load_recognizer, provenance_of
from vocalflows_bench.recognizers.protocol import HeardLine, Recognizer

__all__ = ["CtcRecognizer", "HeardLine", "Recognizer", "lineage_of", "load_recognizer", "provenance_of"]
