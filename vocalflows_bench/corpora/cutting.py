"""The audio of a song's items."""

from collections.abc import Sequence

from vocalflows_bench.corpora.records import CorpusSong, Item
from vocalflows_data.audio import SPEECH_RATE, Samples, Seconds, cut, read_audio
from vocalflows_data.errors import VocalFlowsError

# Times are seldom better than this, and a clipped consonant is another word.
MARGIN: Seconds = 0.1


def clips_of(song: CorpusSong, items: Sequence[Item], audio: str) -> list[Samples]:
    """Mono clips at 16 kHz, of the "mix" or the "vocals". An item of no length has no samples.

    A line or word gets up to `MARGIN` on each side, which stops where its neighbour sounds.
    """
    fetch = {"mix": song.mix, "vocals": song.vocals}.get(audio)
    if fetch is None:
        raise VocalFlowsError(f"{song.id} has no audio {audio!r}.")
    if not items:
        return []
    try:
        samples = read_audio(fetch(), SPEECH_RATE)
    except VocalFlowsError as error:
        raise VocalFlowsError(f"{song.id}: {error}") from error
    sung = [(each.start, each.end) for each in song.words or song.lines if each.end and each.end > each.start]
    # Copies, since a view would keep the whole song in memory.
    return [
        samples
        if item.end is None
        else cut(samples, SPEECH_RATE, *with_margin(item.start, item.end, sung)).copy()
        for item in items
    ]


def with_margin(
    start: Seconds, end: Seconds, sung: Sequence[tuple[Seconds, Seconds]]
) -> tuple[Seconds, Seconds]:
    if end <= start:
        return start, start
    earliest = max([start - MARGIN, *(last for first, last in sung if first < start)])
    latest = min([end + MARGIN, *(first for first, last in sung if last > end)])
    return min(start, earliest), max(end, latest)
