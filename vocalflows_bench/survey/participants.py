"""Each participant's answers, and whether they count."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from vocalflows_bench.error_rates import word_errors, words_heard
from vocalflows_bench.survey.answers import NO_MUSIC, Answer, Reply
from vocalflows_bench.survey.order import CHECK, MUSIC
from vocalflows_bench.survey.study import METHODS, Clip, Design

INCLUDED, UNFINISHED, FAILED_CHECK = "included", "unfinished", "failed_check"
RECOGNITION, MELODY, WORDS, EXACT = MEASURES = ("recognition", "melody", "words", "exact")


@dataclass(frozen=True)
class Hearing:
    """`words` has each word of the lyric and whether it was written down: at a first hearing only."""

    clip: Clip
    reply: Reply
    words: tuple[tuple[str, bool], ...]
    is_exact: bool
    weight: int = 1  # of its ratings

    def points(self, measure: str) -> tuple[int, int]:
        """What it adds to a measure's numerator and denominator."""
        return {
            RECOGNITION: (self.weight * (self.reply.recognition or 0), self.weight),
            MELODY: (self.weight * (self.reply.melody or 0), self.weight),
            WORDS: (sum(is_right for _, is_right in self.words), len(self.words)),
            EXACT: (int(self.is_exact), int(bool(self.words))),
        }[measure]


@dataclass(frozen=True)
class Participant:
    id: str
    status: str
    is_musician: bool
    hearings: tuple[Hearing, ...]

    def points(self, measure: str, method: str, lyric: int | None = None) -> tuple[int, int]:
        own = [
            h.points(measure)
            for h in self.hearings
            if h.clip.method == method and lyric in (None, h.clip.lyric)
        ]
        return sum(got for got, _ in own), sum(count for _, count in own)

    def score(self, measure: str, method: str) -> float:
        got, count = self.points(measure, method)
        return got / count


def _first_hearing_weight(design: Design, clip: Clip) -> int:
    """The later hearings that there are for each first one, so that both make half of each method's mean.

    A known lyric is easier to make out. A lone baseline clip is a first hearing for one listener in two, and
    each of three takes for one in six, so plain means would favour the takes even if the clips were the same.
    """
    return len(METHODS) * len(design.clips_of(clip.lyric, clip.method)) - 1


def _hearing(design: Design, answer: Answer) -> Hearing:
    clip = next(clip for clip in design.clips if clip.id == answer.clip)
    lyric, heard = design.lyrics[clip.lyric], answer.reply.heard
    if heard is None:
        return Hearing(clip, answer.reply, (), False)
    words, is_exact = tuple(words_heard(lyric, heard)), not word_errors(lyric, heard).total
    return Hearing(clip, answer.reply, words, is_exact, _first_hearing_weight(design, clip))


def _participant(design: Design, answers: list[Answer]) -> Participant:
    replies = {answer.question: answer.reply for answer in answers}
    hearings = tuple(_hearing(design, answer) for answer in answers if answer.clip)
    if len(hearings) < len(design.clips) or not {CHECK, MUSIC} <= set(replies):
        return Participant(answers[0].participant, UNFINISHED, False, hearings)
    status = INCLUDED if replies[CHECK].beeps == design.beeps else FAILED_CHECK
    return Participant(answers[0].participant, status, replies[MUSIC].music != NO_MUSIC, hearings)


def participants_of(design: Design, answers: Iterable[Answer]) -> list[Participant]:
    own = defaultdict(list)
    for answer in answers:
        own[answer.participant].append(answer)
    return [_participant(design, rows) for rows in own.values()]
