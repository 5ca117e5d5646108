"""`export`: a build's alignments, as a file for each song or as lhotse manifests."""

import gzip
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from vocalflows_data.alignment.formats import FORMATS, formatted, phoneme_label
from vocalflows_data.alignment.result import Alignment, SungLine, SungPhoneme, SungWord
from vocalflows_data.audio import VOICE_RATE, Seconds
from vocalflows_data.audio.codec import read_audio
from vocalflows_data.building.store import Build
from vocalflows_data.dataset.rows import BuiltSong
from vocalflows_data.errors import VocalFlowsError, require_one_of
from vocalflows_data.output import OutputFolder, OutputKind

LHOTSE = "lhotse"


def export(data: str | Path, format: str, out: str | Path, *, force: bool = False) -> list[Path]:
    """Write the alignments of the build `data` to the folder `out`. Returns the files.

    `format` is "json", "lrc", "srt", "ass", "csv", "textgrid" or "lab", for a file named by each song's id,
    or "lhotse", for a recordings and a supervisions manifest. `force` allows a folder that is not empty.

    >>> [path.name for path in vocalflows.export("data", "lrc", "karaoke")]
    ['morning.lrc', 'river.lrc', 'summer.lrc']
    """
    require_one_of("format", format, [*FORMATS, LHOTSE])
    build = Build(Path(data))
    songs = build.manifest().songs
    if not songs:
        raise VocalFlowsError(f"The build {data} holds no songs.")
    folder = OutputFolder(out, OutputKind("export"), force=force)
    for song in songs:
        if not build.entry(song.key).folder.is_dir():
            raise VocalFlowsError(f"{build.folder} lacks the alignment of {song.id}: build it again.")
    files = _lhotse_manifests(build, songs) if format == LHOTSE else _song_files(build, songs, format)
    paths = []
    with folder.writing():
        for name, content in files:
            folder.write(name, content)
            paths.append(folder.path / name)
        folder.add()  # several builds may share a folder
    return paths


def _song_files(build: Build, songs: Sequence[BuiltSong], format: str) -> Iterator[tuple[str, bytes]]:
    for song in songs:
        text = formatted(build.entry(song.key).alignment(), format, song)
        yield song.id + FORMATS[format].suffix, text.encode(FORMATS[format].encoding)


def _lhotse_manifests(build: Build, songs: Sequence[BuiltSong]) -> list[tuple[str, bytes]]:
    recordings, supervisions = [], []
    for song in songs:
        stored = build.entry(song.key)
        recording = _recording(song, stored.vocals)
        if lines := _json_lines(_supervisions(song, stored.alignment(), recording["duration"])):
            recordings.append(_json_lines([recording]))
            supervisions.append(lines)
    if not supervisions:
        raise VocalFlowsError(f"Every line of {build.folder} is flagged, so there is nothing to train on.")
    manifests = {"recordings.jsonl.gz": recordings, "supervisions.jsonl.gz": supervisions}
    return [(name, gzip.compress(b"".join(parts), 6, mtime=0)) for name, parts in manifests.items()]


def _json_lines(records: Iterable[dict[str, Any]]) -> bytes:
    """In ASCII, since lhotse reads a manifest in the locale's encoding."""
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


def _recording(song: BuiltSong, vocals: Path) -> dict[str, Any]:
    count = len(read_audio(vocals, VOICE_RATE))
    return {
        "id": song.id,
        "sources": [{"type": "file", "channels": [0], "source": str(vocals.resolve())}],
        "sampling_rate": VOICE_RATE,
        "num_samples": count,
        "duration": count / VOICE_RATE,
        "channel_ids": [0],
    }


def _supervisions(song: BuiltSong, alignment: Alignment, duration: Seconds) -> Iterator[dict[str, Any]]:
    """As in lhotse, the times of words and phones count from the start of the recording."""

    def length(sung: SungLine | SungWord | SungPhoneme) -> Seconds:
        return round(min(sung.end, duration) - sung.start, 8)  # the last frame may end just past the audio

    for number, line in enumerate(alignment.lines):
        if line.flag or any(word.doubtful for word in line.words) or length(line) <= 0:
            continue
        tiers: dict[str, list[tuple[str, SungWord | SungPhoneme]]] = {
            "word": [(word.text, word) for word in line.words],
            "phone": [(phoneme_label(sung), sung) for word in line.words for sung in word.phonemes],
        }
        yield {
            "id": f"{song.id}-l{number:04d}",
            "recording_id": song.id,
            "start": line.start,
            "duration": length(line),
            "channel": 0,
            "text": line.text,
            "language": song.language,
            "speaker": song.artist or song.id,
            "custom": {"split": song.split, "license": song.license, "confidence": line.confidence},
            "alignment": {
                name: [[label, sung.start, max(0.0, length(sung)), sung.confidence] for label, sung in items]
                for name, items in tiers.items()
                if items
            },
        }
