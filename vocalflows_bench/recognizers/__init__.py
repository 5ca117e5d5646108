"""Recognizers: clips in, lyrics out."""

from vocalflows_bench.recognizers.ctc import CtcRecognizer
from vocalflows_bench.recognizers.loading import load_recognizer
from vocalflows_bench.recognizers.protocol import Recognizer

__all__ = ["CtcRecognizer", "Recognizer", "load_recognizer"]
