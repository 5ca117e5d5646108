"""A result's `report.html`: each error in place, with the audio that the model heard."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from vocalflows_bench.benchmark.records import Result, SongText
from vocalflows_bench.benchmark.storing import REPORT, REPORT_AUDIO, report_audio
from vocalflows_bench.benchmark.summary import facts, percent
from vocalflows_bench.corpora import Corpus, CorpusSong, Item, clips_of
from vocalflows_bench.error_rates import aligned_words, pooled
from vocalflows_bench.normalizer import normalize
from vocalflows_data.audio import SPEECH_RATE, encode_audio
from vocalflows_data.output import OutputFolder
from vocalflows_data.templates import render


@dataclass(frozen=True)
class _Stretch:
    """An item's words, each beside what was heard."""

    item: Item
    words: list[tuple[str, str]]


def _by_line(song: CorpusSong, words: list[tuple[str, str]]) -> list[_Stretch]:
    """A whole song's alignment cut into lines. An insertion stays with the word before it."""
    is_timed = normalize(" ".join(line.text for line in song.lines)) == normalize(song.lyrics)
    lines = song.lines if is_timed else tuple(Item("", line) for line in song.lyrics.splitlines())
    lines = tuple(line for line in lines if normalize(line.text)) or (Item("", ""),)
    places = [at for at, (word, _) in enumerate(words) if word]
    counts = accumulate(len(normalize(line.text).split()) for line in lines[:-1])
    cuts = [0, *(places[count] for count in counts), len(words)]
    return [_Stretch(line, words[a:b]) for line, a, b in zip(lines, cuts, cuts[1:], strict=False)]


def _stretches(song: CorpusSong, text: SongText, task: str) -> list[_Stretch]:
    aligned = [aligned_words(answer.reference, answer.prediction) for answer in text.answers]
    if task == "song":
        return _by_line(song, aligned[0])
    return [_Stretch(item, words) for item, words in zip(song.items(task), aligned, strict=True)]


def write_report(out: OutputFolder, corpus: Corpus, result: Result, texts: Sequence[SongText]) -> None:
    for name, song in zip(report_audio(len(corpus.songs)), corpus.songs, strict=True):
        samples = clips_of(song, song.items("song"), result.audio)[0]
        out.write(name, encode_audio(samples, SPEECH_RATE, "mp3"))
    page = render(
        Path(__file__).with_name(REPORT),
        result=result,
        facts=facts(result),
        acts=[(act, len(songs), pooled(song.words for song in songs)) for act, songs in result.acts.items()],
        songs=[
            (score, _stretches(song, text, result.task))
            for score, song, text in zip(result.songs, corpus.songs, texts, strict=True)
        ],
        audio_folder=REPORT_AUDIO,
        percent=percent,
    )
    out.write(REPORT, page.encode())
