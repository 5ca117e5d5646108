"""Word times that a user has corrected, in a file beside the song."""

from dataclasses import dataclass
from pathlib import Path

from vocalflows_data.audio import Seconds


@dataclass(frozen=True)
class Pin:
    """A word's times in a file of corrections. `end` is None where the file gives none.

    A word of no length is not sung. `phonemes` has each one's start and end, if the file times them.
    `doubtful` is what the file says of the word, if it says anything.
    """

    text: str
    start: Seconds
    end: Seconds | None
    phonemes: tuple[tuple[Seconds, Seconds], ...] = ()
    doubtful: bool | None = None


@dataclass(frozen=True)
class Corrections:
    """`pins` are in the order of the lyrics, and may be of only some words. `name` is their file's.

    Unless they are `binding`, they may have been made for another recording, as an LRC file may.
    """

    name: str
    pins: tuple[Pin, ...]
    binding: bool = True


def corrections_for(mix: Path, lyrics: Path | None, id: str = "") -> Corrections | None:
    """Those in a TextGrid or JSON beside `mix`, under its name or the song's `id`, or else in `lyrics`."""
    raise NotImplementedError
