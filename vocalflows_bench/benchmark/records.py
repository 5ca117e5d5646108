"""What a benchmark run finds. A result holds counts and no lyrics; the texts behind it are kept apart."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

from pydantic import Field

from vocalflows_bench.error_rates import Errors, pooled
from vocalflows_bench.statistics import interval

MAX_LABEL = 300
MAX_TEXT = 100_000

# The bounds are checked when a record is read, since a submission may come from anyone.
Label = Annotated[str, Field(max_length=MAX_LABEL)]
Text = Annotated[str, Field(max_length=MAX_TEXT)]
Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
Duration = Annotated[float, Field(ge=0, le=1e9)]


@dataclass(frozen=True)
class Model:
    """`recipe` is the version of our way of cutting and decoding, and None for predictions made elsewhere."""

    name: Annotated[Label, Field(min_length=1)]
    revision: Label = ""
    precision: Label = ""
    recipe: int | None = None


@dataclass(frozen=True)
class Hardware:
    cpu: Label
    threads: int
    gpu: Label | None

    def __str__(self) -> str:
        return self.gpu or f"{self.cpu}, {self.threads} thread{'s' * (self.threads != 1)}"


@dataclass(frozen=True)
class SongScore:
    """`trained_on` is None where the model does not say what it heard. `seconds` is the time it took."""

    id: str
    group: str
    recording: Digest
    artist: Label
    title: Label
    license: Label
    words: Errors = Errors()
    characters: Errors = Errors()
    trained_on: bool | None = None
    audio_seconds: Duration = 0.0
    seconds: Duration = 0.0


@dataclass(frozen=True)
class Answer:
    id: str
    reference: Text
    prediction: Text


@dataclass(frozen=True)
class SongText:
    id: str
    lyrics: Text
    answers: tuple[Answer, ...]


def gathered(songs: Iterable[SongScore], key: Callable[[SongScore], str]) -> dict[str, list[SongScore]]:
    groups: dict[str, list[SongScore]] = {}
    for song in songs:
        groups.setdefault(key(song), []).append(song)
    return groups


@dataclass(frozen=True)
class Result:
    """One model on one test set and task. `times` says who made the times of lines and words.

    `fingerprint` is the test set's. `scored_fingerprint` is made alike from the references that were in fact
    scored, so the two differ where a set's lines or words leave out some of its lyrics.
    """

    model: Model
    test_set: Label
    fingerprint: Digest
    scored_fingerprint: Digest
    normalizer_version: int
    task: Annotated[str, Field(pattern="^(word|line|song)$")]
    audio: Annotated[str, Field(pattern="^(mix|vocals)$")]
    separator: Label
    times: Label
    hardware: Hardware | None
    alt_eval: dict[Label, float | None] | None = field(hash=False)
    songs: Annotated[tuple[SongScore, ...], Field(min_length=1)]

    @cached_property
    def words(self) -> Errors:
        return pooled(song.words for song in self.songs)

    @property
    def wer(self) -> float:
        return self.words.rate

    @cached_property
    def cer(self) -> float:
        return pooled(song.characters for song in self.songs).rate

    @property
    def groups(self) -> dict[str, list[SongScore]]:
        return gathered(self.songs, lambda song: song.group)

    @property
    def acts(self) -> dict[str, list[SongScore]]:
        return gathered(self.songs, lambda song: song.artist)

    @cached_property
    def wer_interval(self) -> tuple[float, float] | None:
        return self._interval(lambda song: song.words)

    @cached_property
    def cer_interval(self) -> tuple[float, float] | None:
        return self._interval(lambda song: song.characters)

    @property
    def times_real_time(self) -> float | None:
        """Seconds of audio transcribed in a second. Loading, decoding and separating are not counted."""
        seconds = sum(song.seconds for song in self.songs)
        return sum(song.audio_seconds for song in self.songs) / seconds if seconds > 1e-9 else None

    @property
    def trained_on_test(self) -> bool | None:
        flags = {song.trained_on for song in self.songs}
        return True if True in flags else None if None in flags else False

    @property
    def contest(self) -> tuple[str, str, str, int]:
        """What two results must share to be compared."""
        return self.fingerprint, self.scored_fingerprint, self.task, self.normalizer_version

    def _interval(self, errors_of: Callable[[SongScore], Errors]) -> tuple[float, float] | None:
        groups = [pooled(map(errors_of, songs)) for songs in self.groups.values()]
        return interval([errors.total for errors in groups], [errors.length for errors in groups])
