"""Singing a tune from a MIDI file or a recording."""

import mido
import numpy as np
import pytest

from tests.ga.saved_takes import saved_and_read
from tests.ga.synthetic_music import hum, loop
from vocalflows_data.audio.codec import encode_audio
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.pronunciation import pronounce_line
from vocalflows_ga.export import midi_bytes
from vocalflows_ga.music import STYLES, Meter, MusicOptions, Note, arrange, compose, notes_of, tune_of, vary
from vocalflows_ga.music.midi_tune import read_tune
from vocalflows_ga.music.track import Track

PITCHES = [57, 59, 60, 62, 60, 57]


def quarters(pitches, start=1, channel=0):
    """Notes as (start, length, pitch, channel), in quarters."""
    return [(start + index, 1, midi, channel) for index, midi in enumerate(pitches)]


def track(notes=(), meta=()):
    events = [(round(480 * at), mido.MetaMessage(kind, **fields)) for at, kind, fields in meta]
    for start, length, midi, channel in notes:
        for at, velocity in ((start, 80), (start + length, 0)):
            events.append(
                (round(480 * at), mido.Message("note_on", note=midi, velocity=velocity, channel=channel))
            )
    messages, now = mido.MidiTrack(), 0
    for tick, message in sorted(events, key=lambda event: event[0]):
        messages.append(message.copy(time=tick - now))
        now = tick
    return messages


@pytest.fixture
def save(tmp_path):
    def write(*tracks):
        mido.MidiFile(type=int(len(tracks) > 1), tracks=list(tracks)).save(tmp_path / "tune.mid")
        return tmp_path / "tune.mid"

    return write


def arranged(path, *texts, **options):
    lines = [pronounce_line(text) for text in texts or ["the river runs away"]]
    return arrange(lines, MusicOptions(melody=path, **options), 57.0, np.random.default_rng(0))


def test_the_file_gives_tempo_meter_and_key_unless_overridden(save):
    conductor = [
        (0, "set_tempo", {"tempo": 750_000}),
        (0, "time_signature", {"numerator": 3, "denominator": 4}),
        (0, "key_signature", {"key": "Am"}),
        (4, "set_tempo", {"tempo": 600_000}),
    ]
    path = save(track(meta=conductor), track(), track(quarters(PITCHES)))
    arrangement = arranged(path)
    assert (arrangement.bpm, str(arrangement.meter), str(arrangement.key)) == (80, "3/4", "A minor")
    assert arrangement.notices == ("The tune changes tempo or meter; it is sung in 3/4 at 80 bpm.",)
    assert saved_and_read(arrangement, path.parent) == arrangement
    arrangement = arranged(path, bpm=90, meter="4/4", key="C")
    assert (arrangement.bpm, str(arrangement.meter), str(arrangement.key)) == (90, "4/4", "C major")


def test_a_pickup_bar_becomes_the_end_of_a_whole_bar(save):
    meters = [
        (at, "time_signature", {"numerator": beats, "denominator": 4}) for at, beats in ((0, 1), (1, 3))
    ]
    arrangement = arranged(save(track(quarters(PITCHES, start=0), meters)))
    assert (str(arrangement.meter), arrangement.tune[0][0][0].onset, arrangement.notices) == ("3/4", 48, ())


def test_a_default_signature_that_does_not_fit_is_ignored(save):
    path = save(track(quarters([64, 66, 68, 69, 71, 63, 64]), [(0, "key_signature", {"key": "C"})]))
    assert str(read_tune(path).key) == "E major"


def test_every_take_is_the_tune(save):
    arrangement, rng = arranged(save(track(quarters(PITCHES)))), np.random.default_rng(0)
    words = pronounce_line("the river runs away")
    (melody,), *others = compose([words], arrangement, 3, rng)
    assert [(note.onset, note.length, note.midi) for note in notes_of(melody)] == [
        (24 * (index + 1), 24, midi) for index, midi in enumerate(PITCHES)
    ]
    assert others == [(melody,)] * 2
    assert vary(words, melody, arrangement, 0, rng, amount=1) == melody


@pytest.mark.parametrize("one_track", [True, False])
def test_the_melody_is_found_among_drums_bass_and_chords(save, one_track):
    drums, bass = quarters([60, 62] * 6, 0, channel=9), quarters([33, 35, 36, 38] * 3, 0, channel=1)
    chords = [(beat, 1, midi, 2) for beat in range(12) for midi in (64, 69, 72)]
    parts = [drums, bass, chords, quarters(PITCHES)]
    tracks = [track([note for part in parts for note in part])] if one_track else map(track, parts)
    assert [note.midi for note in read_tune(save(*tracks)).notes] == PITCHES


def test_a_piano_part_gives_its_top_line(save):
    notes = [(0, 2, 72, 0), (0, 1, 60, 0), (1, 1, 55, 0), (1.98, 1, 62, 0), (2.01, 1, 71, 0)]
    assert [(note.onset, note.midi) for note in read_tune(save(track(notes))).notes] == [(0, 72), (48, 71)]


def test_loose_legato_playing_is_put_on_the_grid(save):
    played = [(0.96, 0.7, 64, 0), (1.55, 0.6, 62, 0), (1.94, 1.2, 60, 0), (3.07, 0.9, 60, 0)]
    notes = read_tune(save(track(played))).notes
    assert [(note.onset, note.length) for note in notes] == [(24, 12), (36, 12), (48, 24), (72, 24)]


def test_triplets_stay_triplets(save):
    notes = read_tune(save(track([(1 + index / 3, 1 / 3, 60 + index, 0) for index in range(4)]))).notes
    assert [note.onset for note in notes] == [24, 32, 40, 48]


def test_surplus_notes_go_to_stressed_and_final_syllables(save):
    (melody,) = arranged(save(track(quarters([*PITCHES, 59, 60, 57])))).tune
    assert tune_of(melody) == (*PITCHES, 59, 60, 57)
    assert [len(melody[index]) for index in (0, 2, 4)] == [1, 1, 1]


def test_lines_break_at_the_rests(save):
    path = save(track(quarters([57, 59, 60, 62, 60]) + quarters([60, 59, 57], start=8)))
    arrangement = arranged(path, "let it rain", "let it go")
    assert [tune_of(melody) for melody in arrangement.tune] == [(57, 59, 60, 62, 60), (60, 59, 57)]
    assert arrangement.line_bars == (range(0, 2), range(2, 3))


def test_a_line_without_a_rest_is_cut_short_for_breath(save):
    first, second = arranged(save(track(quarters(PITCHES))), "we can go", "we can stay", bpm=60).tune
    assert second[0][0].onset - first[-1][-1].end == 12


def test_a_tune_on_the_downbeat_gets_a_lead_in_bar(save):
    arrangement = arranged(save(track(quarters(PITCHES, start=0))), chords="Am F")
    assert (arrangement.tune[0][0][0].onset, arrangement.bars) == (96, 3)
    assert [str(arrangement.chord_at(tick)) for tick in (0, 96, 192)] == ["Am", "Am", "F"]
    assert "lead-in" in arrangement.notices[0]


def test_a_tune_far_from_the_voice_is_kept_with_a_notice(save):
    arrangement = arranged(save(track(quarters([midi + 12 for midi in PITCHES]))))
    assert arrangement.low == 69 and "above the voice" in arrangement.notices[0]


@pytest.mark.parametrize("style", STYLES)
def test_our_own_export_comes_back_with_every_syllable_and_chord_in_its_place(style, tmp_path):
    texts = "morning comes across the harbour", "oh oh", "every window turns to gold"
    lines, rng, chords = [*map(pronounce_line, texts)], np.random.default_rng(0), "Am F C G"
    first = arrange(lines, MusicOptions(style=style, chords=chords), 57.0, rng)
    for take in compose(lines, first, 10, rng):
        (tmp_path / "take.mid").write_bytes(midi_bytes(lines, take, first))
        again = arranged(tmp_path / "take.mid", *texts, style=style, chords=chords)
        before, after = (
            [[[(note.onset, note.midi) for note in notes] for notes in melody] for melody in own]
            for own in (take, again.tune)
        )
        assert after == before and again.chart == first.chart[: again.bars]


def worded(texts, kind="lyrics"):
    return [(1 + at, kind, {"text": text}) for at, text in enumerate(texts) if text]


@pytest.mark.parametrize(
    "texts",
    [
        ["the ", "", "ri", "ver ", "runs ", "a", "", "way"],
        ["The", "-", "riv-", "er", "runs", "a-", "+~", "way!"],
        ["la", "", "la", "la", "la", "la", "", "la"],  # other words, with as many syllables
        ["the", "", "river", "", "runs", "a", "", "way"],
    ],
)
def test_syllables_start_where_the_files_own_lyrics_do(save, texts):
    (melody,) = arranged(save(track(quarters([57, 59] * 4), worded(texts)))).tune
    assert [len(notes) for notes in melody] == [2, 1, 1, 1, 2, 1]


def test_a_karaoke_files_lyrics_choose_the_track_and_break_the_lines(save):
    words = track(
        meta=[(0, "text", {"text": "@KMIDI"}), *worded(["\\la", "la", "/la", "la", "la", "la", "la"], "text")]
    )
    riff = track([(at / 2 + 0.4, 0.5, 64 + at % 2 * 2, 1) for at in range(20)])
    path = save(words, riff, track(quarters([48, 55, 52, 48, 55, 52, 48])))
    assert [tune_of(line) for line in arranged(path, "go on", "stay with me").tune] == [
        (48, 55),
        (52, 48, 55, 52, 48),
    ]


def test_only_the_notes_of_the_typed_words_are_sung(save):
    path = save(
        track(
            quarters(PITCHES * 2),
            worded(["let", "it", "rain", "let", "it", "go", "the", "ri", "ver", "runs", "a", "way"]),
        )
    )
    arrangement = arranged(path)
    assert [notes[0].onset for notes in arrangement.tune[0]] == [24 * beat for beat in range(7, 13)]
    assert "only 6 of its 12 notes" in arrangement.notices[0]


def test_a_tune_waits_for_its_start_bar(save):
    arrangement = arranged(save(track(quarters(PITCHES, start=0))), start_bar=3)
    assert (arrangement.tune[0][0][0].onset, arrangement.lead_in_bars) == (192, 0)
    assert arranged(save(track(quarters(PITCHES, start=15))), start_bar=5).tune[0][0][0].onset == 15 * 24


def test_a_line_that_must_cross_a_rest_gets_a_notice(save):
    path = save(track(quarters([57, 59, 60, 62]) + quarters([60, 59, 57, 55], start=7)))
    assert "Line 1 is sung across a rest" in arranged(path, "hold on to my hand", "take me home").notices[0]


def test_a_backing_is_heard_in_the_tunes_meter_and_does_not_hide_its_key(save):
    meter = [(0, "time_signature", {"numerator": 6, "denominator": 8})]
    options = MusicOptions(melody=save(track(quarters([62, 66, 61, 66, 69, 62]), meter)))
    backing = Track(loop(90, "Am F C G", meter=Meter(6, 8)), 22_050)
    lines = [pronounce_line("the river runs away")]
    arrangement = arrange(lines, options, 57.0, np.random.default_rng(0), backing=backing)
    assert arrangement.bpm in (90, 180) and str(arrangement.key) == "D major"
    assert any("may clash" in notice for notice in arrangement.notices)


def test_a_hum_is_sung_and_its_long_notes_are_split_among_more_syllables(tmp_path):
    notes = [Note(0, 24, 57), Note(24, 24, 60), Note(48, 48, 62), Note(96, 24, 60), Note(120, 24, 57)]
    (path := tmp_path / "memo.wav").write_bytes(encode_audio(hum(notes, 100), 16_000, "wav"))
    arrangement = arranged(path, bpm=100)
    assert tune_of(arrangement.tune[0]) == (57, 60, 62, 62, 60, 57)
    assert any("5 notes for 6 syllables" in notice for notice in arrangement.notices)
    with pytest.raises(VocalFlowsError, match="too few notes: 5 for the lyric's 12"):
        arranged(path, "the river runs away", "the river runs away")


def test_unusable_files_get_one_sentence(save, tmp_path):
    with pytest.raises(VocalFlowsError, match="too few notes: 5 for the lyric's 6 syllables"):
        arranged(save(track(quarters(PITCHES[:5]))))
    with pytest.raises(VocalFlowsError, match="no notes"):
        arranged(save(track(quarters(PITCHES, channel=9))))
    with pytest.raises(VocalFlowsError, match="does not exist"):
        arranged(tmp_path / "absent.mid")
    path = save(track(quarters(PITCHES)))
    for content in (b"", b"la la la la la", path.read_bytes()[:30]):
        path.write_bytes(content)
        with pytest.raises(VocalFlowsError, match="cannot be read"):
            arranged(path)


def note_after(ticks):
    return mido.MidiTrack([*track(quarters(PITCHES)), mido.Message("note_on", note=60, time=ticks)])


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        (lambda: note_after(2**1100), "damaged"),
        (lambda: note_after(2**28), "damaged"),
        (lambda: note_after(2**28 - 1), "longer than 10 minutes"),
        (lambda: note_after(2**100_000), "cannot be read"),
        (lambda: track(quarters(PITCHES), [(0, "set_tempo", {"tempo": 2**24 - 1})]), "tempo"),
        (lambda: track([(n / 8, 1 / 8, 60 + n % 2, 0) for n in range(5001)]), "5,001 notes"),
        (lambda: track(quarters(PITCHES), [(0, "text", {"text": "la" * 1_000_000})]), "limit of 2 MB"),
    ],
)
def test_absurd_times_and_lengths_get_one_sentence(save, messages, cause):
    with pytest.raises(VocalFlowsError, match=cause):
        arranged(save(messages()))


def test_a_mutated_file_gives_a_tune_or_one_sentence(save):
    conductor = [
        (0, "set_tempo", {"tempo": 600_000}),
        (0, "time_signature", {"numerator": 1, "denominator": 4}),
        (0, "key_signature", {"key": "Am"}),
        (0, "smpte_offset", {}),
        (1, "time_signature", {"numerator": 3, "denominator": 4}),
    ]
    path = save(track(quarters(PITCHES * 2), conductor))
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(600):
        content = bytearray(whole)
        for _ in range(rng.integers(1, 4)):
            at = rng.integers(8, len(content))
            if rng.random() < 0.7:
                content[at] = rng.choice([0, 0x7F, 0x80, 0xFF, rng.integers(256)])
            else:  # a run of these bytes is one long number
                content[at:at] = b"\x81" * rng.choice([1, 3, 200])
        content[18:22] = (len(content) - 22).to_bytes(4)  # the track's size, or little would be read
        path.write_bytes(content)
        try:
            assert all(note.length > 0 for melody in arranged(path).tune for note in notes_of(melody))
        except VocalFlowsError:
            refused += 1
    assert 60 < refused < 540
