import random

import pytest

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics import parse_lyrics, read_song_lyrics
from vocalflows_data.pronunciation import PHONEMES, pronounce
from vocalflows_data.songs.folder import find_songs


def sounds(lyrics):
    tokens = [token for line in lyrics.lines for token in line.tokens]
    assert all(token.spoken == tuple(word.text for word in token.pronounced) for token in tokens)
    return {token.text: " ".join(p for word in token.pronounced for p in word.phonemes) for token in tokens}


def with_lexicon(folder, lyrics, lexicon, encoding="utf-8"):
    (folder / "song.txt").write_text(lyrics, "utf-8")
    (folder / "Lexicon.txt").write_bytes(lexicon.encode(encoding))
    return read_song_lyrics(folder / "song.txt")


@pytest.mark.parametrize("stamp", ["", "[00:01.00]"])
@pytest.mark.parametrize(
    ("written", "text", "phonemes"),
    [
        ("read{R EH1 D}", "read", "R EH D"),
        ("read {R EH1 D}", "read", "R EH D"),
        ("(Read{r, eh, d}),", "(Read),", "R EH D"),
        ("read!{ R EH1 D }{x2}", "read!", "R EH D"),
        ("read{R EH1 D}-only", "read-only", "R EH D OW N L IY"),
        ("1999{N AY1 N}", "1999", "N AY N"),
        ("read{Chorus}", "read", "R IY D"),
        ("read{CHORUS 2}", "read", "R IY D"),
        ("read{x2}", "read", "R IY D"),
        ("read {laughs}", "read", "R IY D"),
        ("read{laughs}", "read", "R IY D"),
        ("read {AH}", "read", "R IY D"),
        ("{Verse} read", "read", "R IY D"),
    ],
)
def test_braces_hold_phonemes_or_a_tag(stamp, written, text, phonemes):
    lyrics = parse_lyrics(stamp + written)
    assert sounds(lyrics) == {text: phonemes}
    assert set(lyrics.text.split()) == {text}


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("read{R EH1 DD}", "'DD' in read{R EH1 DD} is not one of the phonemes"),
        ("read{RED}", "'RED' in read{RED}"),
        ("read{R D}", "has no vowel"),
        ("go -{R EH1 D}", "needs a word before its braces"),
        ("Ann{AE1 N}'s", "after the whole word"),
    ],
)
def test_a_slip_in_braces_is_reported(written, cause):
    with pytest.raises(VocalFlowsError) as error:
        parse_lyrics(written)
    assert cause in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_lexicon_as_cmudict_and_the_mfa_write_it(tmp_path, encoding):
    rows = [
        ";;; a comment",
        "# another",
        "",
        "READ  R EH1 D # past",
        "READ(2)  R IY1 D",
        "live(2) l ay1 v",
        "wind\t0.99\t0.05\t1.0\t1.0\tW AY1 N D",
        "<unk>\tspn",
        "AC/DC AE1 K D AE2 K",
        "café K AE1 F",
        "hmm HH M",
    ]
    text = "“Read,” 'live' wind-up AC/DC Café hmm read{R IY1 D}"
    assert sounds(with_lexicon(tmp_path, text, "\r\n".join(rows), encoding)) == {
        "“Read,”": "R EH D",
        "'live'": "L AY V",
        "wind-up": "W AY N D AH P",
        "AC/DC": "AE K D AE K",
        "Café": "K AE F",
        "hmm": "HH AH M",
        "read": "R IY D",
    }


@pytest.mark.parametrize(("row", "cause"), [("go G OH", "'OH' in 'go G OH'"), ("go", "'go' has no phonemes")])
def test_a_bad_row_is_named_by_its_line(tmp_path, row, cause):
    with pytest.raises(VocalFlowsError, match=f"Lexicon.txt, line 3: {cause}"):
        with_lexicon(tmp_path, "la", f"# mine\nread R EH1 D\n{row}")


@pytest.mark.parametrize("seed", range(10))
def test_braces_and_a_row_give_the_same_word_and_noise_gives_no_traceback(tmp_path, seed):
    rng = random.Random(seed)
    phones = " ".join([*rng.choices(PHONEMES, k=rng.randrange(6)), "AA1"])
    word = "".join(rng.choices("bdfgklmnpaeiou", k=8))
    assert with_lexicon(tmp_path, word, f"{word} {phones}") == parse_lyrics(f"{word}{{{phones}}}")
    for _ in range(30):
        noise = "".join(rng.choices([*"{}{}[]()  ,'#\n1é夜", "go", "AH1", "x2"], k=10))
        try:
            assert all(sounds(with_lexicon(tmp_path, noise, rng.choice(["go AH1", noise]))).values())
        except VocalFlowsError:
            continue


def test_a_lexicon_holds_in_its_folder_and_below_and_is_never_lyrics(tmp_path):
    for name in ("top", "a/inner", "b/other"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.mp3").touch()
        (tmp_path / f"{name}.txt").write_text("read live")
    (tmp_path / "lexicon.mp3").touch()
    (tmp_path / "lexicon.txt").write_text("read R EH1 D\nlive L AY1 V")
    (tmp_path / "a/lexicon.txt").write_text("live L IY1 V")
    songs, (problem,) = find_songs(tmp_path)
    assert {s.title: list(sounds(read_song_lyrics(s.lyrics, s.lexicons)).values()) for s in songs} == {
        "top": ["R EH D", "L AY V"],
        "inner": ["R EH D", "L IY V"],
        "other": ["R EH D", "L AY V"],
    }
    assert problem.name == "lexicon.mp3" and "lexicon.txt is for pronunciations" in problem.cause
    with pytest.raises(VocalFlowsError, match="is for pronunciations"):
        read_song_lyrics(tmp_path / "lexicon.txt")


def test_only_the_model_and_spelling_out_are_guesses():
    words = ["ytterbium", "ytterbium's", "rnb", "river", "chillin'", "looove", "twentyone's", "hmm"]
    assert [word for word in words if pronounce(word).guessed] == words[:3]
    (token,) = parse_lyrics("ytterbium{IH0 T ER1 B IY0 AH0 M}").lines[0].tokens
    assert not token.pronounced[0].guessed
