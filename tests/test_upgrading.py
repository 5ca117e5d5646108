"""Writing over what 0.1.0 and 0.2.0 stored, which has no record of its files' digests."""

import re
from pathlib import Path

import numpy as np
import pytest

import vocalflows
from tests.bench.survey.simulated import tone_study
from tests.dummies import RELEASED, files_of, silence
from tests.hub_stand_in import Repo
from vocalflows_data.audio import VOICE_RATE
from vocalflows_data.audio.codec import encode_audio, read_audio
from vocalflows_data.dataset.schema import CONFIGS, Table, to_table
from vocalflows_data.dataset.upgrade import upgraded_row

each_release = pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])


def with_river_alone(songs, build):
    for path in songs.glob("story*"):
        path.unlink()
    (songs / "songs.csv").write_text((songs / "songs.csv").read_text().partition("story.flac")[0])
    return vocalflows.build(songs, build).folder


def spoil(stem, is_late):
    """Make a stem a second late, or else reverse it."""
    vocals = read_audio(stem, VOICE_RATE)
    stem.write_bytes(
        encode_audio(np.concatenate([silence(1), vocals]) if is_late else vocals[::-1], VOICE_RATE)
    )


def test_takes_that_may_have_been_edited_are_kept_aside(copy_of, caplog):
    takes = copy_of("0.1.0", "takes")
    (takes / "take-01.wav").write_text("edited")
    (takes / "take-7.wav").write_text("mine")
    earlier = files_of(takes)
    vocalflows.suggest("go", method="random", takes=1).save(takes, force=True)
    assert set(files_of(takes)) == {"take-01.wav", "credits.txt", "takes.json", "take-7.wav"}
    aside = Path(re.search("are kept in (.*)\\.", caplog.text)[1])
    assert not aside.is_relative_to(takes)
    assert earlier.items() <= (files_of(takes) | files_of(aside)).items()


@each_release
def test_a_build_loses_a_removed_song_and_nothing_else(copy_of, release):
    build = copy_of(release, "build")
    (build / "analysis" / "mine.song").write_text("mine")
    with_river_alone(copy_of(release, "songs"), build)
    assert not list(build.rglob("story*")) and (build / "analysis" / "mine.song").exists()
    assert len(list(build.rglob("vocals.flac"))) == len(list(build.glob("bank/*.flac"))) == 1
    assert "Story" not in (build / "songs" / "README.md").read_text()


@each_release
def test_a_build_is_published_in_todays_schema(copy_of, release, tmp_path):
    build = copy_of(release, "build")
    vocalflows.publish(build, to_dir=tmp_path / "repo")
    for config in CONFIGS:
        schemas = [Table(path).schema() for path in (tmp_path / "repo" / config).iterdir()]
        assert schemas == [to_table(config, []).schema] * 2
    splits = vocalflows.load_dataset(tmp_path / "repo", "words")
    assert [(row["language"], row["guessed"]) for rows in splits.values() for row in rows] == [
        ("en", guessed) for guessed in (False, None) for _ in range(3)
    ]


def test_in_version_1_the_words_of_a_flagged_line_are_doubtful():
    lines = [{"flag": None, "word_count": 1}, {"flag": "unsure", "word_count": 2}]
    words = [{"text": text} for text in ("Ytterbium,", "river", "bends")]
    row = upgraded_row("songs", {"lines": lines, "words": words, "phonemes": [{"word_index": 0}]})
    assert [(word["doubtful"], word["guessed"]) for word in row["words"]] == [
        (False, True),
        *[(True, False)] * 2,
    ]
    assert row["phonemes"][0]["guessed"]


@each_release
def test_a_build_keeps_its_splits(copy_of, release):
    songs, build = copy_of(release, "songs"), copy_of(release, "build")
    (songs / "songs.csv").write_text(
        "file,id,artist,title\nriver.flac,river,Ann,River\nstory.flac,story,Ann,River"
    )
    result = vocalflows.build(songs, build)
    assert [song.split for song in result.songs] == ["train", "test"]
    assert "river, story are one song" in result.notices[0]


@pytest.mark.parametrize("is_late", [True, False])
def test_a_stem_that_was_never_checked_is_not_published(copy_of, is_late, tmp_path):
    build = copy_of("0.2.0", "build")
    for stem in build.glob("analysis/*/vocals.flac"):
        spoil(stem, is_late)
    with pytest.raises(vocalflows.VocalFlowsError, match="river cannot be published"):
        vocalflows.publish(build, to_dir=tmp_path / "repo")
    assert files_of(tmp_path / "repo") == {}


@each_release
def test_a_published_repo_is_renewed_here_and_on_the_hub(copy_of, release, own_hub):
    build = with_river_alone(copy_of(release, "songs"), copy_of(release, "build"))
    folder = copy_of(release, "published")
    own_hub.repos["me/published"] = repo = Repo(True, files_of(folder))
    vocalflows.publish(build, to_dir=folder)
    vocalflows.publish(build, "me/published")
    files = files_of(folder)
    on_hub = {name: content for name, content in repo.files.items() if name[0] != "."}
    assert b"Story" not in files.pop("README.md") + on_hub.pop("README.md")  # each names its own place
    assert files == on_hub and not [name for name in files if "story" in name]


@each_release
def test_its_edited_card_is_neither_lost_nor_left_out_of_date(copy_of, release):
    build, folder = copy_of(release, "build"), copy_of(release, "published")
    with (folder / "README.md").open("a") as card:
        card.write("My notes\n")
    before = files_of(folder)
    with pytest.raises(vocalflows.VocalFlowsError, match="its tables are out of date"):
        vocalflows.publish(with_river_alone(copy_of(release, "songs"), build), to_dir=folder)
    assert files_of(folder) == before
    vocalflows.publish(RELEASED / release / "build", to_dir=folder)
    assert (folder / "README.md").read_text().endswith("My notes\n")


def test_a_space_loses_its_earlier_audio_and_nothing_of_the_users(copy_of, tmp_path):
    space, own = copy_of("0.2.0", "space"), ["contents/test-sets/mine.flac", "vocalflows/my_page.py"]
    copy_of("0.2.0", "study").rename(space / "contents/study")  # the sample's own is left out for its size
    for name in own:
        (space / name).parent.mkdir(exist_ok=True)
        (space / name).write_text("mine")
    vocalflows.deploy(to_dir=space, study=tone_study(tmp_path / "study").folder, force=True)
    assert [name for name in sorted(files_of(space)) if "test-sets" in name or "my_page" in name] == own
