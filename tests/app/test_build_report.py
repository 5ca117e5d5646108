import re
from dataclasses import replace

import numpy as np

from tests.data.alignments import ALIGNMENT, line, make_build, without_phonemes, word
from vocalflows_data.alignment.result import UNSURE, Alignment, SungPhoneme, SungWord
from vocalflows_data.audio import VOICE_RATE
from vocalflows_data.bank.segments import SEGMENT
from vocalflows_data.building import report
from vocalflows_data.building.report import overview_of, report_page
from vocalflows_data.building.store import Build
from vocalflows_data.pronunciation import Word

MARKUP = "</script><b>up</b>"


def guess(text, start, **spoken):
    phonemes = tuple(
        SungPhoneme(
            label.rstrip("01"),
            int(label[-1]) if label[-1] in "01" else None,
            part,
            place,
            start,
            start + 1,
            0.9,
        )
        for part, labels in spoken.items()
        for place, label in enumerate(labels.split())
    )
    return SungWord(text, start, start + 1, 0.9, phonemes, guessed=True)


DOUBTED = replace(word(MARKUP, ("AH", 1, 5.0, 7.0)), doubtful=True)
LINES = (
    *ALIGNMENT.lines[:4],
    replace(line(f"on {MARKUP}", word("on", ("AA", 1, 4.0, 5.0)), DOUBTED), flag=UNSURE),
    line(
        "Zorbl, blue-flarn",
        guess("Zorbl,", 7, zorbl="Z AO1 R B AH0 L"),
        guess("blue-flarn", 8, blue="B L UW1", flarn="F L AA1 R N"),
    ),
)
SONG = Alignment(10.0, False, LINES, ())


def report_of(folder, alignment):
    build = Build(
        make_build(folder, "a", "b", alignment=alignment, vocals=np.zeros(10 * VOICE_RATE, np.float32))
    )
    manifest = build.manifest()
    entries = [build.entry(song.key) for song in manifest.songs]
    entries[0].accompaniment.write_bytes(entries[0].vocals.read_bytes())
    for entry in entries:
        np.save(entry.folder / "segments.npy", np.zeros(0, SEGMENT))
    (folder / "report.html").write_bytes(report_page(manifest, [*map(overview_of, manifest.songs, entries)]))
    return folder / "report.html"


def test_doubtful_words_are_counted_and_guesses_are_rows_of_a_lexicon(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "pronounce", lambda text: Word(text, (), (), guessed=text != "blue"))
    page = report_of(tmp_path, SONG).read_text("utf-8")
    assert "16 words (4 doubtful)" in " ".join(page.split()) and MARKUP not in page
    assert re.findall(r"<textarea.*>\n([^<]*)", page) == ["flarn F L AA1 R N\nzorbl Z AO1 R B AH0 L\n"]


def test_a_build_of_other_languages_has_no_chart_of_phonemes_and_no_guesses(tmp_path):
    page = report_of(tmp_path, without_phonemes(SONG, "fr")).read_text("utf-8")
    assert "<td>fr</td>" in page and "Only English songs give segments" in page
    assert "<span>AA</span>" not in page and "<textarea" not in page


def test_a_song_plays_from_the_file_system_with_its_words_lit(tmp_path, new_page):
    from playwright.sync_api import expect

    page, errors = new_page(), []
    page.on("pageerror", errors.append)
    page.goto(report_of(tmp_path / "my build #1", SONG).as_uri())
    page.get_by_role("button", name="Blue [live]").first.click()
    expect(page.locator("#lyrics p").nth(2)).to_have_text("never unsung")
    expect(page.locator("#lyrics .doubtful")).to_have_text([MARKUP])
    page.locator("#lyrics").get_by_role("button", name="on", exact=True).click()
    page.wait_for_function("vocals.currentTime > 4.1 && !backing.paused && backing.currentTime > 4")
    page.evaluate("vocals.pause(); vocals.currentTime = 6")
    expect(page.locator(".lit")).to_have_text([MARKUP])
    page.get_by_role("button", name="Close").click()

    (tmp_path / "my build #1" / "analysis" / "key1.song" / "vocals.flac").unlink()
    page.get_by_role("button", name="Blue [live]").last.click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be played")
    expect(page.get_by_label("With the accompaniment")).to_be_hidden()
    assert page.evaluate("backing.paused") and errors == []
