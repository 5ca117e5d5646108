"""Whole songs to lyrics, with any recognizer."""

from vocalflows_bench.transcription.files import DEFAULT_RECOGNIZER, transcribe
from vocalflows_bench.transcription.recipe import RECIPE_VERSION, transcribe_clips, transcribe_song
from vocalflows_bench.transcription.transcript import Transcript

__all__ = [
    "DEFAULT_RECOGNIZER",
    "RECIPE_VERSION",
    "Transcript",
    "transcribe",
    "transcribe_clips",
    "transcribe_song",
]
