import gzip
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from praatio.textgrid import openTextgrid

from tests.data.alignments import ALIGNMENT, line, make_build, without_phonemes, word
from vocalflows.cli import main
from vocalflows_data.alignment.formats import FORMATS
from vocalflows_data.alignment.result import UNSURE, Alignment
from vocalflows_data.audio import VOICE_RATE, cut
from vocalflows_data.building.store import Build
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.exporting import export
from vocalflows_data.lyrics import parse_lyrics


@pytest.fixture
def data(tmp_path):
    return make_build(tmp_path / "data", "blue-1", "red-2")


def test_a_textgrid_reads_back_in_another_parser(data, tmp_path):
    path = export(data, "textgrid", tmp_path / "out")[0]
    grid = openTextgrid(str(path), includeEmptyIntervals=True, reportingMode="error")
    tiers = {tier.name: [tuple(entry) for entry in tier.entries] for tier in grid.tiers}
    assert list(tiers) == ["lines", "words", "phonemes"]
    assert tiers["lines"] == [
        (0, 0.5, ""),
        (0.5, 2.07, '"Oh" - café'),
        (2.07, 3, "[I]"),
        (3, 59.996, ""),
        (59.996, 61, "a"),
    ]
    assert tiers["words"][1:5] == [(0.5, 1, '"Oh"'), (1, 1.25, ""), (1.25, 2.07, "café"), (2.07, 3, "[I]")]
    assert tiers["phonemes"][3:5] == [(1.25, 1.3, "K"), (1.3, 2.07, "EY2")]
    assert 'text = """Oh"""' in path.read_text("utf-8")


def test_lrc_times_each_word_and_reads_back(data, tmp_path):
    text = export(data, "lrc", tmp_path / "out")[0].read_text("utf-8")
    assert text.splitlines() == [
        "[ar:Ann Lee]",
        "[ti:Blue (live)]",
        '[00:00.50]<00:00.50>"Oh" - <00:01.25>café <00:02.07>',
        "[00:02.07]<00:02.07>(I) <00:03.00>",
        "[00:03.00]",
        "[01:00.00]<01:00.00>a <01:01.01>",
        "[01:01.01]",
    ]
    assert [(line.text, line.start, line.end) for line in parse_lyrics(text).lines] == [
        ('"Oh" - café', 0.5, 2.07),
        ("(I)", 2.07, 3.0),
        ("a", 60.0, 61.01),
    ]


def test_lab_covers_the_song_in_units_of_100_ns(data, tmp_path):
    assert export(data, "lab", tmp_path / "out")[0].read_text().splitlines() == [
        "0 5000000 sil",
        "5000000 10000000 OW1",
        "10000000 12500000 sil",
        "12500000 13000000 K",
        "13000000 20700000 EY2",
        "20700000 30000000 AY1",
        "30000000 599960000 sil",
        "599960000 610000000 AH0",
    ]


@pytest.mark.parametrize("format", FORMATS)
def test_the_command_writes_a_file_for_each_song(data, tmp_path, capsys, format):
    assert main(["export", str(data), "--format", format, "--out", str(tmp_path / "out")]) == 0
    names = sorted(path.name.lower() for path in (tmp_path / "out").glob("[!.]*"))
    assert names == [f"blue-1.{format}", f"red-2.{format}"]
    assert capsys.readouterr().out.endswith(": 2.\n")


def test_force_adds_to_an_earlier_export(data, tmp_path):
    path = export(data, "lab", tmp_path / "out")[0]
    other = make_build(tmp_path / "other", "green-3")
    with pytest.raises(VocalFlowsError, match="--force"):
        export(other, "lab", tmp_path / "out")
    (new,) = export(str(other), "lab", str(tmp_path / "out"), force=True)
    assert path.exists() and new.read_text().startswith("0 5000000 sil")


def test_bad_input_names_its_cause_and_writes_nothing(data, tmp_path):
    shutil.rmtree(Build(data).entry("key1").folder)
    for folder, format, cause in [
        (data, "vtt", "choose from json, lrc, srt, ass, csv, textgrid, lab, lhotse"),
        (tmp_path, "lab", "is not a build"),
        (make_build(tmp_path / "empty"), "lab", "holds no songs"),
        (make_build(tmp_path / "damaged", "../blue"), "lab", "is no id"),
        (data, "lab", "lacks the alignment of red-2"),
    ]:
        with pytest.raises(VocalFlowsError, match=cause):
            export(folder, format, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_lhotse_validates_the_manifests_and_cuts_the_audio_of_each_trusted_line(
    tmp_path, monkeypatch, capsys
):
    lhotse = pytest.importorskip("lhotse")
    doubted = line("no", replace(word("no", ("OW", 1, 4.0, 5.0)), doubtful=True))
    flagged = replace(line("not", word("not", ("AA", 1, 5.0, 6.0))), flag=UNSURE)
    lines = (*ALIGNMENT.lines[:4], doubted, flagged, line("a", word("a", ("AH", 0, 6.5, 7.01))))
    vocals = np.random.default_rng(0).uniform(-0.5, 0.5, 7 * VOICE_RATE + 1).astype(np.float32)
    make_build(tmp_path / "data", "blue", "red", alignment=Alignment(7.0, False, lines, ()), vocals=vocals)
    monkeypatch.chdir(tmp_path)
    assert main(["export", "data", "--format", "lhotse", "--out", "out"]) == 0
    assert capsys.readouterr().out == "Manifests exported to out: 2.\n"
    monkeypatch.chdir("out")
    recordings, supervisions = (lhotse.load_manifest(f"{n}.jsonl.gz") for n in ("recordings", "supervisions"))
    lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
    assert [each.id for each in supervisions][:4] == ["blue-l0001", "blue-l0003", "blue-l0006", "red-l0001"]
    first = supervisions["red-l0001"]
    assert (first.speaker, first.language, first.split, first.license) == (
        "Ann\nLee",
        "en",
        "train",
        "CC0-1.0",
    )
    assert first.alignment["word"] == [('"Oh"', 0.5, 0.5, 0.9), ("café", 1.25, 0.82, 0.9)]
    assert [(phone.symbol, phone.end) for phone in first.alignment["phone"]] == [
        ("OW1", 1),
        ("K", 1.3),
        ("EY2", 2.07),
    ]
    cuts = list(lhotse.CutSet.from_manifests(recordings, supervisions).trim_to_supervisions())
    for each, sung in zip(cuts, [lines[1], lines[3], lines[6]] * 2, strict=True):
        assert [supervision.text for supervision in each.supervisions] == [sung.text]
        np.testing.assert_allclose(
            each.load_audio()[0], cut(vocals, VOICE_RATE, sung.start, sung.end), atol=1e-4
        )


def test_lhotse_gets_no_phones_of_other_languages_and_no_build_of_flagged_lines(tmp_path):
    vocals = np.zeros(3 * VOICE_RATE, np.float32)
    french = make_build(tmp_path / "french", "a", alignment=without_phonemes(ALIGNMENT, "fr"), vocals=vocals)
    rows = [
        *map(
            json.loads, gzip.decompress(export(french, "lhotse", tmp_path / "a")[1].read_bytes()).splitlines()
        )
    ]
    assert [(row["language"], list(row["alignment"])) for row in rows] == [("fr", ["word"])] * 2
    unsung = make_build(
        tmp_path / "unsung", "a", alignment=replace(ALIGNMENT, lines=ALIGNMENT.lines[2:3]), vocals=vocals
    )
    with pytest.raises(VocalFlowsError, match=r"Every line of .* is flagged"):
        export(unsung, "lhotse", tmp_path / "b")
    assert not (tmp_path / "b").exists()


def test_a_csv_file_starts_with_a_byte_order_mark(data, tmp_path):
    assert export(data, "csv", tmp_path / "out")[0].read_bytes().startswith(b"\xef\xbb\xbftext,")
