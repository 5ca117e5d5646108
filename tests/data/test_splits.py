import random
import shutil

import pytest

import vocalflows
from vocalflows_data.songs.names import name_key, song_key
from vocalflows_data.songs.splits import SplitSong, choose_splits

VERSIONS = [
    "{} (Remastered)",
    "{} - 2011 Remaster",
    "{} [Live at Leeds]",
    "{} feat. Bo",
    "{} (Radio Edit)",
    "{}!",
]


def song(id, title, *digests, split="", artist="Zoë"):
    return SplitSong(id, song_key(artist, title), digests, split)


def alone(title, **options):
    return choose_splits([song("a", title, **options)])[0]["a"]


def test_a_fifth_of_songs_are_for_testing_and_each_version_goes_with_its_song():
    splits = [alone(f"Blue {n}") for n in range(1000)]
    assert 160 < splits.count("test") < 240
    for version in VERSIONS:
        assert [alone(version.format(f"blue, {n}"), artist="ZOE ft. Al") for n in range(100)] == splits[:100]


def test_a_plain_name_hashes_as_in_earlier_releases_and_other_songs_stay_others():
    assert song_key("Ann & Bo", "It's Blue, Pt. 2") == name_key("Ann & Bo", "It's Blue, Pt. 2")
    titles = [
        "Blue",
        "Blues",
        "Blue (Part 1)",
        "Blue (Pt. II)",
        "(Untitled)",
        "(Reprise)",
        "Untitled (1)",
        "Untitled (2)",
        "Seasons - 01 Blue",
        "Seasons - 02 Red",
    ]
    assert len({song_key("Ann", title) for title in titles}) == len(titles)


@pytest.mark.parametrize("seed", range(30))
def test_songs_that_share_anything_share_a_split_in_any_order_and_keep_it_as_the_folder_grows(seed):
    rng = random.Random(seed)
    songs = [song(str(n), f"T{rng.randrange(60)}", f"d{rng.randrange(60)}") for n in range(40)]
    splits, divided = choose_splits(songs[:30])
    assert not divided and splits == choose_splits(rng.sample(songs[:30], 30))[0]
    for first in songs[:30]:
        twins = [other for other in songs[:30] if first.name == other.name or first.digests == other.digests]
        assert {splits[other.id] for other in twins} == {splits[first.id]}
    earlier = [SplitSong(each.id, each.name, each.digests, splits[each.id]) for each in songs[:30]]
    assert splits.items() <= choose_splits(songs, earlier)[0].items()


def test_a_stored_split_stays_until_another_is_given():
    earlier = [song("a", "Blue", "x", split="train"), song("b", "Blue (Remastered)", "y", split="test")]
    both = [song("a", "Blue", "x"), song("b", "Blue (Remastered)", "y")]
    assert choose_splits(both, earlier) == ({"a": "train", "b": "test"}, [["a", "b"]])
    assert choose_splits([song("a", "Blue", "x", split="test"), both[1]], earlier) == (
        {"a": "test", "b": "test"},
        [],
    )
    for split in ("train", "test"):
        assert choose_splits([song("new", "Renamed", "x")], [song("a", "Blue", "x", split=split)])[0] == {
            "new": split
        }


def test_copies_and_versions_in_a_build_share_a_split(own_songs, own_data):
    """They are of the test song, and by its name alone each would be for training."""
    names = ["Al - One", "Al - Two", "Al - Three"]
    assert {alone(name[5:], artist="Al") for name in names} == {"train"}
    for name in names:
        for suffix in (".flac", ".vocals.flac", ".txt"):
            shutil.copy(own_songs / f"summer{suffix}", own_songs / f"{name}{suffix}")
    with (own_songs / "Al - Three.flac").open("ab") as file:
        file.write(b"TAG" + bytes(125))  # another file, with the same lyrics
    splits = {song.title: song.split for song in vocalflows.build(own_songs, own_data).songs}
    assert [splits[title] for title in ("One", "Two", "Three", "Morning")] == ["test"] * 3 + ["train"]
