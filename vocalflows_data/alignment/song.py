"""From vocals and lyrics to an `Alignment`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from vocalflows_data.alignment import acoustics
from vocalflows_data.alignment.corrections import Corrections
from vocalflows_data.alignment.phonemes import PhonemeSettings, PhonemeSpan, align_sections
from vocalflows_data.alignment.result import (
    FOREIGN,
    UNSUNG,
    UNSURE,
    Alignment,
    SungLine,
    SungPhoneme,
    SungWord,
)
from vocalflows_data.alignment.words import (
    LineToAlign,
    WordSettings,
    WordSpan,
    align_words,
    letter_frames,
    song_posteriors,
)
from vocalflows_data.audio import SPEECH_RATE, Samples, Seconds, frame_levels
from vocalflows_data.audio.activity import SILENT_DB, singing_level
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics import Line, Lyrics
from vocalflows_data.models.ctc import CtcModel
from vocalflows_data.pronunciation import Word
from vocalflows_data.pronunciation.spellings import unstretched


@dataclass(frozen=True)
class AlignmentSettings:
    """A build's cache key hashes this record's `repr`, so that other settings analyse its songs again.

    Renaming this class, the two inside it or any field, or reordering fields, would do the same for nothing.
    """

    words: WordSettings = WordSettings()
    phonemes: PhonemeSettings = PhonemeSettings()
    noise_db: float = acoustics.NOISE_DB
    first_sound_db: float = 40.0
    most_words_a_second: float = 10.0  # the fastest rap has about 7
    unsure_line: float = 0.15  # a line of lower confidence is flagged
    unheard_song: float = 0.2  # a song whose best quarter of words is below this is refused
    unwritten_letters: int = 25  # frames of letters between lines that make a stretch worth flagging


def _words_of(line: Line) -> list[Word]:
    return [word for token in line.tokens for word in token.pronounced]


def _line_to_align(line: Line, words: Sequence[Word], lead_in: Seconds) -> LineToAlign:
    start, end = (None if time is None else time - lead_in for time in (line.start, line.end))
    return LineToAlign(tuple(unstretched(word.text) for word in words), start, end)


def _sung_line(
    line: Line, word_spans: Sequence[WordSpan], spans: Iterator[PhonemeSpan], settings: AlignmentSettings
) -> SungLine:
    """Takes the line's own phonemes off the front of `spans`."""
    words = []
    confidences = (span.confidence for span in word_spans)
    for token in line.tokens:
        phonemes = []
        parts = [(word, next(confidences)) for word in token.pronounced]
        for word, confidence in parts:
            for place, (phone, span) in enumerate(zip(word.phones, spans, strict=False)):
                times = round(span.start, 3), round(span.end, 3)
                both = round(float(np.sqrt(confidence * span.fit)), 3)
                phonemes.append(SungPhoneme(phone.phoneme, phone.stress, word.text, place, *times, both))
        confidence = round(fmean(confidence for _, confidence in parts), 3)
        guessed = any(word.guessed for word, _ in parts)
        times = phonemes[0].start, phonemes[-1].end
        words.append(SungWord(token.text, *times, confidence, tuple(phonemes), guessed=guessed))
    confidence = round(fmean(word.confidence for word in words), 3)
    flag = UNSURE if confidence < settings.unsure_line else None
    return SungLine(line.text, words[0].start, words[-1].end, confidence, flag, tuple(words))


def _unsung_line(line: Line, at: Seconds) -> SungLine:
    words = tuple(SungWord(token.text, at, at, 0.0, ()) for token in line.tokens)
    return SungLine(line.text, at, at, 0.0, FOREIGN if line.foreign else UNSUNG, words)


def _unwritten(
    lines: Sequence[SungLine], letter_times: NDArray[np.float64], least: int
) -> tuple[tuple[Seconds, Seconds], ...]:
    """The stretches between lines in which at least `least` frames hold a letter."""
    edges = [time for line in lines if line.end > line.start for time in (line.start, line.end)]
    gaps = np.split(letter_times, np.searchsorted(letter_times, edges))[::2]
    return tuple((round(float(gap[0]), 2), round(float(gap[-1]), 2)) for gap in gaps if len(gap) >= least)


def align_song(
    mix: Samples,
    lyrics: Lyrics,
    model: CtcModel,
    *,
    vocals: Samples | None = None,
    language: str = "en",
    corrections: Corrections | None = None,
) -> Alignment:
    """Align `lyrics` to `vocals` at `SPEECH_RATE`. Every line and written word has an entry, in order."""
    vocals, settings = mix if vocals is None else vocals, AlignmentSettings()
    duration = len(vocals) / SPEECH_RATE
    pronounced = {number: _words_of(line) for number, line in enumerate(lyrics.lines) if line.tokens}
    word_count = sum(map(len, pronounced.values()))
    if not word_count:
        raise VocalFlowsError("The lyrics hold no English words.")
    if word_count > duration * settings.most_words_a_second:
        raise VocalFlowsError(f"{word_count} words cannot be sung in {duration:.1f} s of audio.")
    levels = frame_levels(vocals, round(model.frame_seconds * SPEECH_RATE))
    if levels.max() < SILENT_DB + 10:
        raise VocalFlowsError("The audio is silent.")
    level = singing_level(levels)
    # The search begins at the first sound, so that a silent lead-in moves every time and changes none.
    first = int(np.argmax(levels > level - settings.first_sound_db))
    lead_in = first * model.frame_seconds
    vocals, levels = vocals[round(lead_in * SPEECH_RATE) :], levels[first:]

    posteriors = song_posteriors(vocals, levels, model)
    wanted = [_line_to_align(lyrics.lines[number], words, lead_in) for number, words in pronounced.items()]
    found = align_words(
        wanted, posteriors, levels - level, model.alphabet, model.frame_seconds, settings.words
    )
    sung = {number: line for number, line in zip(pronounced, found, strict=True) if line}
    word_spans = [span for line in sung.values() for span in line]
    confidences = [span.confidence for span in word_spans] + [0.0] * (word_count - len(word_spans))
    spans: list[PhonemeSpan] = []
    if np.percentile(confidences, 75) >= settings.unheard_song:
        spans = align_sections(
            [pronounced[number] for number in sung],
            word_spans,
            acoustics.cepstra(vocals, level - settings.noise_db),
            frame_levels(vocals, acoustics.HOP) - level,
            settings.phonemes,
        )
    if not spans:
        raise VocalFlowsError(
            "The lyrics were not found in the audio: is it an instrumental, or another song?"
        )

    lines: list[SungLine] = []
    spans = [PhonemeSpan(span.start + lead_in, span.end + lead_in, span.fit) for span in spans]
    remaining = iter(spans)
    for number, line in enumerate(lyrics.lines):
        if number in sung:
            lines.append(_sung_line(line, sung[number], remaining, settings))
        else:
            lines.append(_unsung_line(line, lines[-1].end if lines else round(spans[0].start, 3)))
    letter_times = lead_in + np.flatnonzero(letter_frames(posteriors, model.alphabet)) * model.frame_seconds
    unwritten = _unwritten(lines, letter_times, settings.unwritten_letters)
    if language != "en":
        lines = [
            replace(line, words=tuple(replace(w, phonemes=(), guessed=False) for w in line.words))
            for line in lines
        ]
    return Alignment(round(duration, 3), lyrics.timed, tuple(lines), unwritten, language)
