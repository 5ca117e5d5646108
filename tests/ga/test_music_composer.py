"""Arranging, composing and varying."""

from itertools import chain, combinations, pairwise
from statistics import fmean

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.ga.saved_takes import saved_and_read
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.pronunciation import pronounce_line
from vocalflows_ga.lyric import read_lyric, sections_of
from vocalflows_ga.music import (
    STYLES,
    Meter,
    MusicOptions,
    Note,
    arrange,
    compose,
    cross,
    loosen,
    notes_of,
    rhythm_of,
    singability,
    tune_of,
    vary,
)
from vocalflows_ga.music.composer import recompose
from vocalflows_ga.music.grid import FEELS, feel_of
from vocalflows_ga.music.prosody import Stress, syllables_of
from vocalflows_ga.takes import arrangement_record

VERSE = (
    "morning comes across the harbour",
    "every window turns to gold",
    "i was waiting by the water",
    "with a story never told",
)
RIVER = "the river runs away"


def composed(*texts, count=10, seed=0, **options):
    phrases, rng = read_lyric("\n".join(texts)), np.random.default_rng(seed)
    lines = [phrase.words for phrase in phrases]
    arrangement = arrange(lines, MusicOptions(**options), 57.0, rng, sections=sections_of(phrases))
    return lines, arrangement, compose(lines, arrangement, count, rng)


def assert_valid(lines, take, arrangement):
    seconds, style = arrangement.seconds, arrangement.style.name
    assert seconds(take[0][0][0].onset) >= 0.25 and seconds(arrangement.ticks - take[-1][-1][-1].end) >= 0.1
    for before, after in pairwise(take):
        assert seconds(after[0][0].onset - before[-1][-1].end) >= (0 if style == "rap" else 0.35)
    for words, melody in zip(lines, take, strict=True):
        notes = notes_of(melody)
        assert all(note.length > 0 and arrangement.low <= note.midi <= arrangement.high for note in notes)
        assert all(note.onset % (2 if style == "rap" or arrangement.feel else 6) == 0 for note in notes)
        tones = {tone for bar in arrangement.chart for chord in bar if chord for tone in chord.pitch_classes}
        assert {note.midi % 12 for note in notes} <= tones.union(arrangement.key.pitch_classes)
        followers = [*(sung[0].onset for sung in melody[1:]), notes[-1].end]
        for syllable, sung, following in zip(syllables_of(words), melody, followers, strict=True):
            assert all(first.end == second.onset for first, second in pairwise(sung))
            assert sung[-1].end <= following if syllable.ends_word else sung[-1].end == following
            need = (0.09 if syllable.stress == Stress.WEAK else 0.13) + 0.065 * syllable.consonants
            need = {"ballad": need, "pop": 0.75 * need, "rap": min(0.11, 0.75 * need)}[style]
            assert seconds(following - sung[0].onset) >= need - 1e-6


def test_function_words_are_weak_and_consonants_count_across_words():
    syllables = syllables_of(pronounce_line("the river runs to you"))
    assert [syllable.stress for syllable in syllables] == [0, 2, 0, 2, 0, 1]
    assert [syllable.consonants for syllable in syllables] == [1, 1, 1, 3, 1, 0]


@settings(derandomize=True, max_examples=80, deadline=None, database=None)
@given(
    texts=st.lists(
        st.sampled_from(
            [*VERSE, "oh", "strengths stretch", "unbelievable", "[Chorus]\noh", "[Verse]\nlet it rain"]
        ),
        min_size=1,
        max_size=5,
    ),
    style=st.sampled_from(list(STYLES)),
    meter=st.sampled_from(["4/4", "3/4", "6/8", "7/8", "2/2", "2/8"]),
    bpm=st.sampled_from([None, 40, 133.3, 220]),
    bars=st.sampled_from([None, 1, 2, 32]),
    chords=st.sampled_from([None, "Am F C G", "Eb7 Abm", "C G | N.C. | D7"]),
    feel=st.sampled_from([None, None, "swing", "triplet"]),
    start_bar=st.sampled_from([1, 1, 3]),
    seed=st.integers(0, 99),
)
def test_melodies_and_their_children_are_valid(tmp_path_factory, texts, seed, **options):
    try:
        lines, arrangement, takes = composed(*texts, count=3, seed=seed, **options)
    except VocalFlowsError as error:
        assert "can hold" in str(error) or "feel" in str(error)
        assume(False)
    assert saved_and_read(arrangement, tmp_path_factory.mktemp("takes")) == arrangement
    rng = np.random.default_rng(seed)
    families = []
    for line, words in enumerate(lines):
        first, second = takes[0][line], takes[-1][line]
        locked = frozenset(np.flatnonzero(rng.random(len(first)) < 0.3).tolist())
        children = [
            vary(words, first, arrangement, line, rng, amount=rng.random(), locked=locked),
            cross(words, first, second, arrangement, line, rng, locked=locked),
            loosen(words, first, arrangement, line, rng, frozenset({0, len(first) - 1}), locked=locked),
        ]
        assert all(child[index] == first[index] for child in children for index in locked)
        if (source := arrangement.uses[line][0]) < line:
            children = [arrangement.repeated(child, source, line) for child in families[source]]
        families.append(children)
    redone = recompose(lines, arrangement, takes, set(arrangement.uses[-1]), rng)
    for take in (*takes, *zip(*families, strict=True), *redone):
        assert_valid(lines, take, arrangement)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("text", ["go", "hello", "let it rain", RIVER, " ".join([*VERSE, VERSE[0], "oh no"])])
def test_ten_takes_differ(text, style):
    _, _, takes = composed(text, style=style)
    assert len({tune_of(melody) for (melody,) in takes}) == 10
    assert len({rhythm_of(melody) for (melody,) in takes}) >= 6


def test_takes_differ_by_more_than_one_note():
    _, _, takes = composed(RIVER)
    for (first,), (second,) in combinations(takes, 2):
        assert sum(a[0].midi != b[0].midi for a, b in zip(first, second, strict=True)) >= 2


def test_a_seed_gives_the_same_takes():
    first, again, other = (composed(RIVER, count=3, seed=seed)[2] for seed in (4, 4, 5))
    assert first == again != other


@pytest.mark.parametrize("style", STYLES)
def test_notes_on_strong_beats_and_last_notes_belong_to_their_chords(style):
    _, arrangement, takes = composed(*VERSE, chords="Am | F | C | Dm G", style=style)
    tones = [{9, 0, 4}] * 2 + [{5, 9, 0}] * 2 + [{0, 4, 7}] * 2 + [{2, 5, 9}, {7, 11, 2}]
    notes = [note for take in takes for melody in take for note in notes_of(melody) if note.onset >= 96]
    ends = [melody[-1][-1] for take in takes for melody in take if melody[-1][-1].onset % 24 == 0]
    on_chord = [
        n.midi % 12 in tones[(n.onset // 48 - 2) % 8] for n in notes if n.onset % 48 == 0 or n in ends
    ]
    assert len(on_chord) > 50 and all(on_chord)
    assert arrangement.lead_in_bars == 1
    assert all(len({tune_of(take[line]) for take in takes}) == 10 for line in range(4))


def test_a_chord_tone_outside_the_key_takes_its_neighbours_place():
    _, arrangement, takes = composed(*VERSE, chords="Am E7", key="Am")
    notes = [note for take in takes for melody in take for note in notes_of(melody) if note.onset % 24 == 0]
    over = {
        name: {n.midi % 12 for n in notes if str(arrangement.chord_at(n.onset)) == name}
        for name in ("Am", "E7")
    }
    assert over["E7"] & {7, 8} == {8} and 8 not in over["Am"]


@pytest.mark.parametrize("style", STYLES)
def test_lines_keep_in_step_with_the_chord_loop(style):
    texts = [*VERSE[:2], "oh", " ".join(VERSE[2:]), "", RIVER, "let it rain", VERSE[2], "go"]
    _, arrangement, _ = composed(*texts, count=1, style=style, chords="Am F C G")
    assert all(len(bars) in (1, 2, 4) and (bars.start - 1) % len(bars) == 0 for bars in arrangement.line_bars)
    assert (arrangement.line_bars[4].start - 1) % 4 == 0
    assert composed(*VERSE * 2, count=1, style=style)[1].bars - 1 in (8, 16)


def test_given_bars_and_a_start_bar_are_kept():
    _, arrangement, takes = composed(*VERSE[:2], bars=2, chords="Am F C G")
    assert (arrangement.bars, arrangement.lead_in_bars) == (4, 0)
    _, arrangement, takes = composed(*VERSE[:2], bars=2, chords="Am F C G", start_bar=3)
    assert arrangement.line_bars == (range(2, 4), range(4, 6)) and str(arrangement.chord_at(192)) == "C"
    assert all(144 <= take[0][0][0].onset < 240 for take in takes)


@pytest.mark.parametrize("style", ["ballad", "pop"])
def test_lines_start_with_pickups_and_rhymes_land_alike(style):
    _, arrangement, takes = composed(*VERSE, count=30, style=style)
    pickups = fmean(m[0][0].onset < arrangement.downbeat(at) for take in takes for at, m in enumerate(take))
    assert 0.1 < pickups < 0.6
    assert fmean((take[1][-1][0].onset - take[3][-1][0].onset) % 96 == 0 for take in takes) >= 0.8


SONG = (
    "[Verse 1]", *VERSE,
    "[Chorus]", "hold on to the light", "hold on to the light", "we will be alright tonight",
    "[Verse 2]", "evening falls upon the mountain", "all the shadows are growing cold",
    VERSE[2], "with a hand to hold",
    "[Chorus]",
)  # fmt: skip


@pytest.mark.parametrize("style", ["ballad", "pop"])
def test_a_chorus_lifts_and_sections_and_hooks_repeat(style):
    _, arrangement, takes = composed(*SONG, style=style, chords="Am F C G; chorus: F G C C")
    assert [str(arrangement.chord_at(arrangement.downbeat(line))) for line in (0, 4, 7, 11)] == [
        "Am",
        "F",
        "Am",
        "F",
    ]
    for take in takes:
        tunes = [(tune_of(melody), rhythm_of(melody)) for melody in take]
        assert tunes[4] == tunes[5] and tunes[4:7] == tunes[11:]
        assert fmean(chain(*map(tune_of, take[4:7]))) > fmean(chain(*map(tune_of, take[:4]))) + 1
    same = [a[0].midi == b[0].midi for take in takes for a, b in zip(take[0], take[7], strict=True)]
    assert fmean(same) > 0.85


@pytest.mark.parametrize("syllables", [11, 16])
def test_rap_fits_sixteen_syllables_into_a_bar(syllables):
    texts = [" ".join([word] * syllables) for word in ("rocks", "streets", "stop")]
    lines, arrangement, takes = composed(*texts, style="rap", bpm=90, bars=1)
    assert [len(bars) for bars in arrangement.line_bars] == [1, 1, 1]
    for take in takes:
        assert_valid(lines, take, arrangement)


def test_rap_flows_in_every_feel_and_moves_like_speech():
    lines, _, takes = composed(*VERSE, style="rap", count=40)
    assert {
        feel_of([n.onset for n in notes_of(take[0])], Meter(), double_time=True) for take in takes
    } == set(FEELS)
    sung = [
        sum(n.length for m in take for n in notes_of(m)) / (take[-1][-1][-1].end - take[0][0][0].onset)
        for take in takes
    ]
    assert fmean(sung) > 0.75
    assert all(len(set(tune_of(melody))) > 1 for take in takes for melody in take)
    pitches = {stress: [] for stress in Stress}
    for take in takes:
        for syllable, (note,) in zip(syllables_of(lines[0]), take[0], strict=True):
            pitches[syllable.stress].append(note.midi)
    assert fmean(pitches[Stress.STRONG]) > fmean(pitches[Stress.WEAK]) + 0.5
    assert fmean(m[0][0].midi - m[-1][0].midi for take in takes for m in take) > 2


@pytest.mark.parametrize(
    ("style", "feel", "places"),
    [("pop", "swing", {0, 16}), ("rap", "swing", {0, 8, 12, 20}), ("rap", "triplet", {0, 8, 16})],
)
def test_a_given_feel_is_kept(style, feel, places):
    _, _, takes = composed(*VERSE, style=style, feel=feel)
    assert {note.onset % 24 for take in takes for melody in take for note in notes_of(melody)} == places


def test_a_verse_stresses_its_beats_and_closes_on_the_tonic():
    lines, _, takes = composed(*VERSE, key="G", style="ballad")
    on_beat = [
        notes[0].onset % 24 == 0
        for take in takes
        for words, melody in zip(lines, take, strict=True)
        for syllable, notes in zip(syllables_of(words), melody, strict=True)
        if syllable.stress == Stress.STRONG
    ]
    assert fmean(on_beat) >= 0.8
    assert sum(take[-1][-1][-1].midi % 12 == 7 for take in takes) >= 8


def test_styles_differ_in_pace_and_range():
    seconds, spans = {}, {}
    for style in STYLES:
        _, arrangement, takes = composed(RIVER, style=style)
        seconds[style] = fmean(arrangement.seconds(m[-1][-1].end - m[0][0].onset) for (m,) in takes)
        spans[style] = fmean(np.ptp(tune_of(melody)) for (melody,) in takes)
    assert seconds["rap"] < 2.3 < seconds["pop"] < 3.8 < 4.5 < seconds["ballad"]
    assert spans["rap"] < 6 < spans["ballad"]


def test_surplus_bars_are_rests():
    _, arrangement, takes = composed(RIVER, bars=8)
    assert arrangement.duration == pytest.approx(19.2)
    assert all(arrangement.seconds(note.length) <= 1.3 for (melody,) in takes for note in notes_of(melody))


def test_random_notes_cost_far_more_than_composed_ones():
    (words,), arrangement, takes = composed(RIVER)
    rng, pitches = np.random.default_rng(0), [52, 54, 55, 57, 59, 60, 62]
    costs = []
    for _ in range(30):
        onsets = (6 * np.cumsum(rng.integers(1, 7, size=7))).tolist()
        melody = tuple((Note(a, b - a, int(rng.choice(pitches))),) for a, b in pairwise(onsets))
        costs.append(singability(words, melody, arrangement, 0))
    assert 0.8 < fmean(costs) < 1.4
    assert all(0 <= singability(words, melody, arrangement, 0) < 0.65 for (melody,) in takes)


def test_amount_sets_how_far_a_variation_strays():
    (words,), arrangement, [(melody,)] = composed(VERSE[0], count=1)
    rng = np.random.default_rng(0)

    def changed(amount):
        children = [vary(words, melody, arrangement, 0, rng, amount=amount) for _ in range(20)]
        return fmean(a[0].midi != b[0].midi for child in children for a, b in zip(child, melody, strict=True))

    assert changed(0) == 0 < changed(0.15) < 0.35 < changed(0.5) < 0.75 < changed(1)


def test_loosening_lengthens_a_syllable_until_it_cannot():
    (words,), arrangement, [(melody,)] = composed(RIVER, count=1)
    rng, lengths = np.random.default_rng(0), []
    for _ in range(6):
        lengths.append(sum(note.length for note in melody[1]))
        melody = loosen(words, melody, arrangement, 0, rng, frozenset({1}))
    assert lengths == sorted(lengths) and lengths[0] < lengths[1] and lengths[-2] == lengths[-1]


def test_the_record_can_be_read_by_a_person():
    record = arrangement_record(composed(RIVER, key="Bb", bpm=90, meter="3/4", bars=2, chords="Bb, F7/A")[1])
    readable = [getattr(record, name) for name in ("key", "bpm", "meter", "bars", "style", "range", "chords")]
    assert readable == ["Bb major", 90, "3/4", 2, "pop", "Eb3-E4", "Bb F7/A"]


def test_the_records_chords_give_the_same_chart_again():
    arrangement = composed(*SONG, count=1, chords="Am F; verse 2: C; chorus: F G | C")[1]
    assert (
        composed(*SONG, count=1, chords=arrangement_record(arrangement).all_chords)[1].chart
        == arrangement.chart
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key": "H minor"}, 'Unknown key "H minor"'),
        ({"style": "polka"}, "choose from ballad, pop, rap"),
        ({"chords": "Am Fx"}, 'Unknown chord "Fx"'),
        ({"chords": "chorus: Am"}, r"no line of the lyric is tagged \[chorus\]"),
        ({"chords": "| C D E F G |", "meter": "2/4"}, "cannot hold 5 chords"),
        ({"feel": "swing", "meter": "6/8"}, "no swing feel"),
        ({"feel": "lazy"}, "feel"),
        ({"start_bar": 0}, "bar 1 to 200, not 0"),
        ({"meter": "4/5"}, 'Unknown meter "4/5"'),
        ({"range": "low"}, 'Unknown range "low"'),
        ({"range": "E4-A2"}, "must rise"),
        ({"bpm": 300}, "40 to 220 bpm, not 300"),
        ({"bpm": float("nan")}, "not nan"),
        ({"bars": 0}, "1 to 32 bars, not 0"),
        ({"bars": 33}, "1 to 32 bars, not 33"),
        ({"bars": 1, "bpm": 160}, r"more syllables \(6\) than 1 bar of 4/4 at 160 bpm can hold"),
    ],
)
def test_bad_options_get_one_sentence(options, message):
    with pytest.raises(VocalFlowsError, match=message) as raised:
        composed(RIVER, **options)
    assert ". " not in str(raised.value)


@pytest.mark.parametrize(
    ("lyric", "chords", "notice"),
    [
        (RIVER, "Am F C G", "too short to reach some of the chords: C G."),
        ("[Verse]\nhold on\n[Chorus]\ntake me home", "Am F C G", "chords: F C G."),
        (f"{RIVER}\n[Chorus]\n{RIVER} now", "Am; chorus: F G C", "chords: C."),
        (RIVER, "Dm Bb; verse: Am F", "chords: Dm Bb."),
        (f"{RIVER}\n[Bridge]\noh", "verse: Am F", "no chords for Bridge."),
        (RIVER, "| C G Am F |", "is one bar"),
    ],
)
def test_chords_that_may_not_do_what_was_meant_get_a_notice(lyric, chords, notice):
    (given,) = composed(lyric, count=1, chords=chords, bars=None if "hold" in lyric else 2)[1].notices
    assert notice in given


def test_notices_name_what_will_sound_wrong():
    assert composed(RIVER, count=1)[1].notices == ()
    assert "No note of F#" in composed(RIVER, count=1, range="G3-A3", chords="C F#")[1].notices[0]
    assert composed(*VERSE, count=1, chords="Am F C G")[1].notices == ()
    assert "21 semitones above" in composed(RIVER, count=1, range="C5-C6")[1].notices[0]
