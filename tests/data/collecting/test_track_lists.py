import json

import pytest

from vocalflows_data.collecting import Track
from vocalflows_data.collecting.tracklists import read_track_list
from vocalflows_data.errors import VocalFlowsError


def read(tmp_path, text, name="list.csv"):
    (tmp_path / name).write_text(text, "utf-8")
    return read_track_list(tmp_path / name)


@pytest.mark.parametrize("milliseconds", ["215400", '"215,400"', "215.400", "215400.0", "2.154E+05"])
def test_exportify(tmp_path, milliseconds):
    header = "Track URI,Track Name,Artist URI(s),Artist Name(s),Album Artist Name(s),Track Duration (ms),ISRC"
    row = f'spotify:track:a1,Blue,spotify:artist:b,"Ann\\, Jr., Bo",Various,{milliseconds},NLA010000001'
    assert read(tmp_path, f"{header}\n{row}") == [
        Track("Ann, Jr., Bo", "Blue", "NLA010000001", 215.4, "spotify:track:a1")
    ]


def test_the_thesis_layout_gives_names_only(tmp_path):
    text = "name,artist,lyrics,language,phonemes\nBlue,Ann,\"la, la\nla\",en,\"['L', 'AA']\"\n"
    assert read(tmp_path, text) == [Track("Ann", "Blue")]


def test_songs_named_like_headers_are_kept(tmp_path):
    tracks = read(tmp_path, "Track #;Artist;Title\n1;Ann;Title\n2;Bo;Song 2\n3;Cy;Name\n4;'+44;Go")
    assert [track.name for track in tracks] == ["Ann - Title", "Bo - Song 2", "Cy - Name", "+44 - Go"]


@pytest.mark.parametrize("wrap", [lambda songs: songs, lambda songs: {"type": "sync", "songs": songs}])
def test_a_save_file(tmp_path, wrap):
    songs = [{"name": "Blue", "artists": ["Ann", "Bo"], "duration": 200, "isrc": None, "url": "u"}, None]
    tracks = read(tmp_path, json.dumps(wrap(songs)), "list.spotdl")
    assert tracks == [Track("Ann, Bo", "Blue", "", 200, "u"), Track("", "")]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "Ann,Blue", "no 'artist' column: its header should be artist,title[.]"),
        ("a.csv", "artist,album\nAnn,Blue", "a.csv has no titles"),
        ("a.csv", "artist,title,duration_ms\nAnn,Blue,3:20", "Line 2 of a.csv has the duration '3:20'"),
        ("a.spotdl", "[{", "a.spotdl is not JSON"),
        ("a.spotdl", "7", "not a list of songs"),
        ("a.spotdl", '[null, {"name": 7, "artists": []}]', "Entry 2 of a.spotdl"),
    ],
)
def test_a_bad_list_names_its_fault(tmp_path, name, text, cause):
    with pytest.raises(VocalFlowsError, match=cause):
        read(tmp_path, text, name)
