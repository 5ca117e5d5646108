import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.dummies import lyrics_of, vocals_of
from vocalflows_data.alignment import align_song, load_aligner
from vocalflows_data.alignment.aligner import HEADS, head_probabilities, public_name, read_head
from vocalflows_data.alignment.letters import ONSET
from vocalflows_data.audio import SPEECH_RATE, VOICE_RATE, resample
from vocalflows_data.errors import SetupError
from vocalflows_data.lyrics import parse_lyrics
from vocalflows_data.models.ctc import DEFAULT_CTC_MODEL
from vocalflows_data.models.files import model_folder
from vocalflows_data.models.whisper import encoder
from vocalflows_data.models.whisper.torch_runtime import torch_encoder

BASE = "openai/whisper-base"
SAMPLES = resample(vocals_of([0, 1]), VOICE_RATE, SPEECH_RATE)


def starts(aligner, numbers=(0, 1), samples=SAMPLES):
    return [word.start for word in align_song(samples, parse_lyrics(lyrics_of(numbers)), aligner).words()]


def test_the_int8_encoder_agrees_with_torch_and_repeats_itself():
    folder, clip, head = model_folder(BASE), SAMPLES[:48_000], read_head(HEADS / "whisper-base.npz")
    encode = encoder.int8_encoder(folder).uncached
    quick, exact = encode(clip), torch_encoder(folder, "cpu")(clip)
    assert quick.shape == exact.shape == (150, 512) and np.array_equal(quick, encode(clip))
    found, expected = (head_probabilities(head, features, "en") for features in (quick, exact))
    assert np.abs(found - expected).max(axis=1).mean() < 0.05
    assert found[:, :ONSET].sum(axis=1) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("name", ["openai/whisper-small", DEFAULT_CTC_MODEL])
def test_each_kind_of_model_finds_the_same_words(aligner, name):
    errors = np.abs(np.subtract(starts(load_aligner(name, device="cpu")), starts(aligner)))
    assert np.median(errors) < 0.08 and errors.max() < 0.3


def test_the_second_model_takes_only_the_windows_where_the_first_is_unsure(aligner):
    samples, seconds = resample(vocals_of(range(6)), VOICE_RATE, SPEECH_RATE), []
    good, asked = replace(aligner.first, window=8), []

    def deaf_at_first(clip, language):
        found = good.recognize(clip, language)
        if np.array_equal(np.sign(clip[:999]), np.sign(asked[0][:999])):
            found[:, :26] = np.roll(found[:, :26], 7, axis=1)
        return found

    def second(clip, language):
        seconds.append(clip)
        return good.recognize(clip, language)

    spy = replace(good, recognize=lambda clip, language: asked.append(clip) or good.recognize(clip, language))
    both = replace(aligner, first=spy, second=lambda: replace(good, recognize=second))
    expected = starts(both, range(6), samples)
    assert len(asked) > 2 and not seconds
    found = starts(replace(both, first=replace(good, recognize=deaf_at_first)), range(6), samples)
    assert 1 <= len(seconds) < len(asked) and found == pytest.approx(expected, abs=0.05)


def test_a_whisper_that_has_no_head_is_refused(tmp_path):
    with pytest.raises(SetupError, match="use openai/whisper-base or openai/whisper-small"):
        load_aligner("openai/whisper-tiny")
    shutil.copy(model_folder(BASE) / "config.json", tmp_path)
    save_file({"model.encoder.conv1.bias": np.ones(512, np.float32)}, tmp_path / "model.safetensors")
    with pytest.raises(SetupError, match="cannot align"):
        load_aligner(str(tmp_path))
    (tmp_path / "model.safetensors").write_text(json.dumps("damaged"))
    with pytest.raises(SetupError, match="cannot be loaded"):
        load_aligner(str(tmp_path))


def test_an_aligners_name_holds_no_path(tmp_path):
    for name in ("mine", "a+b"):
        (tmp_path / name).mkdir()
    assert public_name(f"{BASE}+{tmp_path}/mine") == f"{BASE}+mine"
    assert public_name(f"{tmp_path}/a+b") == "a+b"
    with pytest.raises(SetupError, match="no folder here"):
        load_aligner(f"{BASE}+{tmp_path}/mistyped")
