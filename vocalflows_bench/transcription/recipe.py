"""The recipe: cut where the voice rests, hear the pieces together, and keep only singing."""

import math
from collections.abc import Sequence

import numpy as np

from vocalflows_bench.recognizers import HeardLine, Recognizer
from vocalflows_bench.recognizers.protocol import LineRecognizer, longest_of
from vocalflows_bench.transcription.pieces import sung_pieces
from vocalflows_bench.transcription.transcript import Transcript
from vocalflows_data.activity import SILENT_DB
from vocalflows_data.audio import SPEECH_RATE, Samples, cut, decibels
from vocalflows_data.errors import SetupError

# Recorded with each result. Raise it with any change to the cuts or the decoding.
RECIPE_VERSION = 2
_SHORTEST_CLIP = SPEECH_RATE // 10
_PIECES_AT_ONCE = 64


def _texts(clips: Sequence[Samples], recognizer: Recognizer) -> list[str]:
    padded = [np.pad(clip, (0, max(0, _SHORTEST_CLIP - len(clip)))) for clip in clips]
    heard = recognizer.transcribe(padded) if padded else []
    if len(heard) != len(clips):
        raise SetupError(f"{recognizer.name} was given {len(clips)} clips and returned {len(heard)} texts.")
    return [text.strip() for text in heard]


def _lines(pieces: Sequence[Samples], recognizer: Recognizer) -> list[list[HeardLine]]:
    if isinstance(recognizer, LineRecognizer):
        return recognizer.lines(pieces)
    return [
        [HeardLine(0.0, len(piece) / SPEECH_RATE, line) for line in text.splitlines() if line.strip()]
        for piece, text in zip(pieces, _texts(pieces, recognizer), strict=True)
    ]


def transcribe_song(audio: Samples, recognizer: Recognizer, *, vocals: Samples | None = None) -> Transcript:
    """The lyrics of `audio`, at 16 kHz. The stem `vocals` only says where to cut; it is not transcribed."""
    if (longest := longest_of(recognizer)) == math.inf:  # it has a recipe of its own
        spans = [(0.0, len(audio) / SPEECH_RATE)]
    else:
        spans = sung_pieces(audio, vocals, longest)
    lines = []
    for batch in (spans[at : at + _PIECES_AT_ONCE] for at in range(0, len(spans), _PIECES_AT_ONCE)):
        heard = _lines([cut(audio, SPEECH_RATE, *span) for span in batch], recognizer)
        lines += [
            HeardLine(round(start + line.start, 2), round(start + line.end, 2), line.text)
            for (start, _), own in zip(batch, heard, strict=True)
            for line in own
        ]
    return Transcript(tuple(lines))


def transcribe_clips(clips: Sequence[Samples], recognizer: Recognizer) -> list[str]:
    """The lyrics of each clip of a word or a line. One too long for the recognizer is cut as a song."""
    heard = [""] * len(clips)
    short = []
    for index, clip in enumerate(clips):
        if len(clip) > longest_of(recognizer) * SPEECH_RATE:
            heard[index] = transcribe_song(clip, recognizer).text
        elif len(clip) and decibels(clip) > SILENT_DB:
            short.append(index)
    for index, text in zip(short, _texts([clips[index] for index in short], recognizer), strict=True):
        heard[index] = text
    return heard
