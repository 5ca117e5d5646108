import re
import shutil
from collections import Counter
from pathlib import Path

import datasets
import pytest

import vocalflows
from tests.dummies import files_of, write_song
from tests.hub_stand_in import Repo
from vocalflows_data.alignment import DEFAULT_ALIGNER
from vocalflows_data.dataset.card import SongSummary, dataset_card
from vocalflows_data.io.templates import split_card

each_release = pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])


def card_of(*songs):
    usual = {"artist": "Ann", "separator": "given", "built_with": f"vocalflows 1, {DEFAULT_ALIGNER}"}
    usual |= {"split": "train", "duration": 60, "words": 2, "aligned_phonemes": 8, "segments": 6}
    summaries = [SongSummary(**usual | song, phonemes=Counter(AH=6)) for song in songs]
    return split_card(
        dataset_card(
            "me/songs", {"songs": {"train": ["a"]}, "lines": {"train": ["b"]}}, "", summaries, published=True
        )
    )


def relicensed(songs, build, old, new):
    (songs / "songs.csv").write_text((songs / "songs.csv").read_text().replace(old, new))
    return vocalflows.build(songs, build).folder


@pytest.mark.parametrize(
    ("licenses", "expected"),
    [
        (["CC-BY-NC-4.0", "https://creativecommons.org/licenses/by-nc/4.0/"], "cc-by-nc-4.0"),
        (["CC0"], "cc0-1.0"),
        (["CC BY-ND 4.0"], "cc-by-nd-4.0"),
        (["CC-BY-4.0", "CC0"], "other"),
        (["CC-BY-4.0", "unknown"], "other"),
        (["CC-BY-4.0", "CC-BY-4.0 for the chorus only"], "other"),
        (["CC-BY-SA-2.5"], "other"),
        (["CC BY"], "other"),
        (["unknown"], "other"),
        (["see /home/ann/deal"], "other"),
    ],
)
def test_the_licence_is_the_one_that_all_songs_share_if_the_hub_knows_it(licenses, expected):
    metadata, _ = card_of(*({"license": license} for license in licenses))
    assert metadata["license"] == expected
    assert metadata.get("license_name") == ("per-song" if expected == "other" else None)


@pytest.mark.parametrize(
    ("artists", "title"),
    [(["Ann"], "1 song by Ann"), (["Ann", "Bo", "Bo"], "3 songs by 2 artists"), (["Ann", ""], "2 songs")],
)
def test_the_title_says_what_is_inside(artists, title):
    metadata, text = card_of(*({"artist": artist} for artist in artists))
    assert metadata["pretty_name"] == f"Aligned English singing: {title}"
    assert text.strip().startswith(f"# {metadata['pretty_name']}\n")


def test_the_accuracy_is_the_measured_one_and_only_for_the_measured_aligner():
    text = card_of({})[1]
    figures = re.findall(r" put (\S+%).*? error of (\S+ s)", text)
    assert len(figures) == 2
    for share, error in figures:
        assert f"| {share} | {error} |" in (Path(__file__).parents[2] / "docs/results.md").read_text()
    assert "not measured on this dataset" in text
    assert share not in card_of({}, {"built_with": "vocalflows 1, my-aligner"})[1]


def test_the_share_of_phonemes_kept_is_this_datasets(data):
    aligned = sum(len(each) for rows in vocalflows.load_dataset(data).values() for each in rows["phonemes"])
    kept = len(vocalflows.open_bank(data).segments)
    assert f"of the aligned phonemes ({kept} of {aligned})" in (data / "songs/README.md").read_text()
    assert "62.5% of the aligned phonemes (10 of 16)" in card_of({}, {"segments": 4})[1]


@pytest.mark.parametrize(
    "library",
    [
        "vocalflows",
        pytest.param("datasets", marks=pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs FFmpeg")),
    ],
)
@pytest.mark.parametrize(
    ("folder", "first"), [("songs", "The"), ("phonemes", "DH"), ("repo", "The"), ("restricted", "river")]
)
def test_the_loading_snippet_runs(library, folder, first, copy_of, tmp_path, monkeypatch, capsys):
    change = ("CC-BY-4.0", "unknown" if folder == "restricted" else "CC0")
    build = relicensed(copy_of("0.2.0", "songs"), copy_of("0.2.0", "build"), *change)
    if not (place := build / folder).exists():
        vocalflows.publish(build, to_dir=(place := tmp_path / folder))
    snippet = re.search(r"```python\n(.*?)```", (place / "README.md").read_text(), re.DOTALL)[1]
    monkeypatch.chdir(place)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    exec(snippet.replace("from datasets", f"from {library}"), names := {})
    assert capsys.readouterr().out.split()[0] == first
    if folder != "restricted":
        row = names["row"]
        assert len(names["samples"]) == pytest.approx(24_000 * (row["end"] - row["start"]), abs=1)
        assert "24,000 Hz" in snippet


def test_an_edited_card_stops_claiming_an_open_licence_once_a_song_is_restricted(copy_of, tmp_path):
    songs, build, card = copy_of("0.2.0", "songs"), copy_of("0.2.0", "build"), tmp_path / "repo/README.md"
    vocalflows.publish(relicensed(songs, build, "All rights reserved", "CC BY 4.0"), to_dir=card.parent)
    assert split_card(card.read_bytes())[0]["license"] == "cc-by-4.0"
    card.write_text(re.sub("pretty_name: .*", "pretty_name: Mine", card.read_text()))
    write_song(songs, "third", [8])
    vocalflows.publish(vocalflows.build(songs, build).folder, to_dir=card.parent)
    metadata = split_card(card.read_bytes())[0]
    assert [metadata[key] for key in ("pretty_name", "license", "license_name")] == [
        "Mine",
        "other",
        "per-song",
    ]


@each_release
@pytest.mark.parametrize("notes", ["", "\nMy notes\n"])
def test_a_published_card_of_an_earlier_release_is_renewed_with_its_edits(release, notes, copy_of, own_hub):
    build, folder = copy_of(release, "build"), copy_of(release, "published")
    with (folder / "README.md").open("a") as card:
        card.write(notes)
    own_hub.repos["me/published"] = repo = Repo(True, files_of(folder))
    vocalflows.publish(build, to_dir=(fresh := folder.with_name("fresh")))
    expected = (fresh / "README.md").read_text() + notes
    for _ in range(2):
        vocalflows.publish(build, to_dir=folder)
        assert (folder / "README.md").read_text() == expected
    vocalflows.publish(build, "me/published")
    on_the_hub = repo.files["README.md"].decode().splitlines()
    assert set(on_the_hub) - set(expected.splitlines()) == {
        'source = "me/published"',
        "vocalflows regenerate me/published --out data --songs my-songs",
    }
    assert len(on_the_hub) == len(expected.splitlines()) - 1  # it has no `import os`


@each_release
def test_an_edited_card_in_an_earlier_build_is_renewed_and_backed_up(release, copy_of, caplog):
    build = copy_of(release, "build")
    with (build / "songs/README.md").open("a") as card:
        card.write("My notes\n")
    vocalflows.build(copy_of(release, "songs"), build)
    assert all("## Citation" in (build / name / "README.md").read_text() for name in ("songs", "phonemes"))
    backup = Path(re.search(r"are kept in (.*)\.", caplog.text)[1])
    assert (backup / "songs/README.md").read_text().endswith("My notes\n")
