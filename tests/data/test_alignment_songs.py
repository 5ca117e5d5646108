from dataclasses import replace

import numpy as np
import pytest
from num2words import CONVERTER_CLASSES

from tests.dummies import LINES, band, lyrics_of, silence, sung_lines, vocals_of
from vocalflows_data.alignment import SungPhoneme, align_song, words
from vocalflows_data.alignment.letters import spelling
from vocalflows_data.audio import SPEECH_RATE, VOICE_RATE, pitch, resample
from vocalflows_data.bank import open_bank
from vocalflows_data.bank.segments import Plausibility
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics import parse_lyrics
from vocalflows_data.pronunciation import PHONEMES

VERSE = range(4)


@pytest.fixture(scope="module")
def align(aligner):
    def aligned(vocals, text, **options):
        samples = resample(vocals, VOICE_RATE, SPEECH_RATE)
        return align_song(samples, parse_lyrics(text), aligner, vocals=samples, **options)

    return aligned


@pytest.fixture(scope="module")
def whole(align):
    return align(vocals_of(VERSE), lyrics_of(VERSE))


def onsets(lines):
    return [word.start for line in lines for word in line.words]


def test_lines_are_found_where_they_were_put(whole):
    put = np.cumsum([0.6] + [len(clip) / VOICE_RATE + 0.6 for clip in sung_lines()[:3]])
    assert [line.start for line in whole.lines] == pytest.approx(put, abs=0.15)
    assert [(line.text, line.flag) for line in whole.lines] == [(text, None) for text in LINES[:4]]
    assert whole.unwritten == ()


def test_planted_words_and_phonemes_are_recovered_from_audio(align):
    """Whole words of the starter bank are laid down at known times, in a new order."""
    bank, rng = open_bank(), np.random.default_rng(0)
    text, pieces, planted = "kettle foolish ribbon village", [], []
    for word in text.split():
        rows = np.flatnonzero(bank.segments["word"] == bank.words[word])
        first = next(row for row in rows if bank.segments["place"][row] == 0)
        same = bank.segments[rows][["song", "word_number"]] == bank.segments[first][["song", "word_number"]]
        pieces.append(silence(rng.uniform(0.2, 0.7)))
        for row in sorted(rows[same], key=lambda row: bank.segments["place"][row]):
            planted.append((PHONEMES[bank.segments["phoneme"][row]], sum(map(len, pieces)) / VOICE_RATE))
            pieces.append(bank.audio(row))
    found = [
        p for word in align(np.concatenate([*pieces, silence(0.5)]), text).words() for p in word.phonemes
    ]
    assert [p.phoneme for p in found] == [phoneme for phoneme, _ in planted]
    errors = np.abs([p.start - start for p, (_, start) in zip(found, planted, strict=True)])
    assert np.median(errors) < 0.02
    assert np.mean(errors < 0.05) >= 0.9


def test_a_lead_in_moves_every_time_by_its_length(aligner, whole):
    vocals = np.pad(resample(vocals_of(VERSE), VOICE_RATE, SPEECH_RATE), (15 * SPEECH_RATE, 0))
    late = align_song(vocals, parse_lyrics(lyrics_of(VERSE)), aligner, vocals=vocals)
    assert np.array(onsets(late.lines)) - 15 == pytest.approx(onsets(whole.lines), abs=0.0201)


def test_a_recording_in_several_windows_and_bands_gets_the_same_times(aligner, whole, monkeypatch):
    monkeypatch.setattr(words, "_WHOLE_SONG_FRAMES", 100)
    monkeypatch.setattr(words, "_BAND_FRAMES", 150)
    vocals = resample(vocals_of(VERSE), VOICE_RATE, SPEECH_RATE)
    narrow = replace(aligner, first=replace(aligner.first, window=7))
    found = align_song(vocals, parse_lyrics(lyrics_of(VERSE)), narrow, vocals=vocals)
    errors = np.abs(np.subtract(onsets(found.lines), onsets(whole.lines)))
    assert np.median(errors) < 0.011 and errors.max() < 0.15


def test_a_mix_without_a_stem_gets_the_same_words_and_no_phonemes(aligner, whole):
    vocals = vocals_of(VERSE)
    mix = resample(vocals + 6 * band(len(vocals), 0), VOICE_RATE, SPEECH_RATE)
    found = align_song(mix, parse_lyrics(lyrics_of(VERSE)), aligner)
    assert onsets(found.lines) == pytest.approx(onsets(whole.lines), abs=0.2)
    assert not any(word.phonemes or word.doubtful for word in found.words())


def test_the_level_of_a_recording_changes_nothing(align, whole):
    assert onsets(align(vocals_of(VERSE) / 16, lyrics_of(VERSE)).lines) == pytest.approx(
        onsets(whole.lines), abs=0.06
    )


def test_another_songs_line_is_not_trusted_in_place_of_this_ones(align, whole):
    found = align(vocals_of(VERSE), lyrics_of([0, 1, 40, 3]))
    assert [all(word.doubtful for word in line.words) for line in found.lines] == [False, False, True, False]
    assert onsets(found.lines[:2]) == pytest.approx(onsets(whole.lines[:2]), abs=0.05)


def test_a_title_and_credits_are_not_trusted_over_other_words(align):
    """The reader cannot tell these from a lyric."""
    found = align(
        vocals_of(range(6)), f"a winter song\nfrom the album of that name\n{lyrics_of(range(2, 6))}"
    )
    sung = len(lyrics_of(range(2, 6)).split())
    assert [word.doubtful for word in found.words()] == [True] * 9 + [False] * sung


@pytest.mark.parametrize("censor", [lambda word: f"{word[0]}**{word[-1]}", lambda word: "****"])
def test_a_censored_word_is_timed_and_has_no_phonemes(align, whole, censor):
    rows = [line.split() for line in LINES[:4]]
    place = max(range(1, len(rows[0]) - 1), key=lambda at: len(rows[0][at]))
    rows[0][place] = censor(rows[0][place])
    found = align(vocals_of(VERSE), "\n".join(map(" ".join, rows)))
    assert onsets(found.lines) == pytest.approx(onsets(whole.lines), abs=0.15)
    assert [at for at, word in enumerate(found.words()) if not word.phonemes] == [place]
    assert not any(word.doubtful or word.guessed for word in found.words())


def test_another_language_gets_words_and_no_phonemes(align, whole):
    found = align(vocals_of(VERSE), lyrics_of(VERSE), language="cy")
    assert onsets(found.lines) == pytest.approx(onsets(whole.lines), abs=0.2)
    assert found.language == "cy" and not any(word.phonemes or word.guessed for word in found.words())


@pytest.mark.parametrize(
    ("text", "language", "letters"),
    [
        ("Straße,", "de", "strase"),
        ("20", "fr", "vingt"),
        ("20", "en", "twenty"),
        ("20", "xh", "twenty"),
        ("dr", "de", "dr"),
        ("1.000", "de", "eintausend"),
        ("20", "nb", "tjue"),
        ("Ɗankɔɛ", "ha", "dankoe"),
        ("ɣaŧƙɓ", "ee", "gatkb"),
        ("looove", "en", "love"),
        ("&", "es", "and"),
    ],
)
def test_a_word_is_spelled_as_its_language_sings_it(text, language, letters):
    assert spelling(parse_lyrics(text).lines[0].tokens[0], language) == letters


def test_pitch_is_the_same_in_pieces(monkeypatch):
    samples = resample(sung_lines()[0], VOICE_RATE, SPEECH_RATE)
    whole = pitch.track_pitch(samples)
    monkeypatch.setattr(pitch, "_PIECE_FRAMES", 70)
    assert pitch.track_pitch(samples) == pytest.approx(whole, abs=0.01)
    assert np.mean(whole > 0) > 0.4


def test_a_verse_that_the_lyrics_lack_is_flagged(align, whole):
    short = align(vocals_of(VERSE), lyrics_of([0, 3]))
    assert onsets(short.lines) == pytest.approx(onsets(whole.lines[:1] + whole.lines[3:]), abs=0.05)
    assert short.lines[0].end == pytest.approx(whole.lines[0].end, abs=0.1)
    assert short.unwritten == (pytest.approx((whole.lines[1].start, whole.lines[2].end), abs=0.4),)


def test_a_verse_too_many_is_flagged(align, whole):
    long = align(vocals_of(VERSE), lyrics_of([0, 1, 30, 31, 2, 3]))
    assert [line.flag for line in long.lines] == [None] * 2 + ["unsung"] * 2 + [None] * 2
    assert onsets(long.lines[:2] + long.lines[4:]) == pytest.approx(onsets(whole.lines), abs=0.05)


def test_a_foreign_line_is_flagged_and_gets_no_phonemes(align):
    lines = align(vocals_of(VERSE), f"{LINES[0]}\n君の名前を呼ぶ\n{lyrics_of(VERSE[1:])}").lines[:3]
    assert [(line.flag, len(line.words)) for line in lines] == [(None, 6), ("foreign", 0), (None, 7)]


@pytest.mark.parametrize(
    ("tokens", "counts"),
    [
        (["2", "1999", "$5", "24/7"], [2, 14, 8, 14]),
        (["U.S.A.", "café", "looove", "rock&roll"], [5, 4, 3, 9]),
    ],
)
def test_every_oddly_written_token_is_pronounced_and_timed(align, tokens, counts):
    """Each stands among words that are sung, so that its line is found."""
    text = "\n".join(f"{LINES[n]} {token}" for n, token in enumerate(tokens))
    last = [line.words[-1] for line in align(vocals_of(VERSE), text).lines]
    assert [word.text for word in last] == tokens
    assert [len(word.phonemes) for word in last] == counts
    assert all(word.end > word.start for word in last)


def test_timed_lyrics_are_recorded_as_guiding(align, whole):
    text = "\n".join(f"[00:{line.start:05.2f}]{line.text}" for line in whole.lines)
    assert align(vocals_of(VERSE), text).guided and not whole.guided


@pytest.mark.parametrize(
    ("audio", "text", "cause"),
    [
        (silence(5), LINES[0], "silent"),
        (10 * band(4 * VOICE_RATE, 0), LINES[0], "not found in the audio"),
        (vocals_of([0, 1]), lyrics_of([40, 41]), "not found in the audio"),
        (band(VOICE_RATE, 0), "word " * 200, "200 words cannot be sung in 1.0 s"),
    ],
    ids=["silence", "instrumental", "other lyrics", "too many words"],
)
def test_what_cannot_be_aligned_says_why(align, audio, text, cause):
    with pytest.raises(VocalFlowsError, match=cause):
        align(audio, text)


@pytest.mark.parametrize(
    ("phoneme", "seconds", "loudness", "is_plausible"),
    [
        ("AA", 0.3, 0, True),
        ("S", 0.1, -20, True),
        ("AA", 0.016, 0, False),
        ("S", 60, 0, False),
        ("S", 0.1, -70, False),
    ],
)
def test_implausible_segments_are_kept_out(phoneme, seconds, loudness, is_plausible):
    sung = SungPhoneme(phoneme, None, "word", 0, 1.0, 1.0 + seconds, 0.9)
    assert Plausibility().admits(sung, loudness, voiced=1.0) == is_plausible


def test_any_number_is_spelled_in_any_language():
    rng = np.random.default_rng(0)
    numbers = [str(rng.integers(10**size)) for size in range(1, 19)] + ["0", "007", "1000000", "9" * 30]
    for language in [*{code[:2] for code in CONVERTER_CLASSES}, "xh"]:
        assert all(spelling(token, language) for token in parse_lyrics(" ".join(numbers)).lines[0].tokens)
