"""What a new melody inherits from an old one."""

from dataclasses import dataclass

from vocalflows_ga.music.notes import Melody, Note


@dataclass(frozen=True)
class Hint:
    """One syllable as it was, and the cost of departing from it. A negative pull pushes away."""

    notes: tuple[Note, ...]
    gap: int  # ticks to the next vowel, or to the end of the line
    rhythm_pull: float
    pitch_pull: float
    locked: bool = False
    must_lengthen: bool = False

    @property
    def onset(self) -> int:
        return self.notes[0].onset

    @property
    def length(self) -> int:
        return self.notes[-1].end - self.onset


# A hint for each syllable of the line, or none at all.
Guide = tuple[Hint, ...]


def guide_from(melody: Melody, pull: float, locked: frozenset[int] = frozenset()) -> Guide:
    followers = [*(notes[0].onset for notes in melody[1:]), melody[-1][-1].end]
    return tuple(
        Hint(notes, following - notes[0].onset, pull, pull, locked=index in locked)
        for index, (notes, following) in enumerate(zip(melody, followers, strict=True))
    )
