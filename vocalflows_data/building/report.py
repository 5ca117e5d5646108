"""What the cards, the bank and the report need of each song, and the report itself."""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from jinja2.utils import htmlsafe_json_dumps

from vocalflows_data.alignment import Alignment, SungLine, SungWord
from vocalflows_data.alignment.formats import phoneme_label, written_words
from vocalflows_data.audio import Seconds
from vocalflows_data.bank import BankSong
from vocalflows_data.bank.store import BankPart
from vocalflows_data.building.store import Build, Manifest, StoredAnalysis
from vocalflows_data.dataset.card import SongSummary, phoneme_counts
from vocalflows_data.dataset.rows import BuiltSong
from vocalflows_data.io.templates import render
from vocalflows_data.pronunciation import PHONEMES, pronounce

_REPORTED_LINES = 15


@dataclass(frozen=True)
class SongOverview:
    """What the cards, the bank and the report need of a song: little enough to keep in memory for all songs.

    The `least_confident` lines lack their words. `flagged` has each flagged stretch's start, flag and text.
    `guessed` has rows for a lexicon, each with when it is first sung. `player` is a few kilobytes of JSON.
    """

    song: BuiltSong
    summary: SongSummary
    bank_part: BankPart
    least_confident: list[SungLine]
    flagged: list[tuple[Seconds, str, str]]
    guessed: dict[str, Seconds]
    player: str


def overview_of(song: BuiltSong, stored: StoredAnalysis) -> SongOverview:
    alignment, segments = stored.alignment(), stored.segments()
    summary = SongSummary(
        **song.credit,
        separator=song.separator,
        built_with=song.built_with,
        split=song.split,
        language=song.language,
        doubtful_words=sum(word.doubtful for word in alignment.words()),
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
    flagged.sort(key=lambda item: item[0])
    guessed = {row: word.start for word in reversed([*alignment.words()]) for row in _guessed_rows(word)}
    player = _player_json(song, alignment, stored)
    return SongOverview(song, summary, part, least_confident, flagged, guessed, player)


def _guessed_rows(word: SungWord) -> Iterator[str]:
    if not word.guessed:
        return
    rows: list[list[str]] = []
    for sung in word.phonemes:
        if sung.place == 0 or not rows:
            rows.append([sung.word])
        rows[-1].append(phoneme_label(sung))
    # A written word may be several spoken ones, of which the dictionary has some.
    yield from (" ".join(row) for row in rows if len(rows) == 1 or pronounce(row[0]).guessed)


def _player_json(song: BuiltSong, alignment: Alignment, stored: StoredAnalysis) -> str:
    """Each line is its flag and its words. A word is its text, and if it is sung its times and doubt."""

    def entry(text: str, word: SungWord | None) -> list[object]:
        return [text, word.start, word.end, int(word.doubtful)] if word and word.end > word.start else [text]

    relative = Build(Path()).entry(song.key)
    stems = [relative.vocals, *([relative.accompaniment] if stored.accompaniment.is_file() else [])]
    record = {
        "name": " – ".join(filter(None, (song.artist, song.title))) or song.id,
        "language": song.language,
        "stems": [path.as_posix() for path in stems],
        "lines": [[line.flag, [entry(*pair) for pair in written_words(line)]] for line in alignment.lines],
    }
    return htmlsafe_json_dumps(record, separators=(",", ":"))


def report_page(manifest: Manifest, overviews: Sequence[SongOverview]) -> bytes:
    """One page that opens offline, and plays the stems in the build's folder."""
    summaries = [each.summary for each in overviews]
    lines = ((each, line) for each in overviews for line in each.least_confident)
    lowest = heapq.nsmallest(_REPORTED_LINES, lines, lambda pair: pair[1].confidence)
    tried = len(manifest.songs) + len(manifest.failed)
    guessed = {row: (each.song, at) for each in reversed(overviews) for row, at in each.guessed.items()}
    return render(
        Path(__file__).with_name("report.html"),
        funnel={"Found": tried + len(manifest.skipped), "Not skipped": tried, "Aligned": len(manifest.songs)},
        manifest=manifest,
        overviews=overviews,
        songs=summaries,
        counts=phoneme_counts(summaries),
        flagged=[(each.song, *stretch) for each in overviews for stretch in each.flagged],
        least_confident=[(each.song, line) for each, line in lowest],
        guessed=sorted(guessed.items()),
    ).encode()
