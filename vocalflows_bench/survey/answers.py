"""What a participant replies, what counts as a full reply, and the answer that is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from vocalflows_bench.survey.order import CHECK, FIRST_HEARING, MUSIC
from vocalflows_data.errors import VocalFlowsError

ANSWERS_VERSION = 1
SCALE = (1, 2, 3, 4, 5)
BEEP_COUNTS = (1, 2, 3, 4, 5, 6, 7)
NO_MUSIC = "none"
INVOLVEMENTS = ("singing", "instrument", "production", NO_MUSIC)
MAX_HEARD_CHARACTERS = 300


@dataclass(frozen=True)
class Reply:
    """A question uses some fields. `music` has `INVOLVEMENTS` between spaces; the survey sets `group`."""

    heard: str | None = None
    recognition: int | None = None
    melody: int | None = None
    beeps: int | None = None
    music: str | None = None
    group: int | None = None


@dataclass(frozen=True)
class Answer:
    """`study` is the study's hash, `step` counts from the consent at 0, and `saved` is an ISO time in UTC."""

    study: str
    participant: str
    step: int
    question: str
    clip: str | None
    saved: str
    reply: Reply

    @property
    def key(self) -> tuple[str, str, int]:
        return self.study, self.participant, self.step

    def to_record(self) -> dict[str, object]:
        """Flat, with the keys of `COLUMNS`."""
        return {name: value for name, value in vars(self).items() if name != "reply"} | vars(self.reply)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Answer":
        reply = Reply(*(record[name] for name in _REPLY_COLUMNS))
        return cls(**{name: record[name] for name in _OWN_COLUMNS}, reply=reply)


_OWN_COLUMNS = tuple(field.name for field in fields(Answer) if field.name != "reply")
_REPLY_COLUMNS = tuple(field.name for field in fields(Reply))
COLUMNS = (*_OWN_COLUMNS, *_REPLY_COLUMNS)


def chosen(value: object, choices: Sequence[int], request: str) -> int:
    if type(value) is not int or value not in choices:
        raise VocalFlowsError(request)
    return value


def _heard(text: object) -> str:
    if not isinstance(text, str):
        text = ""
    if len(text) > MAX_HEARD_CHARACTERS:
        raise VocalFlowsError(f"Please keep what you heard to {MAX_HEARD_CHARACTERS} characters.")
    words = "".join(char for char in text if char.isprintable() or char.isspace()).split()
    if not words:
        raise VocalFlowsError("Please write down the words, or a question mark if you made out none.")
    return " ".join(words)


def _music(text: object) -> str:
    ways = set(text.split()) if isinstance(text, str) else set()
    if not ways or not ways <= set(INVOLVEMENTS) or (NO_MUSIC in ways and len(ways) > 1):
        raise VocalFlowsError('Please tick the ways in which you make music, or else "None of these".')
    return " ".join(way for way in INVOLVEMENTS if way in ways)


def checked(kind: str, reply: Reply) -> Reply:
    """What a question after the consent asks for, and no more. Errors are worded for the participant."""
    if kind == CHECK:
        return Reply(beeps=chosen(reply.beeps, BEEP_COUNTS, "Please choose a number."))
    if kind == MUSIC:
        return Reply(music=_music(reply.music))
    return Reply(
        _heard(reply.heard) if kind == FIRST_HEARING else None,
        chosen(reply.recognition, SCALE, "Please rate how easy the words are to make out."),
        chosen(reply.melody, SCALE, "Please rate how melodic the singing is."),
    )
