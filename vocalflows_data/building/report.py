"""A build's `report.html`: one file that opens offline."""

import base64
import heapq
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from vocalflows_data.alignment import SungLine
from vocalflows_data.audio import VOICE_RATE, encode_audio, read_span
from vocalflows_data.building.store import Build, BuiltSong, Manifest
from vocalflows_data.dataset.cards import SongSummary, phoneme_counts
from vocalflows_data.templates import render

_DOUBTFUL_LINES = 15
_LONGEST_CLIP_SECONDS = 12


def _sung_lines(build: Build, songs: Sequence[BuiltSong]) -> Iterator[tuple[BuiltSong, SungLine]]:
    for song in songs:
        yield from ((song, line) for line in build.entry(song.key).alignment().lines if line.end > line.start)


def _player_source(build: Build, song: BuiltSong, line: SungLine) -> str:
    count = round(min(line.end - line.start, _LONGEST_CLIP_SECONDS) * VOICE_RATE)
    clip = read_span(build.entry(song.key).vocals, round(line.start * VOICE_RATE), count)
    return "data:audio/mpeg;base64," + base64.b64encode(encode_audio(clip, VOICE_RATE, "mp3")).decode()


def _flagged(build: Build, songs: Sequence[BuiltSong]) -> Iterator[dict[str, Any]]:
    for song in songs:
        alignment = build.entry(song.key).alignment()
        found = [(line.start, line.flag, line.text) for line in alignment.lines if line.flag]
        found += [(start, "unwritten", f"singing until {end:.1f} s") for start, end in alignment.unwritten]
        for start, flag, text in sorted(found, key=lambda item: item[0]):
            yield {"title": song.title, "start": start, "flag": flag, "text": text}


def report_page(build: Build, manifest: Manifest, summaries: Sequence[SongSummary]) -> bytes:
    built, english = len(manifest.songs), len(manifest.songs) + len(manifest.failed)
    doubtful = heapq.nsmallest(
        _DOUBTFUL_LINES, _sung_lines(build, manifest.songs), lambda pair: pair[1].confidence
    )
    return render(
        Path(__file__).with_name("report.html"),
        funnel={
            "Found": english + len(manifest.skipped),
            "Taken for English": english,
            "Aligned": built,
        },
        manifest=manifest,
        songs=summaries,
        counts=phoneme_counts(summaries),
        flagged=list(_flagged(build, manifest.songs)),
        doubtful=[(song, line, _player_source(build, song, line)) for song, line in doubtful],
    ).encode()
