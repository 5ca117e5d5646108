"""Which questions a participant gets, and in which order.

The order follows from the study, the participant and their group alone, so it is the same after any restart.
"""

import math
from dataclasses import dataclass

from vocalflows_bench.survey.study import METHODS, Clip, Design
from vocalflows_data.files import text_digest

CONSENT, FIRST_HEARING, RATING, CHECK, MUSIC = "consent", "first_hearing", "rating", "check", "music"


@dataclass(frozen=True)
class Question:
    kind: str
    clip: Clip | None = None


def group_count(design: Design) -> int:
    """Over this many groups, each lyric is met first by both methods equally, and by each of their clips."""
    sizes = (len(design.clips_of(lyric, method)) for lyric in range(len(design.lyrics)) for method in METHODS)
    return len(METHODS) * math.lcm(*sizes)


def heard_first(design: Design, group: int, lyric: int) -> Clip:
    """The method alternates over lyrics too, so that each participant transcribes both."""
    turn, method = divmod(group + lyric, len(METHODS))
    clips = design.clips_of(lyric, METHODS[method])
    return clips[turn % len(clips)]


def questions_for(design: Design, participant: str, group: int) -> list[Question]:
    clips = sorted(design.clips, key=lambda clip: text_digest(participant, clip.id))
    firsts = [heard_first(design, group, lyric) for lyric in range(len(design.lyrics))]
    for first in firsts:
        earliest, own = [clip.lyric for clip in clips].index(first.lyric), clips.index(first)
        clips[earliest], clips[own] = first, clips[earliest]
    questions = [Question(FIRST_HEARING if clip in firsts else RATING, clip) for clip in clips]
    # In the second half, where attention flags.
    places = range(len(clips) // 2, len(clips))
    questions.insert(min(places, key=lambda place: text_digest(participant, place)), Question(CHECK))
    return [Question(CONSENT), *questions, Question(MUSIC)]
