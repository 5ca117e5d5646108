"""`takes.json` as the releases wrote it, and as a stranger might."""

import json

import pytest

from tests.dummies import RELEASED, ScriptedRecognizer
from tests.ga.saved_takes import edited
from vocalflows import VocalFlowsError, refine, suggest
from vocalflows_bench.metrics import word_errors
from vocalflows_bench.normalizer import normalize
from vocalflows_bench.takes import Origin, TakesRecord, read_takes
from vocalflows_data.io.records import NewerFormatError

SUNG, RAW = RELEASED / "0.1.0" / "takes", RELEASED / "0.1.0" / "takes-of-a-folder-bank"


@pytest.mark.parametrize("folder", [SUNG, RAW])
def test_a_released_record_is_read_whole(folder):
    stored, again = (
        json.loads((folder / "takes.json").read_bytes()),
        json.loads(read_takes(folder).to_bytes()),
    )
    if stored["arrangement"]:
        stored["arrangement"] |= {
            "sections": [{"name": "", "line": 0, "chords": None}],
            "repeats": [],
            "feel": None,
        }
    assert again == stored


def test_released_takes_can_be_edited():
    before = read_takes(SUNG).takes[0]
    (after,) = refine(SUNG, transpose=2, generations=0)
    assert [(note.start, note.midi - 2) for note in after.notes] == [
        (note.start, note.midi) for note in before.notes
    ]
    assert tuple(after.segments) == before.segments


def test_a_record_gives_its_origin_and_its_credits():
    record = read_takes(RAW)
    assert record.origin == Origin("evolve", "/tmp/ann/build", None, "facebook/wav2vec2-base-960h")
    assert [(song.id, song.artist, song.is_open) for song in record.takes[0].credits] == [
        ("river", "Ann", True)
    ]


@pytest.mark.parametrize(
    ("lyric", "sung"),
    [
        ("Chorus{K AO1 R AH0 S}\nla", "chorus la"),  # with a pronunciation it is a word, and no section tag
        ("la x2{T UW1}", "la x two"),  # and this is no repeat
        ("uh-oh{AH1 OW0} 21{T W EH1 N T IY0 W AH1 N}", "uh oh twenty one"),  # not "uhoh twentyone"
        ("[Chorus]\nI read{R EH1 D} it (x2)\n\n2 hearts", "I read it I read it two hearts"),
        ("Runnin' {R AH1 N IH0 N} home", "running home"),
    ],
)
def test_the_reference_has_the_letters_that_are_sung_and_the_words_that_were_typed(lyric, sung):
    made = suggest(lyric, method="random", style="rap", takes=1, recognizer=ScriptedRecognizer(""))
    reference = TakesRecord(lyric=made.lyric, takes=()).reference
    assert word_errors(sung, reference).total == 0
    words = " ".join(line.text for line in made[0].renderer.lines)
    assert normalize(words).replace(" ", "") == reference.replace(" ", "")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda record: record.update(arrangement={"version": 1}), "damaged.*arrangement.key"),
        (lambda record: record["arrangement"].update(bpm=float("nan")), "damaged.*arrangement.bpm"),
        (lambda record: record["arrangement"].update(line_bars=[]), "does not match"),
        (lambda record: record["arrangement"].update(sections=[]), "does not match"),
        (lambda record: record["arrangement"].update(repeats=[[0, 0]]), "does not match"),
        (lambda record: record["settings"].update(voice=3), "settings.*damaged.*voice"),
        (lambda record: record["takes"][0].pop("ticks"), "does not match"),
        (lambda record: record["takes"][0].update(ticks=[[[], []]]), "does not match"),
        (lambda record: record["takes"][0]["segments"][0].update(phoneme="?"), "does not match"),
        (lambda record: record.update(lyric="my lovely"), "does not match"),
    ],
)
def test_refine_names_the_damage(change, message, tmp_path):
    with pytest.raises(VocalFlowsError, match=message):
        refine(edited(SUNG, tmp_path, change), 1)


@pytest.mark.parametrize(
    "change",
    [lambda record: record.update(format_version=2), lambda record: record["arrangement"].update(version=3)],
)
def test_a_newer_record_is_not_called_damaged(change, tmp_path):
    with pytest.raises(NewerFormatError, match="upgrade"):
        refine(edited(SUNG, tmp_path, change), 1)


@pytest.mark.parametrize(
    ("lyric", "as_read_by_0_2"),
    [
        ("w-w-wait now", "w{D AH1 B AH0 L Y UW0} w{D AH1 B AH0 L Y UW0} wait now"),
        ("Am F\nBoth: go <3", "am f\nboth go three"),
        ("d**n skrrt", "d n skrrt{EH1 S K EY1 AA1 R AA1 R T IY1}"),
        ("oh skrrt", "oh skrrt{EH1 S K EY1 AA1 R AA1 R T IY1}"),
    ],
)
def test_earlier_takes_are_refined_with_the_words_that_they_sing(lyric, as_read_by_0_2, tmp_path):
    old = suggest(as_read_by_0_2, takes=1, generations=0, seed=0, out=tmp_path / "old")
    folder = edited(tmp_path / "old", tmp_path, lambda record: record.update(lyric=lyric))
    new = refine(folder, 1, takes=1, generations=0)
    assert [line.phonemes for line in new[0].renderer.lines] == [
        own.phonemes for own in old[0].renderer.lines
    ]
