"""What sets one style of singing apart from another."""

from dataclasses import dataclass

from vocalflows_data.errors import VocalFlowsError


@dataclass(frozen=True)
class Style:
    name: str
    bpm: float
    # Semitones of the default range on each side of the voice's median pitch.
    below_voice: int
    above_voice: int
    # The usual time from one vowel to the next, the usual last note, and the longest of each.
    unstressed_seconds: float
    stressed_seconds: float
    final_seconds: float
    longest_seconds: float
    longest_final_seconds: float
    # Scales the least time that the phonemes need.
    articulation: float
    # From 0 to 1: how freely a stressed syllable may fall between beats.
    syncopation: float
    sixteenth_cost: float
    # The chance that a long stressed or final syllable gets several notes.
    melisma: float
    repeat_cost: float
    step_cost: float
    # Semitones that a line should cover, and the cost of straying to the edge of the range.
    span: int
    edge_cost: float
    vibrato_cents: float
    glide_seconds: float

    def __str__(self) -> str:
        return self.name


STYLES = {
    style.name: style
    for style in (
        Style(
            name="ballad",
            bpm=72,
            below_voice=5,
            above_voice=6,
            unstressed_seconds=0.42,
            stressed_seconds=0.68,
            final_seconds=1.25,
            longest_seconds=1.3,
            longest_final_seconds=1.7,
            articulation=1.0,
            syncopation=0.0,
            sixteenth_cost=0.7,
            melisma=0.35,
            repeat_cost=0.12,
            step_cost=0.0,
            span=7,
            edge_cost=0.1,
            vibrato_cents=30.0,
            glide_seconds=0.08,
        ),
        Style(
            name="pop",
            bpm=100,
            below_voice=5,
            above_voice=6,
            unstressed_seconds=0.29,
            stressed_seconds=0.39,
            final_seconds=0.65,
            longest_seconds=0.8,
            longest_final_seconds=1.0,
            articulation=1.0,
            syncopation=0.5,
            sixteenth_cost=0.5,
            melisma=0.12,
            repeat_cost=0.07,
            step_cost=0.0,
            span=6,
            edge_cost=0.15,
            vibrato_cents=18.0,
            glide_seconds=0.05,
        ),
        Style(
            name="rap",
            bpm=88,
            below_voice=3,
            above_voice=3,
            unstressed_seconds=0.18,
            stressed_seconds=0.26,
            final_seconds=0.36,
            longest_seconds=0.55,
            longest_final_seconds=0.7,
            articulation=0.75,
            syncopation=0.7,
            sixteenth_cost=0.0,
            melisma=0.0,
            repeat_cost=0.0,
            step_cost=0.7,
            span=2,
            edge_cost=0.8,
            vibrato_cents=0.0,
            glide_seconds=0.03,
        ),
    )
}


def style_named(name: str) -> Style:
    try:
        return STYLES[name.strip().lower()]
    except KeyError:
        raise VocalFlowsError(f'Unknown style "{name}": choose from {", ".join(STYLES)}.') from None
