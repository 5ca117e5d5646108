"""A lyric in each form that people save it in gives the words of the clean one, and loses none."""

import numpy as np
import pysubs2
import pytest

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics import parse_lyrics, read_lyrics
from vocalflows_data.lyrics.lrc import lrc_time, stamped_words
from vocalflows_ga.lyric import read_lyric

LINES = (
    "Leave the lamp on by the garden gate",
    "I will wander home when it is late",
    "Every window holds a little flame",
    "Nobody remembers why we came",
    "The river keeps the secrets of the town",
    "And morning finds the shutters coming down",
)
SPANISH = (
    "Deja la lámpara junto a la puerta del jardín",
    "Volveré a casa cuando sea tarde",
    "Cada ventana guarda una llama pequeña",
    "Nadie recuerda por qué vinimos",
    "El río guarda los secretos del pueblo",
    "Y la mañana encuentra las persianas bajando",
)
CHINESE = ("把灯留在门边", "我会晚些回家", "每扇窗都有火光", "没人记得来意", "河水守着秘密", "清晨放下百叶")
# Each looks like something that is not sung.
LOOKALIKES = (
    *("A man", "Am I", "Listen: I am here", "A B C", "B A D", "Do Re Mi", "La La La", "Am I a fool"),
    *("Music by the river", "Words: they fail me", "Written by the hand of fate", "By the way", "1, 2, 3, 4"),
    *("99 bottles on the wall", "Question: will you stay", "All rights and wrongs", "Key of my heart"),
    *("He said: never mind", "Time: it waits for no one", "Remember: we were young", "I", "Both of us"),
    *("A, B, C", "Capo of the town", "(Ann)", "Song by Strauss!"),
)
CHORDS = "A Am B7 Bb C C#m7 D Dsus4 E Em F Fmaj7 F#m7b5 G G/B E7#9 C6/9 Cadd9 Bdim Eaug A7(b9) D/F♯ N.C."
CLEAN = "\n".join(LINES)


def lines_of(text):
    return [" ".join(token.text for token in line.tokens) for line in parse_lyrics(text).lines]


def timed(text):
    return [(line.text, line.start, line.end) for line in parse_lyrics(text).lines]


def with_chord_rows(lines, rng):
    def row():
        gaps = [" " * rng.integers(2, 9), " | ", "\t"]
        return " " * rng.integers(4) + rng.choice(gaps).join(
            rng.choice(CHORDS.split(), rng.integers(2, 5), replace=False)
        )

    return [each for line in lines for each in ([row(), line] if line else [line])]


def with_inline_chords(lines, rng):
    for line in lines:
        for at in sorted(rng.integers(0, len(line) + 1, 3 if line else 0), reverse=True):
            line = f"{line[:at]}[{rng.choice(CHORDS.split())}]{line[at:]}"
        yield line


def with_singers(lines, rng):
    names = [
        "Ann",
        "Both",
        *rng.choice(["Bob", "MARIA", "Mark", "All", "Ann & Tony", "Mary Jane", "Zoë", "Man 2"], 9),
    ]
    forms = ["{}: {}", "{}:\n{}", "{} (softly): {}", "**{}:** {}"]
    form, names = rng.choice(forms), iter(names * 3)
    return [form.format(next(names), line) if line else line for line in lines]


def with_verse_numbers(lines, rng):
    form = rng.choice(["{}. {}", "{}) {}", "{}.\n{}", "({}) {}", "{}\n{}"])
    return "\n\n".join(
        form.format(n, verse) for n, verse in enumerate("\n".join(lines).split("\n\n"), 1)
    ).split("\n")


def with_header(lines, rng):
    headers = [
        "THE GARDEN GATE\nwords and music by Ann Lee",
        "The Garden Gate\n",
        "The Garden Gate\nby Ann Lee\n",
        "Ann Lee - The Garden Gate\n",
        "The garden gate\n===============\n",
        "# The garden gate\n",
        "Title: The Garden Gate\nArtist: Ann Lee\nKey: G\nCapo 2\n",
        "Gate\nLyrics: Ann Lee\nMusic: Bo Diaz & Cy Wu\n",
        "{title: The Garden Gate}\n{artist: Ann Lee}",
    ]
    return [rng.choice(headers), *lines]


def with_footer(lines, rng):
    footers = [
        "© 2019 Ann Lee Music. All rights reserved.",
        "Copyright (c) 1987 Gate Songs Ltd\nUsed by permission",
        "Songwriters: Ann Lee / Bo Diaz\nThe Garden Gate lyrics © Gate Songs",
        "CCLI Song # 1234567\nAnn Lee | Bo Diaz\nwww.example.org",
        "Written by Ann Lee",
    ]
    return [*lines, *[""] * rng.integers(2), rng.choice(footers)]


DRESSES = (with_verse_numbers, with_singers, with_inline_chords, with_chord_rows, with_header, with_footer)


@pytest.mark.parametrize("dress", DRESSES)
def test_each_form_gives_the_clean_lines(dress):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        lines = rng.permutation(LINES).tolist()
        text = "\n".join(dress([*lines[:3], "", *lines[3:]], rng))
        assert lines_of(text) == lines, text
        if seed < 9:
            assert read_lyric(text) == read_lyric("\n".join(lines)), text


def test_forms_together_lose_no_line_that_looks_like_one():
    # In a chord sheet, these two are chords.
    safe = [line for line in LOOKALIKES if line not in ("A B C", "B A D")]
    for seed in range(150):
        rng = np.random.default_rng(seed)
        lines = [*LINES[:2], *rng.choice(safe, 2), *LINES[2:]]
        rows = [*lines[:4], "", *lines[4:]]
        for dress in rng.choice(DRESSES[:2]), rng.choice(DRESSES[2:4]), *DRESSES[4:]:
            rows = "\n".join(dress(rows, rng)).split("\n") if rng.random() < 0.6 else rows
        assert lines_of("\n".join(rows)) == lines, "\n".join(rows)


@pytest.mark.parametrize("line", LOOKALIKES)
def test_a_line_that_only_looks_unsung_stays_wherever_it_is(line):
    for lines in ([line], [line, *LINES], [*LINES, line], [*LINES[:2], line, *LINES[2:4], line]):
        assert lines_of("\n".join(lines)) == lines


@pytest.mark.parametrize(
    "text",
    [
        "Hallelujah\n\n{}",
        "Oh, Mary Jane,\n\n{}",
        "One, Two, Three\n\n{}",
        "LET'S GO\n\n{}",
        "Girls: they never call\n{}\nAll rights reserved for the one I love\n\nWritten by You",
        "(Maria)\n{}\n(Gloria)\nA-D-H-D",
        "Here I Am\nWaiting By The Garden Gate\n\nLeave The Lamp On By The Door\nI Will Wander Home Again",
        "HERE I AM\n\nLEAVE THE LAMP ON BY THE DOOR\nMUSIC BY THE RIVER\nI WILL WANDER HOME ONCE MORE",
        "Monday: we were strangers\nTuesday: we were friends\n{}",
        "{0}\nMusic by Irving Berlin\n{0}",
        "{}\nHim: give my heart",
        "One: I saw you\nTwo: you saw me",
        "A B C D E F G\nH I J K L M N O P\nQ R S\nT U V",
        "Écoute: je suis là\nJe ne pars pas\nÉcoute: je suis là",
    ],
)
def test_whole_lyrics_that_look_dressed_stay(text):
    assert lines_of(text.format(CLEAN)) == [row for row in text.format(CLEAN).split("\n") if row]


@pytest.mark.parametrize(
    "sheet",
    [
        "Capo on 2nd fret\nTuning: E A D G B E\nIntro: G C D x2\nG\n{0}\nA\n{1}",
        "G C\n{0}\nD G\n{1}",
        "G C D\n{0}\n{1}",
        "G - C - D\n{0}\n{1}",
        "G-C-D\n{0}\nC-G\n{1}",
        "Difficulty: easy\nChords:\nIntro G C D x2\nC  /B  Am  /G\n{0}\nG↓ Gdom7↓\n{1}\nSolo Am F",
        "{{sot}}\nlet it ring\n{{eot}}\nLeave the lamp on by the gar[D G]den gate\n{1}",
        "G  320003\nAm x02210\n\n[Intro] | G / / / | % | Am . . . |\ne|---0-2h3-|\nB|-1-----x---|\n{0}\n{1}",
        "[tab][ch]G[/ch] [ch]Am[/ch]\n{0}[/tab]\n{1}",
        "Lam     Fa   Do\n{0}\nSol7\n{1}",
        "# a comment\n{{start_of_verse}}\n{0}\n{{comment: softly}}\n{1}\n{{end_of_verse}}",
        "(G)Leave the lamp on by the gar(Am)den gate (C)\n{1}",
    ],
)
def test_other_chord_sheets(sheet):
    assert lines_of(sheet.format(*LINES)) == list(LINES[:2])


@pytest.mark.parametrize(
    "text",
    [
        "ANN\n{0}\n\nBOB\n{1}",
        "(Ann) {0}\n(Both) {1}",
        "ANN. {0}\nBOB. {1}",
        "Ann - {0}\nBoth - {1}",
        "ann: {0}\nbob: {1}",
        "[00:01.00]男：{0}\n[00:05.00]合：{1}",
        "[00:01.00]# {0}\n[00:05.00]{1} #",
        "[00:01.00]{0}【把灯留在门边】\n[00:05.00]{1}/我会晚些回家",
        "Strophe 1\n{0}\n\nRefrain\n{1}",
        "{0}\n{1}\n\nJohn Newton (1725-1807)\nSubmit Corrections",
    ],
)
def test_other_labels(text):
    assert lines_of(text.format(*LINES)) == list(LINES[:2])


@pytest.mark.parametrize(
    "text", ["[1000,900]I (1000,200)ran", "0:00:01.000,0:00:03.000\nI ran", '<tt xmlns="x"><p>I ran</p></tt>']
)
def test_times_in_another_format_are_refused_and_not_sung(text):
    with pytest.raises(VocalFlowsError, match="convert them to SRT or LRC"):
        parse_lyrics(text)


def test_a_chorus_of_a_chord_sheet_is_repeated():
    expected = [LINES[0], LINES[1], LINES[0]]
    assert lines_of("{{soc}}\n[G]{}\n{{eoc}}\n{}\n{{chorus}}".format(*LINES)) == expected
    assert lines_of("Chorus: G7 C\n{}\n\n{}\n\n[Chorus]\nG7  C".format(*LINES)) == expected


def cues(rng):
    edges = np.cumsum(rng.integers(200, 9000, 2 * len(LINES))).reshape(-1, 2).tolist()
    return [(line, start / 1000, end / 1000) for line, (start, end) in zip(LINES, edges, strict=True)]


@pytest.mark.parametrize("format", ["srt", "vtt", "ass"])
def test_subtitles_give_timed_lines(format):
    for seed in range(10):
        rng, file = np.random.default_rng(seed), pysubs2.SSAFile()
        expected = [(line, round(start, 2), round(end, 2)) for line, start, end in cues(rng)]
        file.append(pysubs2.SSAEvent(0, 100, rng.choice(["[Music]", "♪♪", "(upbeat music)"])))
        for line, start, end in expected:
            shown = rng.choice([line, line.replace(" ", r"\N", 1), rf"{{\i1}}{line}{{\i0}}", f"- {line}"])
            file.append(pysubs2.SSAEvent(round(1000 * start), round(1000 * end), shown))
        assert timed(file.to_string(format)) == expected


def test_webvtt_has_more_than_cues():
    text = (
        "WEBVTT - a song\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nNOTE not sung\n\nfirst line\n"
        "00:01.000 --> 00:02.500 align:start\n<v Ann>Salt<00:01.200><c> &amp;</c><00:01.500><c> sea</c>\n\n"
        "NOTE nor this\n\n2\n01:00:03.000 --> 01:00:04.000\nparty like\n1999"
    )
    assert timed(text) == [("Salt & sea", 1, 2.5), ("party like 1999", 3603, 3604)]


def test_rolling_captions_give_each_line_once_and_a_sung_repeat_twice():
    rows = [
        f"00:0{n}.000 --> 00:0{n}.990\n{above}\n{line}\n\n00:0{n}.990 --> 00:0{n + 1}.000\n{line}\n"
        for n, (above, line) in enumerate(zip((" ", *LINES), LINES, strict=False))
    ]
    assert lines_of("WEBVTT\n\n" + "\n".join(rows)) == list(LINES)
    assert (
        lines_of("".join(f"00:00:0{n},000 --> 00:00:0{n + 1},000\nhey now\n\n" for n in range(4)))
        == ["hey now"] * 4
    )


def test_a_subtitle_with_a_broken_time_is_refused():
    with pytest.raises(VocalFlowsError, match="a time that cannot be read"):
        parse_lyrics("1\n00:00:01,000 --> 00:00:02,000\nhey\n\n2\n00:00:03,000 --> soon\nnow\n")


TRANSLATED = {
    "same stamp": lambda a, b, start, _: f"[{lrc_time(start)}]{a}\n[{lrc_time(start)}]{b}",
    "just after": lambda a, b, start, _: f"[{lrc_time(start)}]{a}\n[{lrc_time(start + 0.01)}]{b}",
    "same row": lambda a, b, start, _: f"[{lrc_time(start)}]{a} / {b}",
    "in brackets": lambda a, b, start, _: f"[{lrc_time(start)}]{a} ({b})",
    "no stamp": lambda a, b, start, _: f"[{lrc_time(start)}]{a}\n{b}",
    "two, unstamped": lambda a, b, start, _: f"[{lrc_time(start)}]{a}\n{b}\n{b}",
    "at the end": lambda a, b, start, end: f"[{lrc_time(start)}]{a}\n[{lrc_time(end)}]{b}",
}


@pytest.mark.parametrize("form", TRANSLATED)
@pytest.mark.parametrize(("sung", "other"), [(LINES, SPANISH), (LINES, CHINESE), (SPANISH, LINES)])
def test_a_translation_is_left_out(form, sung, other):
    starts = [3.5 * n + 1 for n in range(len(sung))]
    rows = [
        TRANSLATED[form](a, b, start, start + 3.5) for a, b, start in zip(sung, other, starts, strict=True)
    ]
    found = timed("[00:00.00]作词 : Ann Lee\n" + "\n".join(rows))
    assert [line[:2] for line in found] == list(zip(sung, starts, strict=True))
    assert [line[2] for line in found[:-1]] == starts[1:]


def test_a_translation_at_the_end_of_its_row_or_under_a_subtitle_is_left_out():
    pairs = list(enumerate(zip(LINES, CHINESE, SPANISH, strict=True)))
    assert lines_of("\n".join(f"[00:1{n}.00]{a} / {b}" for n, (a, b, _) in pairs)) == list(LINES)
    assert lines_of(
        "".join(f"00:00:1{n},000 --> 00:00:1{n},900\n{a}\n{c}\n\n" for n, (a, _, c) in pairs)
    ) == list(LINES)


def test_a_line_that_the_translator_copied_is_sung_once():
    pairs = [*zip(LINES, SPANISH, strict=True), *[("Oh yeah", "Oh yeah")] * 3]
    text = "\n".join(f"[00:1{n}.00]{a}\n[00:1{n}.00]{b}" for n, (a, b) in enumerate(pairs))
    assert lines_of(text) == [a for a, _ in pairs]


def test_a_duet_a_wrapped_line_and_backing_vocals_are_no_translation():
    for lines in (LINES, SPANISH):
        assert lines_of("\n".join(f"[00:1{n // 2}.00]{line}" for n, line in enumerate(lines))) == list(lines)
        wrapped = (
            f"[00:1{n}.00]{line[:15]}{line[15:].replace(' ', chr(10), 1)}" for n, line in enumerate(lines)
        )
        assert lines_of("\n".join(wrapped)) == list(lines)
        backed = "\n".join(
            f"[00:1{n}.00]{line}\n[00:1{n}.00](oh yeah, oh baby now)" for n, line in enumerate(lines)
        )
        assert lines_of(backed)[1::2] == ["(oh yeah, oh baby now)"] * len(lines)


@pytest.mark.parametrize(
    "rows",
    [
        "[00:01.00]v1:<00:01.00>Come <00:02.00>home\n[bg: <00:02.50>ooh <00:03.00>now<00:03.50>]",
        "[00:01.00]v1000: <00:01.00>Come <00:02.00>home [bg:<00:02.50>ooh <00:03.00>now]",
        "[00:01.00]<00:01.00>Come <00:02.00>home\n[00:02.50][bg:<00:02.50>ooh <00:03.00>now]\n[tr: ven ya]",
    ],
)
def test_backing_vocals_in_lrc_are_sung(rows):
    assert " ".join(lines_of(rows)) == "Come home ooh now"
    assert [word[:2] for word in stamped_words(rows)] == [("Come", 1), ("home", 2), ("ooh", 2.5), ("now", 3)]


def test_an_lrc_loses_its_credits_and_singers():
    rows = ["Ann Lee - The Garden Gate", "Lyrics by：Ann Lee", f"Ann: {LINES[0]}", f"Both: [G]{LINES[1]}"]
    assert lines_of("\n".join(f"[00:0{n}.00]{row}" for n, row in enumerate(rows))) == list(LINES[:2])


DUET = "P1\n: 0 2 1 Come\n- 4\n: 30 2 1 a\n: 33 2 1 way\nP2\n: 10 2 1 with\n- 14\n: 40 2 1 me\nE"


def test_a_duet_chart_without_its_markers_has_the_same_lines():
    head, bare = "#BPM:300\n#GAP:1000\n", DUET.replace("P1\n", "").replace("P2\n", "")
    assert timed(head + bare) == timed(head + DUET)
    assert lines_of(head + bare) == ["Come", "with", "away", "me"]
    with pytest.raises(VocalFlowsError, match="relative times and no P2"):
        parse_lyrics(f"#RELATIVE:yes\n#P2:Bo\n{head}{bare}")


def test_a_chart_of_version_2_does_not_quadruple_its_tempo():
    assert timed(f"#VERSION:2.0.0\n#BPM:1200\n{DUET}") == timed(f"#VERSION:1.1.0\n#BPM:300\n{DUET}")
    assert timed(f"#VERSION:2.0.0\n#BPM:1200\n{DUET}")[1] == ("with", 0.5, 0.6)
    for version in ("3.0.0", "new"):
        with pytest.raises(VocalFlowsError, match=f"#VERSION:{version}"):
            parse_lyrics(f"#VERSION:{version}\n#BPM:300\n{DUET}")


@pytest.mark.parametrize("saved_as", ["cp1250", "utf-8", "utf-8-sig", "utf-16"])
def test_a_chart_is_read_in_the_encoding_that_it_names_unless_it_was_saved_as_unicode(saved_as, tmp_path):
    (path := tmp_path / "a.txt").write_text("#encoding:CP1250\n#BPM:300\n: 0 2 1 Śpię łąka\nE", saved_as)
    assert read_lyrics(path).text == "Śpię łąka"


def test_an_unknown_encoding_is_refused_by_name(tmp_path):
    (path := tmp_path / "a.txt").write_text("#ENCODING:Mine\n#BPM:300\n: 0 2 1 café\nE", "cp1252")
    with pytest.raises(VocalFlowsError, match="#ENCODING:Mine"):
        read_lyrics(path)
