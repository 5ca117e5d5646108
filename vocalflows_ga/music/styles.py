"""What sets one style of singing apart from another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vocalflows_data.errors import VocalFlowsError
from vocalflows_ga.music.model import Costs
from vocalflows_ga.music.notes import EIGHTH, Accent, Integers, Meter

# Within a syllable, a repeated pitch would be one note. This yields only to the rules of harmony.
_SLURRED_REPEAT_COST = 30.0
_SLURRED_LEAP_COST = 0.6  # for each semitone beyond a minor third
_DRONE_COST = 1.5


@dataclass(frozen=True, kw_only=True)
class Style:
    """The costs are in nats, on top of the melody model's. A negative one is a reward."""

    name: str
    bpm: float
    # Semitones of the default range on each side of the voice's median pitch.
    below_voice: int
    above_voice: int
    # The quarter notes that a line usually gets: so many for each syllable, and so many besides.
    syllable_beats: float
    line_beats: float
    # The most of that time over which it spreads itself, if its bars leave more.
    stretch: float = 1.5
    # Below this tempo, sixteenths move as the sheets' eighths do.
    double_time_below: float
    # The ticks by which a start may give way to the stresses and the rhyme, where every sixteenth is filled.
    start_slack: int = 0
    # The chance that a take is straight, swung or in triplets, unless the feel is given.
    feels: tuple[float, float, float] = (1.0, 0.0, 0.0)
    # The longest note within a line, and the least and the most at which a line's last note is cut off.
    longest_seconds: float
    final_seconds: tuple[float, float]
    # Scales the time that the phonemes need. A syllable never gets less than `least_share` of that, unless
    # that is more than `enough_seconds`.
    articulation: float = 1.0
    least_share: float = 1.0
    enough_seconds: float = 10.0
    breath_seconds: float = 0.35
    may_skip_breath: bool = False
    # The chance that a long stressed or final syllable gets several notes.
    melisma: float
    sixteenth_cost: float = 0.0
    slow_cost: float = 0.0  # for each doubling of a syllable's time
    hold_cost: float = 0.0  # for a syllable of two beats or more
    weak_beat_cost: float = 0.0
    pickup_cost: float = 0.0
    first_beat_cost: float = 0.0  # for starting a line on a beat
    syncopation_cost: float = 0.0  # for an off-beat note that is held across a beat
    same_start_cost: float = 0.0  # for starting on the beat on which the line before did
    misstress_cost: float = 0.0  # for a stress off the beat, or a weak syllable on a strong one
    short_final_cost: float = 0.0  # for each halving of the time that is left for the last note
    landing_cost: float = 0.0  # for a last word that is not on the downbeat
    echo_pull: float = 0.0  # for each departure from the rhythm of an earlier line of as many syllables
    # Above 1, rhythms and tunes repeat themselves less than the model would have them, and below it more.
    rhythm_temperature: float = 1.0
    pitch_temperature: float = 1.0
    # By semitones, from none up, where the last stands for all larger ones.
    interval_cost: tuple[float, ...] = (0.0,)
    see_saw_cost: float = 0.0  # for going straight back to the note before
    drone_notes: int = 4  # on one pitch, after which another is dear
    unresolved_leap_cost: float = 0.0  # for going on in the direction of a fourth or more
    register_cost: float = 0.0  # for each semitone from the middle of the range
    # How firmly the pitch follows that of speech: up on stresses, and down over the line.
    intonation: float = 0.0
    vibrato_cents: float
    glide_seconds: float
    fall_cents: float = 0.0  # over each note

    def __str__(self) -> str:
        return self.name

    def start_costs(self, ticks: Integers, before: Sequence[int], meter: Meter) -> Costs:
        """Of the ticks after a line's downbeat, given those by which the line before started."""
        on_beat = ticks % meter.beats.step == 0
        return np.asarray(
            (self.sixteenth_cost + self.first_beat_cost / 2) * (ticks % EIGHTH > 0)
            + self.pickup_cost * (ticks < 0)
            + self.first_beat_cost * on_beat
            + self.same_start_cost * np.isin(ticks, before)
        )

    def rhythm_costs(self, onset: int, following: Integers, meter: Meter) -> Costs:
        """Of the places for the syllable after the one at `onset`."""
        beat = meter.beats.step
        return np.asarray(
            self.sixteenth_cost * (following % EIGHTH > 0)
            + self.hold_cost * (following - onset >= 2 * beat)
            + self.weak_beat_cost * (meter.accents(following) == Accent.BEAT)
            + self.slow_cost * np.log2(following - onset)
            + self.syncopation_cost * (onset % beat > 0) * (following - onset > -onset % beat)
        )

    def interval_costs(self, pitches: Integers, before: Sequence[int], *, is_slurred: bool) -> Costs:
        sizes = np.abs(steps := pitches - before[-1])
        costs = np.take(self.interval_cost, sizes, mode="clip")
        if is_slurred:
            costs += _SLURRED_REPEAT_COST * (sizes == 0) + _SLURRED_LEAP_COST * np.maximum(0, sizes - 3)
        if len(before) > 1:
            last = before[-1] - before[-2]
            drones = len(before) >= self.drone_notes and len(set(before[-self.drone_notes :])) == 1
            costs += (self.see_saw_cost if last else _DRONE_COST * drones) * (steps == -last)
            costs += self.unresolved_leap_cost * (abs(last) >= 5) * (steps * last >= 0)
        return np.asarray(costs)


STYLES = {
    style.name: style
    for style in (
        Style(
            name="ballad",
            bpm=72,
            below_voice=7,
            above_voice=8,
            syllable_beats=0.94,
            line_beats=3.1,
            double_time_below=56,
            longest_seconds=2.6,
            final_seconds=(3.0, 3.8),
            melisma=0.06,
            # The breath, the diction and the key forbid much that the sheets do. These costs make up for it.
            rhythm_temperature=0.85,
            sixteenth_cost=-0.75,
            slow_cost=-0.05,
            weak_beat_cost=0.3,
            syncopation_cost=0.5,
            hold_cost=-0.8,
            pickup_cost=0.15,
            same_start_cost=0.2,
            misstress_cost=0.7,
            short_final_cost=1.5,
            landing_cost=0.3,
            echo_pull=1.3,
            interval_cost=(0.1, -0.4, 0.1, -0.1, -0.15, 0.0, 0.3, -0.05, 0.0),
            see_saw_cost=0.4,
            register_cost=-0.08,
            vibrato_cents=30.0,
            glide_seconds=0.08,
        ),
        Style(
            name="pop",
            bpm=100,
            below_voice=6,
            above_voice=7,
            syllable_beats=0.55,
            line_beats=2.6,
            stretch=1.1,
            double_time_below=76,
            longest_seconds=1.0,
            final_seconds=(0.6, 1.2),
            least_share=0.75,
            melisma=0.3,
            slow_cost=0.2,
            pickup_cost=0.4,
            rhythm_temperature=1.2,
            pitch_temperature=1.3,
            first_beat_cost=2.9,
            syncopation_cost=-0.7,
            same_start_cost=2.0,
            misstress_cost=0.4,
            short_final_cost=2.0,
            interval_cost=(-0.15, -0.2, -0.1, 0.8, 0.8, 0.4, 1.0, 0.1, 0.6, 0.6, 1.2),
            drone_notes=3,
            see_saw_cost=0.4,
            unresolved_leap_cost=1.0,
            vibrato_cents=18.0,
            glide_seconds=0.05,
        ),
        Style(
            name="rap",
            bpm=88,
            below_voice=4,
            above_voice=4,
            syllable_beats=0.76,
            line_beats=1.6,
            double_time_below=136,
            start_slack=EIGHTH,
            feels=(0.6, 0.2, 0.2),
            longest_seconds=0.55,
            final_seconds=(0.4, 0.7),
            articulation=0.75,
            enough_seconds=0.11,
            breath_seconds=0.15,
            may_skip_breath=True,
            melisma=0.0,
            slow_cost=0.3,
            misstress_cost=1.2,
            echo_pull=0.5,
            syncopation_cost=-0.7,
            interval_cost=(0.0, 0.0, 0.0, 0.3, 0.7, 1.5),
            drone_notes=2,
            intonation=1.0,
            vibrato_cents=0.0,
            glide_seconds=0.06,
            fall_cents=70.0,
        ),
    )
}


def style_named(name: str) -> Style:
    try:
        return STYLES[name.strip().lower()]
    except KeyError:
        raise VocalFlowsError(f'Unknown style "{name}": choose from {", ".join(STYLES)}.') from None
