"""From a piece's tokens to the words that were sung in it, and from words to lines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from vocalflows_bench.recognizers.base import Span, TimedLine
from vocalflows_bench.recognizers.whisper.search import Hypothesis, Step, is_looping
from vocalflows_bench.recognizers.whisper.vocabulary import PART_OF_A_LETTER, Vocabulary
from vocalflows_data.audio import Seconds
from vocalflows_data.lyrics.language import UNSPACED

# A piece is sung if, for some token, this share of the alignment heads' attention lies on one moment.
_LEAST_FOCUS = 0.33
_LEAST_LINE_FOCUS = 0.3  # as a share of its piece's greatest
# It is also sung if Whisper wrote this many different tokens, with at least this mean log probability.
_MANY_TOKENS, _LEAST_CONFIDENCE = 16, -0.8
_EDGE: Seconds = 2.0  # nearer than this to a cut, a word is trusted less
_TRUST_AT_A_CUT = 0.4
_BEFORE_PEAK: Seconds = 0.1  # a word starts about this long before the attention on it peaks
_LONGEST_WORD: Seconds = 4.0


@dataclass(frozen=True)
class Word:
    """Times are from the song's start. `text` has any space before it, and `steps` only its spelled tokens.

    `trust` is its probability, lowered near a cut, in a loop, and where Whisper attended to nothing.
    `line` is the span between the stamps of its line, which it may open.
    """

    text: str
    steps: tuple[Step, ...]
    time: Seconds
    trust: float
    line: Span
    opens_line: bool

    @property
    def key(self) -> str:
        return "".join(filter(str.isalnum, self.text.lower()))


def _split(steps: Sequence[Step], vocabulary: Vocabulary, language: str) -> list[list[Step]]:
    """A line's steps by word. Punctuation goes with a word. With no spaces, each letter is one."""
    words: list[list[Step]] = [[]]
    for step in steps:
        is_parted = vocabulary.text(step.token).startswith(" ") or (
            language in UNSPACED
            and not vocabulary.text(*(each.token for each in words[-1])).endswith(PART_OF_A_LETTER)
        )
        if is_parted and any(vocabulary.key(s.token) for s in words[-1]):
            words.append([])
        words[-1].append(step)
    if any(vocabulary.key(step.token) for step in words[-1]):
        return words
    return [*words[:-2], words[-2] + words[-1]] if len(words) > 1 else []


def _stamped_lines(best: Hypothesis, vocabulary: Vocabulary, span: Span) -> list[tuple[Span, list[Step]]]:
    runs = [[*run] for _, run in groupby(best.steps, key=lambda step: step.token > vocabulary.end)]
    stamps = [[min(span[1], span[0] + vocabulary.seconds(s.token)) for s in run] for run in runs[::2]]
    return [
        ((before[-1], after[0]), steps)
        for before, steps, after in zip(stamps, runs[1::2], [*stamps[1:], [span[1]]], strict=False)
    ]


def _in_order(times: Sequence[Seconds]) -> list[Seconds]:
    """Attention now and then jumps to another place where the same word is sung."""
    padded = np.pad(times, 1, mode="edge")
    smooth = np.median([padded[:-2], padded[1:-1], padded[2:]], axis=0)
    return [float(time) for time in np.sort(smooth)]


def sung_words(
    best: Hypothesis,
    vocabulary: Vocabulary,
    language: str,
    span: Span,
    cuts: Sequence[Seconds],
    is_speech: bool | None,
) -> list[Word]:
    """Whisper attends to one place in the audio for a sung word, but not for one that it makes up over music,
    however confident it is. So no list of such words is needed.

    `is_speech` is the verdict of a model that has no alignment heads, and otherwise None.
    """
    spelled = [step for step in best.steps if vocabulary.key(step.token)]
    greatest = max((step.focus for step in spelled), default=0.0)
    is_followed = is_speech is None and greatest >= _LEAST_FOCUS
    # A verse is kept whatever the alignment heads show, since a model may list the wrong ones.
    is_verse = len({step.token for step in spelled}) >= _MANY_TOKENS
    if not (is_followed or is_speech or (is_verse and best.log_prob / len(best.steps) >= _LEAST_CONFIDENCE)):
        return []
    words = []
    for line, steps in _stamped_lines(best, vocabulary, span):
        groups = _split(steps, vocabulary, language)
        if (
            is_followed
            and max(s.focus * bool(vocabulary.key(s.token)) for s in steps) < _LEAST_LINE_FOCUS * greatest
        ):
            continue
        is_loop = is_looping([step.token for step in steps])
        for at, group in enumerate(groups):
            own = tuple(step for step in group if vocabulary.key(step.token))
            time, trust = (
                line[0] + (line[1] - line[0]) * at / len(groups),
                math.exp(sum(s.log_prob for s in own)),
            )
            if is_followed:
                time, trust = span[0] + own[0].time, trust * min(1, max(s.focus for s in own) / _LEAST_FOCUS)
            text = vocabulary.text(*(step.token for step in group)).replace(PART_OF_A_LETTER, "")
            words.append(Word(text, own, time, 0.0 if is_loop else trust, line, at == 0))
    times = _in_order([word.time for word in words]) if words else []
    return [_placed(word, time, cuts) for word, time in zip(words, times, strict=True)]


def _placed(word: Word, time: Seconds, cuts: Sequence[Seconds]) -> Word:
    distance = min((abs(time - cut) for cut in cuts), default=_EDGE)
    return replace(
        word, time=time, trust=word.trust * float(np.interp(distance, (0, _EDGE), (_TRUST_AT_A_CUT, 1)))
    )


def lines_of(words: Sequence[Word]) -> list[TimedLine]:
    """A stamp is often a whole second, and spans the rest before its line. So the words narrow it."""
    groups: list[list[Word]] = []
    for word in words:
        if word.opens_line or not groups or word.time - groups[-1][-1].time > 2 * _LONGEST_WORD:
            groups.append([])
        groups[-1].append(word)
    starts = np.maximum.accumulate([max(0.0, group[0].time - _BEFORE_PEAK) for group in groups]).tolist()
    lines = []
    for (*earlier, last), start, following in zip(groups, starts, [*starts[1:], math.inf], strict=False):
        end = min(max(last.line[1], last.time), last.time + _LONGEST_WORD, following)
        if text := " ".join("".join(word.text for word in (*earlier, last)).split()):
            lines.append(TimedLine(start, max(start, end), text))
    return lines
