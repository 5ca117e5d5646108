"""What the cards, the bank and the report need of each song, and the report itself."""

import base64
import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from vocalflows_data.alignment import SungLine
from vocalflows_data.audio import VOICE_RATE, Seconds
from vocalflows_data.audio.codec import encode_audio, read_span
from vocalflows_data.bank import BankSong
from vocalflows_data.bank.store import BankPart
from vocalflows_data.building.store import Manifest, StoredAnalysis
from vocalflows_data.dataset.card import SongSummary, phoneme_counts
from vocalflows_data.dataset.rows import BuiltSong
from vocalflows_data.io.templates import render
from vocalflows_data.pronunciation import PHONEMES

_REPORTED_LINES = 15
_LONGEST_CLIP_SECONDS = 12


@dataclass(frozen=True)
class SongOverview:
    """What the cards, the bank and the report need of a song: little enough to keep in memory for all songs.

    The `least_confident` lines lack their words. `flagged` has each flagged stretch's start, flag and text.
    """

    song: BuiltSong
    summary: SongSummary
    bank_part: BankPart
    least_confident: list[SungLine]
    flagged: list[tuple[Seconds, str, str]]


def overview_of(song: BuiltSong, stored: StoredAnalysis) -> SongOverview:
    alignment, segments = stored.alignment(), stored.segments()
    summary = SongSummary(
        **song.credit,
        separator=song.separator,
        built_with=song.built_with,
        split=song.split,
        duration=alignment.duration,
        words=sum(len(line.words) for line in alignment.lines),
        aligned_phonemes=sum(len(word.phonemes) for word in alignment.words()),
        segments=len(segments),
        phonemes=Counter(PHONEMES[code] for code in segments["phoneme"]),
    )
    pitches = segments["pitch"][(segments["stress"] >= 0) & (segments["pitch"] > 0)]
    pitch = round(float(np.median(pitches)), 2) if len(pitches) else 0.0
    bank_song = BankSong(**song.credit, split=song.split, key=song.key, pitch=pitch, segments=len(segments))
    part = BankPart(bank_song, segments, stored.record.words, stored.vocals, stored.pitch)

    sung = (replace(line, words=()) for line in alignment.lines if line.end > line.start)
    least_confident = heapq.nsmallest(_REPORTED_LINES, sung, lambda line: line.confidence)
    flagged = [(line.start, line.flag, line.text) for line in alignment.lines if line.flag]
    flagged += [(start, "unwritten", f"singing until {end:.1f} s") for start, end in alignment.unwritten]
    return SongOverview(song, summary, part, least_confident, sorted(flagged, key=lambda item: item[0]))


def _clip_url(vocals: Path, line: SungLine) -> str:
    count = round(min(line.end - line.start, _LONGEST_CLIP_SECONDS) * VOICE_RATE)
    clip = read_span(vocals, round(line.start * VOICE_RATE), count)
    return "data:audio/mpeg;base64," + base64.b64encode(encode_audio(clip, VOICE_RATE, "mp3")).decode()


def report_page(manifest: Manifest, overviews: Sequence[SongOverview]) -> bytes:
    """One page with its audio inside, so that it opens offline."""
    summaries = [each.summary for each in overviews]
    lines = ((each, line) for each in overviews for line in each.least_confident)
    lowest = heapq.nsmallest(_REPORTED_LINES, lines, lambda pair: pair[1].confidence)
    tried = len(manifest.songs) + len(manifest.failed)
    return render(
        Path(__file__).with_name("report.html"),
        funnel={"Found": tried + len(manifest.skipped), "Not skipped": tried, "Aligned": len(manifest.songs)},
        manifest=manifest,
        songs=summaries,
        counts=phoneme_counts(summaries),
        flagged=[(each.song, *stretch) for each in overviews for stretch in each.flagged],
        least_confident=[(each.song, line, _clip_url(each.bank_part.vocals, line)) for each, line in lowest],
    ).encode()
