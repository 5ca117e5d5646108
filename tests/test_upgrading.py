"""Writing over what 0.1.0 and 0.2.0 stored, which has no record of its files' digests."""

import numpy as np
import pytest

import vocalflows
from tests.dummies import RELEASED, files_of, silence
from tests.hub_stand_in import Repo
from vocalflows_data.audio import VOICE_RATE, encode_audio, read_audio
from vocalflows_data.files import file_digest

each_release = pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])


def with_river_alone(songs, build):
    for path in songs.glob("story*"):
        path.unlink()
    (songs / "songs.csv").write_text((songs / "songs.csv").read_text().partition("story.flac")[0])
    return vocalflows.build(songs, build).folder


def test_takes_that_may_have_been_edited_are_kept_aside(copy_of, caplog):
    takes = copy_of("0.1.0", "takes")
    (takes / "take-01.wav").write_text("edited")
    (takes / "take-7.wav").write_text("mine")
    earlier = files_of(takes)
    vocalflows.suggest("go", method="random", takes=1).save(takes, force=True)
    assert set(files_of(takes)) == {"take-01.wav", "credits.txt", "takes.json", "take-7.wav"}
    aside = takes / ".vocalflows/replaced-1"
    assert str(aside) in caplog.text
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
def test_a_build_keeps_its_splits(copy_of, release):
    songs, build = copy_of(release, "songs"), copy_of(release, "build")
    (songs / "songs.csv").write_text(
        "file,id,artist,title\nriver.flac,river,Ann,River\nstory.flac,story,Ann,River"
    )
    result = vocalflows.build(songs, build)
    assert [song.split for song in result.songs] == ["train", "test"]
    assert "river, story are one song" in result.notices[0]


@pytest.mark.parametrize("is_late", [True, False])
def test_an_analysis_of_a_stem_that_was_never_checked_is_not_trusted(copy_of, is_late, monkeypatch):
    songs, build = copy_of("0.2.0", "songs"), copy_of("0.2.0", "build")
    # As if 0.2.0 had been given the changed stem.
    digests = {path: file_digest(path) for path in songs.iterdir()}
    monkeypatch.setattr("vocalflows_data.building.pipeline.file_digest", digests.get)
    vocals = read_audio(stem := songs / "river.vocals.flac", VOICE_RATE)
    stem.write_bytes(
        encode_audio(np.concatenate([silence(1), vocals]) if is_late else vocals[::-1], VOICE_RATE)
    )
    result = vocalflows.build(songs, build)
    assert ("offset of +1.000 s" in " ".join(result.notices), bool(result.failed)) == (is_late, not is_late)


def test_nor_is_it_published(copy_of, tmp_path):
    build = copy_of("0.2.0", "build")
    for stem in build.glob("analysis/*/vocals.flac"):
        stem.write_bytes(encode_audio(read_audio(stem, VOICE_RATE)[::-1], VOICE_RATE))
    with pytest.raises(vocalflows.VocalFlowsError, match=r"river cannot be published.*not in the mix"):
        vocalflows.publish(build, to_dir=tmp_path / "repo")
    assert files_of(tmp_path / "repo") == {}


@each_release
@pytest.mark.parametrize("notes", [b"", b"My notes\n"])
def test_a_published_card_is_renewed_unless_it_was_edited(copy_of, release, notes, own_hub):
    build = with_river_alone(copy_of(release, "songs"), copy_of(release, "build"))
    folder = copy_of(release, "published")
    (folder / "README.md").write_bytes((RELEASED / release / "published/README.md").read_bytes() + notes)
    own_hub.repos["me/published"] = repo = Repo(True, files_of(folder))
    vocalflows.publish(build, to_dir=folder)
    vocalflows.publish(build, "me/published")
    files = files_of(folder)
    assert files == {name: content for name, content in repo.files.items() if name[0] != "."}
    assert not [name for name in files if "story" in name] and files["README.md"].endswith(notes)
    assert (b"Story" in files["README.md"], "README.generated.md" in files) == (bool(notes),) * 2
