"""Tiny random models with their real processors: the recipes are checked, not what a trained model hears."""

import json
import sys
from functools import partial
from types import SimpleNamespace
from unittest.mock import create_autospec

import numpy as np
import pytest
import torch
import transformers as hf
from tokenizers import Tokenizer, models, pre_tokenizers

from vocalflows_bench.recognizers import load_recognizer
from vocalflows_bench.recognizers.base import TOKENS_A_SECOND
from vocalflows_bench.recognizers.generic import Seq2SeqRecognizer
from vocalflows_bench.recognizers.processor import SpeechProcessor
from vocalflows_data.audio import SPEECH_RATE
from vocalflows_data.errors import SetupError, VocalFlowsError
from vocalflows_data.models.files import ADAPTER, model_folder

CLIPS = [np.random.default_rng(n).normal(0, 0.1, n * SPEECH_RATE).astype(np.float32) for n in (1, 2)]
LIMITS = [8 + n * TOKENS_A_SECOND for n in (1, 2)]
REQUEST = "can you transcribe the speech into a written format?"
SPECIAL = ["<pad>", "<end>", "<unk>", "<|audio|>", "<from>", "<to>", "<blank>"]
PROMPT = ["user", "assistant", "language", "English", "German", "en", "de", "<asr_text>", *REQUEST.split()]
WORDS = [*SPECIAL, *PROMPT, *(f"la{n}" for n in range(40))]
PAD, END, AUDIO, BLANK = map(WORDS.index, ("<pad>", "<end>", "<|audio|>", "<blank>"))
SMALL = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
TEXT = SMALL | {"vocab_size": len(WORDS), "num_key_value_heads": 2, "head_dim": 8, "initializer_range": 1.0}
CONFORMER = SMALL | {"subsampling_conv_channels": 4, "num_mel_bins": 80, "initializer_range": 0.5}
CHAT = (
    "{% for m in messages %}{{ m.role }} {% if m.content is string %}{{ m.content }}{% else %}"
    "{% for c in m.content %}{{ '<|audio|>' if c.type == 'audio' else c.text }}{% endfor %}{% endif %} "
    "{% endfor %}{{ 'assistant' if add_generation_prompt }}"
)


def tokenizer(kind=hf.TokenizersBackend, **options):
    words = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    words.add_special_tokens(SPECIAL)
    words.add_tokens(["<asr_text>"])
    audio = {"audio_token": "<|audio|>", "audio_bos_token": "<from>", "audio_eos_token": "<to>"}
    return kind(
        tokenizer_object=words, pad_token="<pad>", eos_token="<end>", extra_special_tokens=audio, **options
    )


def saved(folder, kind, config, processor, **generation):
    """It asks for sampling, and never writes a word of the prompt or ends by itself."""
    torch.manual_seed(0)
    model = kind(config).eval()
    settings = {
        "suppress_tokens": list(range(len(SPECIAL + PROMPT))),
        "do_sample": True,
        "eos_token_id": END,
    } | generation
    model.generation_config = hf.GenerationConfig(pad_token_id=PAD, **settings)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return SimpleNamespace(folder=folder, model=model, processor=processor)


def qwen(folder):
    audio = {"encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 16, "d_model": 16}
    audio |= {"output_dim": 16, "downsample_hidden_size": 4}
    config = hf.Qwen3ASRConfig(audio_config=audio, text_config=TEXT, audio_token_id=AUDIO)
    processor = hf.Qwen3ASRProcessor(hf.Qwen3ASRFeatureExtractor(), tokenizer(), CHAT)
    return saved(folder, hf.Qwen3ASRForConditionalGeneration, config, processor)


def glm(folder):
    audio = SMALL | {"intermediate_size": 64, "num_key_value_heads": 2}
    config = hf.GlmAsrConfig(audio_config=audio, text_config=TEXT, audio_token_id=AUDIO)
    processor = hf.GlmAsrProcessor(
        hf.WhisperFeatureExtractor(128), tokenizer(), CHAT, audio_token="<|audio|>"
    )
    return saved(folder, hf.GlmAsrForConditionalGeneration, config, processor)


def canary(folder):
    config = hf.CanaryConfig(encoder_config=CONFORMER, decoder_config=TEXT, vocab_size=len(WORDS))
    template = "{% set c = messages[0].content[1] %}<from> {{ c.source_language }} {{ c.target_language }}"
    processor = hf.CanaryProcessor(hf.ParakeetFeatureExtractor(), tokenizer(), template)
    start = WORDS.index("<from>")
    return saved(folder, hf.CanaryForConditionalGeneration, config, processor, decoder_start_token_id=start)


def granite(folder, *, has_lora_adapter=False):
    config = hf.GraniteSpeechConfig(
        text_config=TEXT,
        encoder_config={"num_layers": 1, "hidden_dim": 16, "num_heads": 2},
        projector_config=SMALL | {"encoder_hidden_size": 16},
        audio_token_index=AUDIO,
        has_lora_adapter=has_lora_adapter,
    )
    processor = hf.GraniteSpeechProcessor(hf.GraniteSpeechFeatureExtractor(), tokenizer(chat_template=CHAT))
    return saved(folder, hf.GraniteSpeechForConditionalGeneration, config, processor)


class Spectrogram(torch.nn.Module):
    """Of the same shape as torchaudio's, whose wheel on PyPI does not load beside a CPU build of torch."""

    def __init__(self, n_fft, hop_length, n_mels, **_):
        super().__init__()
        self.sizes, self.window, self.bands = (n_fft, hop_length), torch.hann_window(n_fft), n_mels

    def forward(self, audio):
        return torch.stft(audio, *self.sizes, window=self.window, return_complex=True).abs()[:, : self.bands]


def set_installed(patch, package, installed):
    backends = hf.utils.import_utils.BACKENDS_MAPPING
    patch.setitem(backends, package, (lambda: installed, backends[package][1]))


@pytest.fixture
def torchaudio(monkeypatch):
    module = sys.modules[hf.GraniteSpeechFeatureExtractor.__module__]
    if not hasattr(module, "torchaudio"):
        stand_in = SimpleNamespace(transforms=SimpleNamespace(MelSpectrogram=Spectrogram))
        monkeypatch.setattr(module, "torchaudio", stand_in, raising=False)
        set_installed(monkeypatch, "torchaudio", True)


def prompts_of(recognizer, monkeypatch):
    """The words that the model is given for the first clip."""
    given, generate = {}, recognizer._model.generate
    with monkeypatch.context() as patch:
        patch.setattr(
            recognizer._model, "generate", lambda **inputs: generate(**given.update(inputs) or inputs)
        )
        recognizer.transcribe(CLIPS[:1])
    return " ".join(WORDS[n] for n in given.get("input_ids", given.get("decoder_input_ids"))[0])


def by_request(processor, clip, **options):
    return processor.apply_transcription_request(clip, **options)


def by_chat(processor, clip):
    chat = [{"role": "user", "content": f"<|audio|>{REQUEST}"}]
    prompt = processor.tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    return processor(prompt, clip, return_tensors="pt")


@pytest.mark.parametrize(
    ("build", "recipe"),
    [
        (qwen, partial(by_request, language="English")),
        (glm, by_request),
        (canary, by_request),
        (granite, by_chat),
    ],
)
def test_a_batch_gives_what_the_models_own_recipe_gives_for_each_clip(build, recipe, tmp_path, torchaudio):
    made = build(tmp_path)
    recognizer = load_recognizer(tmp_path, device="cpu")
    for clip, limit, text in zip(CLIPS, LIMITS, recognizer.transcribe(CLIPS), strict=True):
        tokens = made.model.generate(**recipe(made.processor, clip), max_new_tokens=limit, do_sample=False)
        assert text.split() == [WORDS[n] for n in tokens[0, -limit:]]
        assert not set(text.split()) & set(PROMPT)


@pytest.mark.parametrize(
    ("build", "english", "german", "detected"),
    [
        (qwen, "<|audio|> assistant language English <asr_text>", "German <asr_text>", "<|audio|> assistant"),
        (canary, "<from> en en", "<from> de de", "<from> en en"),
    ],
)
def test_the_language_is_in_the_prompt(build, english, german, detected, tmp_path, monkeypatch):
    recognizer = load_recognizer(build(tmp_path).folder, device="cpu")
    assert prompts_of(recognizer.in_language("de"), monkeypatch).endswith(german)
    assert prompts_of(recognizer.in_language(None), monkeypatch).endswith(detected)
    assert prompts_of(recognizer, monkeypatch).endswith(english)
    with pytest.raises(VocalFlowsError, match=r" cannot transcribe the language zu\.$"):
        recognizer.in_language("zu")


def test_a_model_with_no_choice_ignores_the_language(tmp_path, monkeypatch, torchaudio):
    recognizer = load_recognizer(granite(tmp_path).folder, device="cpu").in_language("zu")
    assert prompts_of(recognizer, monkeypatch) == f"user {'<|audio|> ' * 12}{REQUEST} assistant"


def test_a_detected_language_is_not_part_of_the_lyrics(tmp_path):
    made = qwen(tmp_path)
    tokens = torch.tensor(
        [WORDS.index(word) for word in ("language", "German", "<asr_text>", "la1", "<end>")]
    )
    assert SpeechProcessor("qwen", made.processor, made.model.config).text(tokens) == "la1"


@pytest.mark.parametrize("end", [END, None])
@pytest.mark.parametrize("kind", ["TDT", "RNNT"])
def test_a_transducer_runs_to_the_end_of_each_clip(kind, end, tmp_path):
    sizes = {"vocab_size": len(WORDS), "decoder_hidden_size": 16, "max_symbols_per_step": 3}
    config = getattr(hf, f"Parakeet{kind}Config")(encoder_config=CONFORMER, blank_token_id=BLANK, **sizes)
    processor = hf.ParakeetProcessor(hf.ParakeetFeatureExtractor(), tokenizer(hf.ParakeetTokenizer))
    durations = range(len(WORDS), len(WORDS) + len(getattr(config, "durations", ())))
    generation = {"decoder_start_token_id": BLANK, "suppress_tokens": [*range(BLANK), *durations]}
    made = saved(
        tmp_path, getattr(hf, f"ParakeetFor{kind}"), config, processor, eos_token_id=end, **generation
    )
    texts = load_recognizer(tmp_path, device="cpu").transcribe(CLIPS)
    for clip, limit, text in zip(CLIPS, LIMITS, texts, strict=True):
        output = made.model.generate(
            **processor(clip, sampling_rate=SPEECH_RATE), do_sample=False, max_new_tokens=999
        )
        words = processor.decode(output.sequences, skip_special_tokens=True)[0].split()
        assert words and text.split() == words[:limit]


def test_voxtral_is_given_its_extra_arguments():
    """Only the call is checked: mistral-common does not install beside the pinned NumPy."""
    processor = hf.VoxtralProcessor(hf.WhisperFeatureExtractor(128), tokenizer())
    request = processor.apply_transcription_request = create_autospec(processor.apply_transcription_request)
    SpeechProcessor("a/voxtral", processor, hf.VoxtralConfig()).inputs(CLIPS, "de")
    expected = {"model_id": "a/voxtral", "language": "de", "sampling_rate": 16_000, "format": ["wav", "wav"]}
    assert request.call_args.kwargs == expected


def test_whisper_as_a_judge_decodes_as_generate_does():
    recognizer = Seq2SeqRecognizer("openai/whisper-tiny", "cpu", "float32")
    processor = hf.AutoProcessor.from_pretrained(recognizer.folder)
    inputs = processor(CLIPS[0], sampling_rate=SPEECH_RATE, return_tensors="pt")
    tokens = recognizer._model.generate(**inputs, max_new_tokens=LIMITS[0], language="en", task="transcribe")
    assert recognizer.transcribe(CLIPS[:1]) == [processor.decode(tokens[0], skip_special_tokens=True).strip()]
    with pytest.raises(VocalFlowsError, match="cannot transcribe the language zu"):
        recognizer.in_language("zu")


@pytest.mark.parametrize(
    ("package", "file"), [("torchaudio", "notes.txt"), ("peft", ADAPTER), ("mistral-common", "tekken.json")]
)
def test_a_missing_package_is_named(package, file, tmp_path, monkeypatch, torchaudio):
    granite(tmp_path, has_lora_adapter=package == "peft")
    (tmp_path / file).touch()
    set_installed(monkeypatch, package, False)
    with pytest.raises(SetupError, match=f"needs the package {package}, so run `pip install .*{package}"):
        load_recognizer(tmp_path)


def test_an_adapter_must_be_there_and_no_pickle(tmp_path, torchaudio):
    granite(tmp_path, has_lora_adapter=True)
    with pytest.raises(SetupError, match="lacks its LoRA adapter"):
        load_recognizer(tmp_path)
    (tmp_path / "adapter_model.bin").touch()
    with pytest.raises(SetupError, match="not safetensors"):
        load_recognizer(tmp_path)


@pytest.mark.parametrize("kind", ["t5", "gpt2", "vits", "dia", "unheard-of"])
def test_a_model_of_another_task_is_refused(kind, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": kind}))
    with pytest.raises(SetupError, match=f"^{tmp_path} cannot .*{kind}.*$"):
        load_recognizer(tmp_path)


def test_a_failure_in_the_processor_or_the_model_is_one_sentence(tmp_path):
    qwen(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"audio_token_id": BLANK}))
    with pytest.raises(SetupError, match=f"^{tmp_path} cannot transcribe: .*$"):
        Seq2SeqRecognizer(str(tmp_path), "cpu").transcribe(CLIPS)
    (tmp_path / "chat_template.jinja").unlink()
    with pytest.raises(SetupError, match=f"^{tmp_path} cannot be loaded .*chat template.*$"):
        Seq2SeqRecognizer(str(tmp_path), "cpu")


@pytest.mark.parametrize("words", ["tokenizer.json", "tekken.json"])
def test_a_download_has_all_that_is_needed_and_is_not_repeated(words, tmp_path, monkeypatch):
    from huggingface_hub.utils import filter_repo_objects

    needed = {"config.json", words, "chat_template.jinja", "model-00001-of-00001.safetensors", ADAPTER}
    others = {"consolidated.safetensors", "adapter_model.bin", "pytorch_model.bin", "model.nemo", "mine.py"}
    downloads = []

    def download(name, allow_patterns, local_files_only=False):
        if not local_files_only:
            downloads.append(name)
            for file in filter_repo_objects(needed | others, allow_patterns=allow_patterns):
                (tmp_path / file).write_text("{}")
        return tmp_path

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert model_folder("a/model") == model_folder("a/model") == tmp_path
    assert {file.name for file in tmp_path.iterdir()} == needed and downloads == ["a/model"]
