"""A suggestion's folder: its takes, their exports, and `takes.json`."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

from vocalflows_bench.takes import RECORD, TAKES_VERSION
from vocalflows_data.audio import Samples, encode_audio, read_audio
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.files import (
    draft_folder,
    locked,
    read_versioned,
    require_free,
    uninterrupted,
    write_json,
)
from vocalflows_ga.credits import credits_text, is_commercial, terms_sentence
from vocalflows_ga.export import midi_bytes, musicxml_bytes, piano_roll_png, preview
from vocalflows_ga.takes import TAKE_RATE, Suggestion, Take

_OURS = re.compile(r"take-\d+\.(wav|mid|musicxml|png)|preview-\d+\.wav")


def read_backing(path: str | Path | None) -> Samples | None:
    return None if path is None else read_audio(Path(path), TAKE_RATE)


def _new_folder(title: str) -> Path:
    slug = "-".join(re.findall("[a-z]+", title.replace("'", "")))[:40].rstrip("-")
    for number in count(1):
        try:
            (folder := Path("takes", f"{slug}-{number}")).mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder


def _take_files(take: Take, number: int, backing: Samples | None) -> Iterator[tuple[str, str, bytes]]:
    """Each file's key in `takes.json`, its name and its content."""
    name, audio = f"take-{number:02d}", take.audio
    yield "audio", f"{name}.wav", encode_audio(audio, take.rate, "wav")
    if arrangement := take.performance.arrangement:
        lines = take.performance.lines
        score = [line.words for line in lines], [genome.melody for genome in take.genomes], arrangement
        title = f"{lines[0].text} (take {number})"
        yield "midi", f"{name}.mid", midi_bytes(*score)
        yield "musicxml", f"{name}.musicxml", musicxml_bytes(*score, title=title)
        yield "piano_roll", f"{name}.png", piano_roll_png(*score, title=title)
        mixed = preview(audio, take.rate, arrangement, backing)
        yield "preview", f"preview-{number:02d}.wav", encode_audio(mixed, take.rate, "wav")


def _take_record(take: Take) -> dict[str, Any]:
    songs = take.songs
    return {
        "heard": take.heard,
        "notes": [asdict(note) for note in take.notes],
        "segments": [asdict(segment) for segment in take.segments],
        "ticks": [
            [[[n.onset, n.length, n.midi] for n in notes] for notes in genome.melody]
            for genome in take.genomes
        ],
        "commercial": is_commercial(songs),
        "terms": terms_sentence(songs),
        "credits": [
            {"song_id": s.id, "artist": s.artist, "title": s.title, "license": s.license, "source": s.source}
            for s in songs
        ],
    }


def _write_all(suggestion: Suggestion, folder: Path, backing: Samples | None) -> None:
    records = []
    for number, take in enumerate(suggestion, 1):
        files = {}
        for key, name, content in _take_files(take, number, backing):
            (folder / name).write_bytes(content)
            files[key] = name
        records.append(files | _take_record(take))
    credits = (
        f"{record['audio']}\n{credits_text(take.songs)}\n"
        for record, take in zip(records, suggestion, strict=True)
    )
    (folder / "credits.txt").write_text("\n".join(credits), "utf-8")
    arrangement = suggestion[0].performance.arrangement
    record = {
        "format_version": TAKES_VERSION,
        "lyric": suggestion.lyric,
        "seed": suggestion.seed,
        "settings": suggestion.settings,
        "arrangement": arrangement and arrangement.to_record(),
        "notices": suggestion.notices,
        "takes": records,
    }
    write_json(folder / RECORD, record)


def save_suggestion(
    suggestion: Suggestion, folder: str | Path | None, *, backing: Samples | None, force: bool
) -> Path:
    """All files are made aside and then moved in, `takes.json` last. `force` replaces earlier takes only."""
    folder = _new_folder(suggestion[0].performance.lines[0].text) if folder is None else Path(folder)
    require_free(folder, force=force)
    with locked(folder), draft_folder(folder) as draft:
        _write_all(suggestion, draft, backing)
        require_free(folder, force=force)
        with uninterrupted():
            for earlier in [path for path in folder.iterdir() if _OURS.fullmatch(path.name)]:
                earlier.unlink()
            for path in sorted(draft.iterdir(), key=lambda path: path.name == RECORD):
                path.replace(folder / path.name)
    return folder


def read_record(folder: Path) -> dict[str, Any]:
    if not (folder / RECORD).is_file():
        raise VocalFlowsError(f"{folder} holds no {RECORD}: give a folder that `vocalflows suggest` wrote.")
    return read_versioned(folder / RECORD, TAKES_VERSION)
