"""Builds of noise, written straight to their files, so that no aligner has to run."""

import numpy as np

from vocalflows_data.audio import MIX_RATE, VOICE_RATE
from vocalflows_data.audio.codec import encode_audio
from vocalflows_data.building.store import BuiltSong, Manifest, manifest_bytes
from vocalflows_data.dataset.card import dataset_card
from vocalflows_data.dataset.rows import audio_cell
from vocalflows_data.dataset.schema import parquet_bytes, to_table

LYRICS = {
    "calm": "Is the river slow?\nThe river is slow",
    "loud": "Run! Run! The morning comes\nand we are running home",
    "plain": "A paper boat\non the morning river\nis a boat that goes home before the evening light",
}
DEVIATIONS = {"calm": 0.02, "loud": 0.2, "plain": 0.05}


def _row(id, faults):
    rng = np.random.default_rng(list(id.encode()))
    mix = rng.normal(0, DEVIATIONS[id], MIX_RATE if "mono" in faults else (2, MIX_RATE))
    rest = encode_audio(rng.normal(0, DEVIATIONS[id] * ("silent" not in faults), VOICE_RATE), VOICE_RATE)
    return {
        "id": id,
        "language": "fr" if "french" in faults else "en",
        "license": "unknown" if "restricted" in faults else "CC-BY-4.0",
        "lyrics": "\n".join([LYRICS[id]] * (100 if "long" in faults else 1)),
        "separator": "none" if "unseparated" in faults else "given",
        "mix": audio_cell("mix.flac", encode_audio(mix, MIX_RATE)),
        "accompaniment": audio_cell("rest.flac", None if "unseparated" in faults else rest),
    }


def write_build(folder, faults_by_song):
    (folder / "songs").mkdir(parents=True)
    for id, faults in faults_by_song.items():
        (folder / "songs" / f"{id}.parquet").write_bytes(parquet_bytes(to_table("songs", [_row(id, faults)])))
    first, *others = (f"{id}.parquet" for id in faults_by_song)
    card = dataset_card("Noise", {"songs": {"test": [first], "train": others}}, "0", [], published=False)
    (folder / "songs" / "README.md").write_bytes(card)
    unused = dict.fromkeys(("split", "separator", "mix_format", "key", "isrc", "built_with"), "")
    songs = tuple(BuiltSong(id=id, **unused) for id in faults_by_song)
    (folder / "build.json").write_bytes(manifest_bytes(Manifest("build", songs)))
    return folder
