"""`statistical train`: takes the accompaniment of each song of a build, and fits a model to them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import fft

from vocalflows_bench.corpora.parquet import Table
from vocalflows_data.audio import MIX_RATE, VOICE_RATE, Samples, decibels
from vocalflows_data.audio.codec import read_audio, stereo_blocks
from vocalflows_data.building.store import Build
from vocalflows_data.dataset.reader import config_files
from vocalflows_data.errors import VocalFlowsError, require_between, require_one_of
from vocalflows_data.licenses import SongInfo
from vocalflows_data.lyrics.language import ENGLISH
from vocalflows_data.output import Output, OutputFolder, OutputKind
from vocalflows_data.separation import NO_SEPARATOR
from vocalflows_ga.statistical.model import (
    MAX_TOKENS,
    MODEL_FILE,
    Example,
    Model,
    fit,
    histogram_of,
    tokenize,
    tokens_of,
    word2vec_class,
)

SEPARATORS = ("build", "paper")
_MIN_SONGS = 2
_CAUSES_SHOWN = 5
# The paper gives its thresholds no scale. They apply here to the unnormalised FFT of a whole song, in -1..1
# at `MIX_RATE`: with 16-bit integers or a normalised FFT, all of a song's bins would lie on one side of them.
_LEFT_ABOVE, _RIGHT_BELOW = 100, 400
_STOP_BAND_HZ = (900, 14_000)
_MONO_DECIBELS = 60  # a codec may leave this little difference between two equal channels


def paper_accompaniment(stereo: Samples) -> Samples:
    """Mono samples from those of shape (2, samples), both at `MIX_RATE`."""
    if decibels(stereo[0] - stereo[1]) <= max(decibels(stereo) - _MONO_DECIBELS, -90):
        raise VocalFlowsError(
            "The mix is mono, and the paper's separator subtracts the right channel from the left: "
            "use a stereo recording, or --separator build."
        )
    count = stereo.shape[1]
    size = fft.next_fast_len(count)
    left, right = fft.rfft(stereo, size)
    hertz = fft.rfftfreq(size, 1 / MIX_RATE)
    is_voice = (np.abs(left) > _LEFT_ABOVE) & (np.abs(right) < _RIGHT_BELOW)
    is_stopped = (hertz >= _STOP_BAND_HZ[0]) & (hertz <= _STOP_BAND_HZ[1])
    return np.asarray(fft.irfft(np.where(is_voice | is_stopped, 0, left - right), size)[:count], np.float32)


@dataclass(frozen=True, kw_only=True)
class StoredSong(SongInfo):
    """A row of a build's `songs`. Its audio is fetched only when it is needed."""

    lyrics: str
    separator: str
    mix: Callable[[], bytes]
    accompaniment: Callable[[], bytes]

    def music(self, separator: str) -> Samples:
        if separator == "paper":
            return paper_accompaniment(np.hstack(list(stereo_blocks(self.mix(), MIX_RATE))))
        if self.separator == NO_SEPARATOR:
            raise VocalFlowsError(
                "It was built with no separator, and so has no accompaniment: use --separator paper."
            )
        return read_audio(self.accompaniment(), VOICE_RATE)

    def example(self, music: Samples) -> Example:
        sentences, parameters = tokenize(self.lyrics), histogram_of(music).parameters
        return Example(id=self.id, license=self.license, sentences=sentences, parameters=parameters)


@dataclass(frozen=True)
class Trained:
    """`figures` is empty unless they were asked for."""

    model: Model
    figures: tuple[Path, ...]
    notices: tuple[str, ...]


def _rows(table: Table) -> Iterator[StoredSong]:
    rows = table.rows(["id", "license", "lyrics", "separator", "language"])
    for row, mix, rest in zip(rows, table.audio("mix"), table.audio("accompaniment"), strict=True):
        if row.pop("language") == ENGLISH:
            yield StoredSong(**row, mix=mix, accompaniment=rest)


def stored_songs(data: Path) -> list[StoredSong]:
    """The English ones of every split, by id."""
    if not Build(data).manifest().songs:
        return []
    paths = [path for split in config_files(data, "songs")[1].values() for path in split]
    return sorted((song for path in paths for song in _rows(Table(path))), key=lambda song: song.id)


def _examples(songs: Sequence[StoredSong], separator: str) -> tuple[list[Example], list[str]]:
    """With a notice for each song that is left out or cut short."""
    examples, notices = [], []
    for song in songs:
        try:
            examples.append(song.example(song.music(separator)))
        except VocalFlowsError as error:
            notices.append(f"Left out {song.id}. {error}")
    if len(examples) < _MIN_SONGS:
        summary = f"The regressions need {_MIN_SONGS} songs or more, and {len(examples)} can be used."
        raise VocalFlowsError("\n".join([*notices[:_CAUSES_SHOWN], summary]))
    long = [example.id for example in examples if len(tokens_of(example.sentences)) > MAX_TOKENS]
    return examples, notices + [f"Only the first {MAX_TOKENS} tokens of {id} count." for id in long]


def _figures(song: StoredSong, examples: Sequence[Example], model: Model) -> dict[str, bytes]:
    from vocalflows_ga.statistical.figures import paper_figures

    # The model itself gives its own songs' parameters back exactly, which would show nothing.
    held_out = fit([example for example in examples if example.id != song.id], model.separator, model.seed)
    return paper_figures(song.id, song.music(model.separator), held_out.predict(tokenize(song.lyrics)))


def _earlier_files(out: Output) -> list[str]:
    Model.load(out.fetch(MODEL_FILE).parent)  # it may be somebody else's file of that name
    return [MODEL_FILE, *(f"figure-{number}.png" for number in (4, 5, 9, 10))]


def train_statistical(
    data: str | Path,
    out: str | Path,
    *,
    separator: str = "build",
    seed: int = 0,
    figures: bool = False,
    force: bool = False,
) -> Trained:
    """Train the statistical generator on every song of the build `data`, and save it in the folder `out`.

    `separator` is "build" for the stored accompaniment, or "paper" to separate each mix as the paper does.
    `figures` adds the paper's Figures 4, 5, 9 and 10, for the first song.

    Returns a record of the `model`, the paths of the `figures`, and `notices` of songs left out or cut short.

    >>> sorted(vocalflows.train_statistical("data", "model").model.licenses)
    ['morning', 'river', 'summer']
    """
    require_one_of("separator", separator, SEPARATORS)
    require_between("seed", seed, 0, 2**32 - 1)
    folder = OutputFolder(out, OutputKind("statistical", MODEL_FILE, _earlier_files), force=force)
    folder.require_room([MODEL_FILE])
    songs = stored_songs(Path(data))
    word2vec_class()  # its absence should show before the songs are decoded
    examples, notices = _examples(songs, separator)
    model = fit(examples, separator, seed)
    first = next(song for song in songs if song.id == examples[0].id)
    drawn = _figures(first, examples, model) if figures else {}
    *figure_files, _ = folder.save(drawn | {MODEL_FILE: model.to_bytes()})
    if not model.is_open:
        notices.append("Lyrics of restricted songs can be read from this model: keep it on this machine.")
    return Trained(model, tuple(figure_files), tuple(notices))
