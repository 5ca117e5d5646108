"""A suggestion's folder: its takes, their exports, and `takes.json`."""

import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any

from vocalflows_bench.takes import CREDITS, RECORD, TAKES, TAKES_VERSION
from vocalflows_data.audio import Samples, encode_audio, read_audio
from vocalflows_data.bank import BankSong
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.files import (
    json_bytes,
    read_versioned,
)
from vocalflows_data.local_names import local_name
from vocalflows_data.output import OutputFolder
from vocalflows_data.publishing.rights import public_license, public_source
from vocalflows_ga.credits import credits_text, is_commercial, terms_sentence
from vocalflows_ga.export import midi_bytes, musicxml_bytes, piano_roll_png, preview
from vocalflows_ga.takes import TAKE_RATE, Suggestion, Take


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


def _credited(take: Take) -> list[BankSong]:
    """A song's source and licence are free text, which may be a path of this machine."""
    return [
        replace(song, source=public_source(song.source), license=public_license(song.license))
        for song in take.songs
    ]


def _shareable(settings: dict[str, Any]) -> dict[str, Any]:
    """A bank in a folder is always named by its full path, and a model as the user gave it."""
    bank, model = Path(settings["bank"]), Path(settings["recognizer"])
    folders = {"bank": bank} if bank.is_absolute() else {}
    if model.is_absolute() or model.is_dir():
        folders["recognizer"] = model
    return settings | {key: local_name(folder) for key, folder in folders.items()}


def _take_record(take: Take) -> dict[str, Any]:
    songs = _credited(take)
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


def _write_all(suggestion: Suggestion, out: OutputFolder, backing: Samples | None) -> None:
    records = []
    for number, take in enumerate(suggestion, 1):
        files = {}
        for key, name, content in _take_files(take, number, backing):
            out.write(name, content)
            files[key] = name
        records.append(files | _take_record(take))
    credits = (
        f"{record['audio']}\n{credits_text(_credited(take))}\n"
        for record, take in zip(records, suggestion, strict=True)
    )
    out.write(CREDITS, "\n".join(credits).encode())
    arrangement = suggestion[0].performance.arrangement
    record = {
        "format_version": TAKES_VERSION,
        "lyric": suggestion.lyric,
        "seed": suggestion.seed,
        "settings": _shareable(suggestion.settings),
        "arrangement": arrangement and arrangement.to_record(),
        "notices": suggestion.notices,
        "takes": records,
    }
    out.write(RECORD, json_bytes(record))


def takes_folder(folder: Path, takes: int, *, force: bool) -> OutputFolder:
    """Refuses a folder that has no room for so many, which is known before they are searched for."""
    out = OutputFolder(folder, TAKES, force=force)
    out.require_room([RECORD, CREDITS, *(f"take-{number:02d}.wav" for number in range(1, takes + 1))])
    return out


def save_suggestion(
    suggestion: Suggestion, folder: str | Path | None, *, backing: Samples | None, force: bool
) -> Path:
    """`force` replaces earlier takes only. While it does, the folder has no `takes.json`."""
    folder = _new_folder(suggestion[0].performance.lines[0].text) if folder is None else Path(folder)
    with takes_folder(folder, len(suggestion), force=force).writing() as out:
        _write_all(suggestion, out, backing)
        out.replace()
    return folder


def read_record(folder: Path) -> dict[str, Any]:
    if not (folder / RECORD).is_file():
        raise VocalFlowsError(f"{folder} holds no {RECORD}: give a folder that `vocalflows suggest` wrote.")
    return read_versioned(folder / RECORD, TAKES_VERSION)
