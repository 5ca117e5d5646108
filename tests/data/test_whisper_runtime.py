"""Both runtimes against `transformers`, on a small random model. No GPU is used: torch runs on the CPU."""

import numpy as np
import pytest
import torch
from transformers import WhisperConfig, WhisperForConditionalGeneration

from vocalflows_data.errors import SetupError
from vocalflows_data.models.int8_graph import Graph, open_session
from vocalflows_data.models.whisper import FRAMES, encoder, torch_runtime
from vocalflows_data.models.whisper.int8_decoder import Int8Runtime

HEADS = [[0, 1], [1, 0]]


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    sizes = {f"{side}_{part}": 2 for side in ("encoder", "decoder") for part in ("layers", "attention_heads")}
    ids = dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"), 0)
    config = WhisperConfig(
        **sizes, **ids, d_model=32, encoder_ffn_dim=16, decoder_ffn_dim=16, vocab_size=50, init_std=0.2
    )
    config._attn_implementation = "eager"
    model = WhisperForConditionalGeneration(config).eval().requires_grad_(False)
    model.generation_config.alignment_heads = HEADS
    return model


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *_: tmp_path)
    monkeypatch.setattr(torch_runtime, "fastest_dtype", lambda _: "float32")


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    model.save_pretrained(folder := tmp_path_factory.mktemp("whisper"), max_shard_size="100kB")
    return folder


def noise(seconds):
    return np.random.default_rng(0).normal(0, 0.1, round(seconds * 16000)).astype(np.float32)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["int8", "torch"])
def test_beams_that_fork_and_end_give_the_logits_and_attention_of_transformers(kind, seed, model, folder):
    rng = np.random.default_rng(seed)
    sizes = [np.full(FRAMES // size, size, np.float32) for size in (50, 100, 75, 30)]
    encoded = [encoder.Encoded(rng.normal(size=(len(own), 32)).astype(np.float32), own) for own in sizes]
    unmerged = [torch.from_numpy(states.repeat(own.astype(int), axis=0)) for states, own in encoded]
    if kind == "int8":
        decoder = Int8Runtime(folder).decoder(encoded)
    else:
        decoder = torch_runtime.TorchRuntime(folder, "cpu").decoder(unmerged)
    rows, ending = [(clip, ()) for clip in range(4)], dict(zip((9, 20, 30), rng.permutation(4), strict=False))
    for position in range(40):
        by_clip = [[at for at, row in enumerate(rows) if row[0] == clip] for clip in range(4)]
        alive = [own for clip, own in enumerate(by_clip) if own and clip != ending.get(position)]
        parents = [int(row) for own in alive for row in rng.choice(own, rng.integers(1, 4))]
        tokens = rng.integers(50, size=len(parents)).tolist()
        rows = [(rows[at][0], (*rows[at][1], token)) for at, token in zip(parents, tokens, strict=True)]
        logits, attention = decoder.step(parents, tokens)
        if position % 10 == 9:
            expected = model(
                encoder_outputs=(torch.stack([unmerged[clip] for clip, _ in rows]),),
                decoder_input_ids=torch.tensor([own for _, own in rows]),
                output_attentions=True,
            )
            shares = np.mean([expected.cross_attentions[layer][:, head, -1] for layer, head in HEADS], axis=0)
            tolerance = 0.1 if kind == "int8" else 1e-4
            assert np.abs(logits - expected.logits[:, -1].numpy()).mean() < tolerance * logits.std()
            assert np.abs(attention - shares).sum(axis=1).max() < tolerance


def test_the_logits_are_the_same_on_any_number_of_cores(folder, monkeypatch):
    found = []
    for cores in (1, 2):
        monkeypatch.setattr("vocalflows_data.models.whisper.int8_decoder.usable_cores", lambda n=cores: n)
        runtime = Int8Runtime(folder)
        decoder = runtime.decoder(runtime.encode([noise(30), noise(12)]))
        found.append([decoder.step([0, 1], [token, 1])[0] for token in range(5)])
    assert np.array_equal(*found)


def test_with_nothing_merged_the_encoders_agree(folder, monkeypatch):
    monkeypatch.setattr(encoder, "_SHORT_PADDING_STEP", 1)
    ((states, sizes),) = Int8Runtime(folder).encode([noise(1)])
    (exact,) = torch_runtime.TorchRuntime(folder, "cpu").encode([noise(1)])
    assert (sizes == 1).all() and np.corrcoef(states.ravel(), exact.ravel())[0, 1] > 0.995


@pytest.mark.parametrize("seconds", [0, 0.01, 3.3, 8.01, 17, 29.93, 30])
def test_merged_runs_cover_the_window_and_repeat(seconds, folder):
    (states, sizes), again = Int8Runtime(folder).encode([noise(seconds)] * 2)
    assert sizes.sum() == FRAMES and sizes.min() >= 1 and np.isfinite(states).all()
    assert len(states) < 0.4 * FRAMES and np.array_equal(states, again.states)


def test_half_precision_runs_and_a_lacking_weight_is_named(model, tmp_path):
    weights = {name: value.bfloat16() for name, value in model.state_dict().items() if "proj_out" not in name}
    model.save_pretrained(tmp_path / "half", state_dict=dict(weights))
    runtime = Int8Runtime(tmp_path / "half")
    assert np.isfinite(runtime.decoder(runtime.encode([noise(1)])).step([0], [1])[0]).all()
    del weights["model.decoder.layers.1.fc2.bias"]
    model.save_pretrained(tmp_path / "cut", state_dict=weights)
    with pytest.raises(SetupError, match=r"lacks some of its weights, such as layers.1.fc2.bias"):
        Int8Runtime(tmp_path / "cut")


@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, -1)])
def test_the_largest_products_do_not_saturate(signs):
    matrix, graph = np.tile(np.float32(signs), (3, 32)), Graph({})
    session = open_session(graph.serialised(graph.product(graph.input("x"), matrix)))
    x = np.stack([np.ones(64, np.float32), matrix[0]])
    assert session.run(None, {"x": x})[0] == pytest.approx(x @ matrix.T, abs=1)
