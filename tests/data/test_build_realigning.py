"""Languages, doubtful words, pronunciations and corrections in a build. The aligner is scripted."""

import re
import shutil
from dataclasses import replace

import datasets
import pyarrow.parquet as pq
import pytest

import vocalflows
from tests.dummies import RELEASED, files_of
from vocalflows.cli import main
from vocalflows_data.alignment import Alignment, SungLine, SungPhoneme, SungWord
from vocalflows_data.alignment.corrections import Corrections, Pin
from vocalflows_data.alignment.result import UNSURE
from vocalflows_data.audio import SPEECH_RATE
from vocalflows_data.building import analysis, pipeline
from vocalflows_data.building.store import Build
from vocalflows_data.dataset.reader import config_files
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.io.templates import split_card

SPANS = [(0.11, 0.2), (0.2, 0.59), (0.62, 1.25)]
FRENCH = "Rivière étoilée, chérie"


class ScriptedAligner:
    """Gives three words the `SPANS`, and doubts those in `doubted`."""

    def __init__(self):
        self.doubted, self.calls = set(), []

    def word(self, token, start, end, language):
        spoken = token.pronounced if language == "en" else ()
        phones = [(word.text, place, phone) for word in spoken for place, phone in enumerate(word.phones)]
        edges = [round(start + (end - start) * n / max(1, len(phones)), 3) for n in range(len(phones) + 1)]
        phonemes = tuple(
            SungPhoneme(phone.phoneme, phone.stress, text, place, *edges[n : n + 2], 0.9)
            for n, (text, place, phone) in enumerate(phones)
        )
        guessed = any(word.guessed for word in spoken)
        return SungWord(token.text, start, end, 0.9, phonemes, token.text in self.doubted, guessed)

    def __call__(self, mix, lyrics, aligner, *, vocals, language, corrections):
        self.calls.append((lyrics.text, language, corrections))
        spans, lines = iter(SPANS), []
        for line in lyrics.lines:
            words = tuple(self.word(token, *next(spans), language) for token in line.tokens)
            flag = UNSURE if any(word.doubtful for word in words) else None
            lines.append(SungLine(line.text, words[0].start, words[-1].end, 0.9, flag, words))
        return Alignment(round(len(mix) / SPEECH_RATE, 3), False, tuple(lines), (), language)


@pytest.fixture(autouse=True)
def aligner(monkeypatch):
    monkeypatch.setattr(analysis, "_aligner", lambda *_, **__: None)
    monkeypatch.setattr(analysis, "align_song", scripted := ScriptedAligner())
    return scripted


@pytest.fixture
def songs(copy_of):
    """`river` is open and in train, and `story` is restricted and in test."""
    return copy_of("0.2.0", "songs")


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def separated(songs, monkeypatch):
    """The songs that are separated. `river` loses its stem."""
    (songs / "river.vocals.flac").unlink()
    names, stems_of = [], analysis.stems_of

    def noting(mix, vocals, settings):
        names.extend([] if vocals else [mix.stem])
        return stems_of(mix, vocals, settings)

    monkeypatch.setattr(analysis, "stems_of", noting)
    return names


def column(data, config, name):
    paths = [path for split in config_files(data, config)[1].values() for path in split]
    return [row[name] for path in paths for row in pq.read_table(path, columns=[name]).to_pylist()]


def with_languages(songs, river, story):
    rows = (songs / "songs.csv").read_text().splitlines()
    cells = zip(rows, ["Language", river, story], strict=True)
    (songs / "songs.csv").write_text("\n".join(f"{row},{cell}" for row, cell in cells))


def test_a_french_song_has_words_and_no_phonemes(songs, data, aligner):
    (songs / "story.txt").write_text(FRENCH, "utf-8")
    result = vocalflows.build(songs, data)
    assert result.notices[0].startswith("Taken for French, and so given no phonemes: story.flac.")
    assert aligner.calls[1] == (FRENCH, "fr", None)
    assert column(data, "songs", "language") == column(data, "lines", "language") == ["en", "fr"]
    assert column(data, "words", "text")[3:] == FRENCH.split()
    assert list(vocalflows.load_dataset(data, "phonemes")) == ["train"]
    assert [song.id for song in vocalflows.open_bank(data).songs] == ["river"]
    metadata, text = split_card((data / "songs/README.md").read_bytes())
    assert metadata["language"] == ["en", "fr"] and "English 1, French 1." in text
    assert metadata["pretty_name"] == "Aligned singing in 2 languages: 2 songs by 2 artists"
    metadata, _ = split_card((data / "phonemes/README.md").read_bytes())
    assert (metadata["language"], metadata["pretty_name"]) == (["en"], "Sung English phonemes: 1 song by Ann")
    for config, count in ((None, 1), ("words", 3)):
        corpus = vocalflows.load_corpus(data, "all", config=config)
        assert [song.group for song in corpus.songs] == ["river"] * count
        assert any(re.fullmatch("Only English is used: .* The others are in fr.", n) for n in corpus.notices)
        french = vocalflows.load_corpus(data, "all", config=config, language="fr").songs
        assert {(song.group, song.language) for song in french} == {("story", "fr")}


def test_an_empty_table_beside_others_is_loaded(songs, data, tmp_path):
    with_languages(songs, "French", "")
    table = songs / "songs.csv"
    table.write_text(table.read_text().replace("test", "train"))
    vocalflows.publish(vocalflows.build(songs, data).folder, to_dir=tmp_path / "repo")
    for folder in (data / "phonemes", tmp_path / "repo"):
        rows = datasets.load_dataset(str(folder), "phonemes", cache_dir=str(tmp_path / "cache"))
        assert {split: set(own["song_id"]) for split, own in rows.items()} == {"train": {"story"}}


def test_a_build_with_no_english_song_works_throughout(songs, data, tmp_path, capsys):
    vocalflows.build(songs, data)
    with_languages(songs, "german", "DE")
    assert main(["build", str(songs), "--out", str(data)]) == 0
    assert "There is no bank" in capsys.readouterr().out and not (data / "bank").exists()
    vocalflows.publish(data, to_dir=(repo := tmp_path / "repo"))
    assert split_card((repo / "README.md").read_bytes())[0]["pretty_name"].startswith(
        "Aligned German singing"
    )
    assert column(repo, "songs", "language") == ["de", "de"]
    rows = datasets.load_dataset(str(repo), "words", cache_dir=str(tmp_path / "cache"))
    assert list(rows["test"]["text"]) == [None] * 3
    assert "--songs" in vocalflows.regenerate(repo, tmp_path / "again").failed[0].cause
    again = vocalflows.regenerate(repo, tmp_path / "again", songs=songs)
    assert [(song.language, song.realigned) for song in again.songs] == [("de", False)] * 2
    assert column(again.folder, "songs", "words") == column(data, "songs", "words")
    for source in (data, data / "phonemes", repo):
        with pytest.raises(VocalFlowsError, match="only English songs give phonemes"):
            vocalflows.load_dataset(source, None if source.name == "phonemes" else "phonemes")
    with pytest.raises(VocalFlowsError, match=r"holds no bank.*English"):
        vocalflows.suggest("go", bank=data)
    for source in (data, repo):
        with pytest.raises(VocalFlowsError, match="has no English songs: it has de"):
            vocalflows.load_corpus(source, "all", language="en")
    assert {song.language for song in vocalflows.load_corpus(data, "all").songs} == {"de"}


def test_another_script_is_skipped_and_nonsense_stays_english(songs, data):
    (songs / "river.txt").write_text("Ooby dooby skiddly")
    (songs / "story.txt").write_text("夜の歌をうたう", "utf-8")
    result = vocalflows.build(songs, data)
    assert result.skipped[0].cause == "Its lyrics are mostly not in Latin script (ja)."
    assert result.notices[0].startswith("Taken for English, though the lyrics leave doubt: river.flac.")
    assert result.segments


def test_a_doubtful_word_is_left_out_alone_and_so_is_it_regenerated(songs, data, tmp_path, aligner):
    (songs / "story.txt").write_text("The\nstory ends")
    aligner.doubted = {"river", "story"}
    result = vocalflows.build(songs, data)
    assert (result.doubtful_words, result.words) == (2, 6)
    assert "**Doubtful words:** 2 of 6." in (data / "songs/README.md").read_text()
    vocalflows.publish(data, to_dir=tmp_path / "repo")
    aligner.doubted = {"The"}
    again = vocalflows.regenerate(tmp_path / "repo", tmp_path / "again", songs=songs).folder
    for folder in (data, again):
        assert column(folder, "lines", "id") == ["story-l0000"]
        assert column(folder, "words", "id") == ["river-w0000", "river-w0002", "story-w0000", "story-w0002"]
        assert set(column(folder, "phonemes", "word")) == {"the", "bends", "ends"}
        (story,) = vocalflows.load_corpus(folder).songs
        assert [[item.trusted for item in own] for own in (story.lines, story.words)] == [
            [True, False],
            [True, False, True],
        ]
    assert column(again, "songs", "words") == column(data, "songs", "words")


@pytest.mark.parametrize("language", ["en", "fr"])
def test_a_song_of_doubtful_words_gives_no_clip_and_no_segment(songs, data, aligner, language):
    with_languages(songs, "", language)
    (songs / "story.txt").write_text("A story ends")
    aligner.doubted = {"A", "story", "ends"}
    vocalflows.build(songs, data)
    for config in ("lines", "words", "phonemes"):
        assert set(column(data, config, "song_id")) == {"river"}
    assert [song.id for song in vocalflows.open_bank(data).songs] == ["river"]


def test_guesses_are_marked_and_a_lexicon_realigns_only_its_songs(songs, data, tmp_path, aligner):
    (songs / "river.txt").write_text("The rivvah bends")
    (songs / "story.txt").write_text("The storrie ends{EH1 N Z}")
    vocalflows.publish(vocalflows.build(songs, data).folder, to_dir=(repo := tmp_path / "repo"))
    assert column(data, "songs", "lyrics")[1] == "The storrie ends"
    assert column(data, "words", "guessed") == [False, True, False] * 2
    assert column(repo, "words", "guessed") == [False, True, False, None, None, None]
    marks = zip(column(data, "phonemes", "word"), column(data, "phonemes", "guessed"), strict=True)
    assert {word for word, guessed in marks if guessed} == {"rivvah", "storrie"}
    again = vocalflows.regenerate(repo, tmp_path / "again", songs=songs).folder
    for name in ("id", "phoneme", "guessed"):
        assert column(again, "phonemes", name) == column(data, "phonemes", name)

    aligner.calls.clear()
    (songs / "lexicon.txt").write_text("rivvah R IH1 V AA0\nends EH1 N D Z\nunused AH1")
    vocalflows.build(songs, data)
    assert [text for text, _, _ in aligner.calls] == ["The rivvah bends"]
    assert [each["phoneme"] for each in column(data, "songs", "phonemes")[0][2:6]] == ["R", "IH", "V", "AA"]
    assert column(data, "words", "guessed")[:3] == [False] * 3


def test_corrections_realign_on_the_stored_stems(songs, data, tmp_path, aligner, separated, monkeypatch):
    def corrections_for(mix, lyrics, id):
        if isinstance(found := files.get(id), Exception):
            raise found
        return found

    def build(out=data):
        return vocalflows.build(songs, out, separator="spectral")

    files = {}
    monkeypatch.setattr(pipeline, "corrections_for", corrections_for)
    build()
    files["river"] = VocalFlowsError("river.json is not JSON.")
    result = build()
    assert [song.id for song in result.songs] == ["story"] and "not JSON" in result.failed[0].cause
    files["river"] = Corrections("river.json", (Pin("river", 0.2, None),))
    build()
    assert [corrections for _, _, corrections in aligner.calls] == [None, None, files["river"]]
    assert separated == ["river"]

    reused, fresh = files_of(data), files_of(build(tmp_path / "fresh").folder)
    stems = [name for name in fresh if name.endswith(".flac")]
    assert len(stems) == 6 and all(reused[name] == fresh[name] for name in stems)
    assert column(data, "phonemes", "audio") == column(tmp_path / "fresh", "phonemes", "audio")

    separated.clear()
    for path in data.glob("analysis/*/accompaniment.flac"):
        path.write_bytes(b"damaged")
    files.clear()
    assert not build().failed and separated == ["river"]
    vocalflows.build(songs, data, separator="none")
    assert separated == ["river"] * 2


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
@pytest.mark.parametrize(("separator", "again"), [("demucs:htdemucs", []), ("spleeter:2stems", ["river"])])
def test_a_released_build_lends_its_stems(copy_of, songs, separated, monkeypatch, release, separator, again):
    shutil.copy(RELEASED / release / "songs/river.flac", songs)
    build = copy_of(release, "build")
    river = Build(build).manifest().songs[0]
    stem = Build(build).entry(river.key).vocals.read_bytes()
    # As if that release had separated the song.
    (build / river.table("songs")).rename(build / replace(river, separator=separator).table("songs"))
    manifest = (build / "build.json").read_text()
    (build / "build.json").write_text(manifest.replace('"given"', f'"{separator}"', 1))
    monkeypatch.setattr(analysis, "_separator", lambda *_, **__: analysis.load_separator("spectral"))
    key = vocalflows.build(songs, build).songs[0].key
    assert separated == again
    assert (Build(build).entry(key).vocals.read_bytes() == stem) == (not again)
