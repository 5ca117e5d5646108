"""Word onsets from plain lyrics against reference times, and how well the doubt tells the errors.

python -m benchmarks.alignment JAMENDO SONGS REFERENCES --work WORK [--other-lyrics | --joined]

JAMENDO is in the JamendoLyrics layout. SONGS is a songs folder with stems, and REFERENCES has an
"Artist - Title.csv" for each, with a `start` for each word. WORK keeps what the acoustic models gave.
"""

import argparse
import csv
import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from vocalflows_bench.corpora.jamendo import timed_songs
from vocalflows_data.alignment import DEFAULT_ALIGNER, Aligner, Alignment, align_song, load_aligner
from vocalflows_data.alignment.aligner import HEADS, AcousticModel, model_names
from vocalflows_data.alignment.letters import Probabilities
from vocalflows_data.alignment.result import TOLERANCE
from vocalflows_data.audio import SPEECH_RATE, Samples, shifted
from vocalflows_data.audio.codec import read_audio
from vocalflows_data.dataset.reader import DatasetFiles
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.io.files import file_digest, text_digest
from vocalflows_data.lyrics import Lyrics, parse_lyrics, read_lyrics
from vocalflows_data.songs.folder import find_songs

JAMENDO, MIXES, STEMS, LOUD = (
    "JamendoLyrics mixes",
    "English mixes",
    "English, with stems",
    "English, loud band",
)
FAR_SECONDS = 1.0
_LOUDER = 10 ** (9 / 20)


@dataclass(frozen=True)
class Case:
    """A song under one `condition`. `audio` gives its mix and any stem."""

    condition: str
    artist: str
    title: str
    language: str
    lyrics: Lyrics
    starts: np.ndarray
    audio: Callable[[], tuple[Samples, Samples | None]]


def _audio(condition: str, mix_file: Path, stem_file: Path | None = None) -> tuple[Samples, Samples | None]:
    mix = read_audio(mix_file, SPEECH_RATE)
    if condition in (JAMENDO, MIXES) or stem_file is None:
        return mix, None
    stem = shifted(read_audio(stem_file, SPEECH_RATE), 0, len(mix))
    return (mix, stem) if condition == STEMS else (stem + np.float32(_LOUDER) * (mix - stem), None)


def cases(options: argparse.Namespace) -> Iterator[Case]:
    for each in timed_songs(DatasetFiles.open(options.jamendo), None, with_audio=True):
        starts, audio = np.array([word.start for word in each.words]), partial(_audio, JAMENDO, each.mix)
        yield Case(JAMENDO, each.id, each.id, each.language, parse_lyrics(each.lyrics), starts, audio)
    for condition in (MIXES, STEMS, LOUD):
        for song in find_songs(options.songs)[0]:
            if (lyrics := read_lyrics(song.lyrics)).timed:
                raise SystemExit(f"{song.title} has timed lyrics, so its figure would not count.")
            with (options.references / f"{song.artist} - {song.title}.csv").open(encoding="utf-8") as file:
                starts = np.array([float(row["start"]) for row in csv.DictReader(file)])
            audio = partial(_audio, condition, song.mix, song.vocals)
            yield Case(condition, song.artist, song.title, "en", lyrics, starts, audio)


def remembering(name: str, work: Path) -> Aligner:
    """The aligner, with each clip's probabilities kept in `work`."""
    work.mkdir(parents=True, exist_ok=True)

    def kept(model: AcousticModel, own_name: str) -> AcousticModel:
        heads = [file_digest(path) for path in HEADS.glob(f"{Path(own_name).name}.npz")]

        def recognize(clip: Samples, language: str) -> Probabilities:
            key = text_digest(own_name, heads, language, hashlib.sha256(clip.tobytes()).hexdigest())
            if not (path := work / f"{key[:32]}.npy").is_file():
                np.save(path, model.recognize(clip, language))
            return np.load(path)

        return replace(model, recognize=recognize)

    aligner, names = load_aligner(name), model_names(name)
    second = aligner.second and cache(lambda: kept(aligner.second(), names[1]))
    return replace(aligner, first=kept(aligner.first, names[0]), second=second)


def aligned(case: Case, aligner: Aligner) -> Alignment:
    mix, vocals = case.audio()
    return align_song(mix, case.lyrics, aligner, vocals=vocals, language=case.language)


def accuracy(errors: Sequence[np.ndarray]) -> list[str]:
    """Means over songs."""
    close = np.mean([np.mean(own <= TOLERANCE) for own in errors])
    return [str(len(errors)), f"{close:.1%}", f"{np.mean([own.mean() for own in errors]):.3f} s"]


def flagging(errors: np.ndarray, is_doubtful: np.ndarray) -> list[str]:
    far, close = is_doubtful[errors > FAR_SECONDS], is_doubtful[errors <= TOLERANCE]
    return [f"{far.sum()} of {len(far)}", f"{close.mean():.1%}"]


def print_calibration(errors: np.ndarray, confidences: np.ndarray) -> None:
    edges = (0, 0.25, 0.5, 0.8, 0.9, 0.97, 1.01)
    bins = [np.digitize(confidences, edges) == number for number in range(1, len(edges))]
    rows = [
        [
            f"{low} and up",
            str(own.sum()),
            f"{confidences[own].mean():.1%}",
            f"{np.mean(errors[own] <= TOLERANCE):.1%}",
        ]
        for low, own in zip(edges, bins, strict=False)
        if own.any()
    ]
    print_table(["Confidence", "Words", "Mean confidence", "Within 0.3 s"], rows)


def _report(every: Sequence[Case], aligner: Aligner) -> None:
    words = [list(aligned(case, aligner).words()) for case in every]
    errors = [
        np.abs([word.start for word in own] - case.starts) for case, own in zip(every, words, strict=True)
    ]

    def row(name: str, chosen: list[int]) -> list[str]:
        doubts = np.array([word.doubtful for at in chosen for word in words[at]])
        own = [errors[at] for at in chosen]
        return [name, *accuracy(own), *flagging(np.concatenate(own), doubts)]

    header = [
        "",
        "Songs",
        "Within 0.3 s",
        "Mean error",
        "Flagged, of over 1 s off",
        "Flagged, of within 0.3 s",
    ]
    for name_of in (lambda case: f"{case.condition}: {case.artist}", lambda case: case.condition):
        names = list(map(name_of, every))
        groups = {name: [at for at, own in enumerate(names) if own == name] for name in names}
        print_table(header, [row(*group) for group in groups.items()])
    print_calibration(np.concatenate(errors), np.array([word.confidence for own in words for word in own]))
    lengths = np.array([each.end - each.start for own in words for word in own for each in word.phonemes])
    print(f"Phonemes of 30 ms or less: {np.mean(lengths < 0.035):.1%}. Median: {np.median(lengths):.2f} s.")


def _report_other_lyrics(every: Sequence[Case], aligner: Aligner) -> None:
    """Each song gets the lyrics of the next one of its language."""
    trusted = []
    for at, case in enumerate(every):
        others = [other for other in [*every[at + 1 :], *every[:at]] if other.language == case.language]
        try:
            words = aligned(replace(case, lyrics=(others or every)[0].lyrics), aligner).words()
            trusted.append(sum(not word.doubtful for word in words))
        except VocalFlowsError:
            continue
    print(f"Refused: {len(every) - len(trusted)} of {len(every)}. Words that were trusted: {sum(trusted)}.")


def _report_joined(every: Sequence[Case], aligner: Aligner) -> None:
    mixes = [case.audio()[0] for case in every]
    offsets = np.cumsum([0, *map(len, mixes)]) / SPEECH_RATE
    lyrics = Lyrics(tuple(line for case in every for line in case.lyrics.lines))
    words = align_song(np.concatenate(mixes), lyrics, aligner).words()
    errors = [
        np.abs([next(words).start - at - start for start in case.starts])
        for case, at in zip(every, offsets, strict=False)
    ]
    print(f"The English mixes as one recording of {offsets[-1] / 60:.0f} minutes:", *accuracy(errors)[1:])


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    for name in ("jamendo", "songs", "references"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--aligner", default=DEFAULT_ALIGNER)
    return parser


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--other-lyrics", action="store_true", help="give each mix another song's lyrics")
    parser.add_argument("--joined", action="store_true", help="align the English mixes as one recording")
    options = parser.parse_args()
    every, aligner = list(cases(options)), remembering(options.aligner, options.work)
    if options.other_lyrics:
        _report_other_lyrics([case for case in every if case.condition in (JAMENDO, MIXES)], aligner)
    elif options.joined:
        _report_joined([case for case in every if case.condition == MIXES], aligner)
    else:
        _report(every, aligner)


if __name__ == "__main__":
    main()
