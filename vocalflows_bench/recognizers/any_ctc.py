"""CTC models that need their own processor: over word pieces or spectrograms, or with their own code."""

from collections.abc import Sequence

from vocalflows_bench.provenance import Provenance, model_provenance
from vocalflows_data.audio import SPEECH_RATE, Samples
from vocalflows_data.hardware import choose_device
from vocalflows_data.model_files import load_weights, model_errors, model_folder


class ProcessorCtcRecognizer:
    longest = 15.0

    def __init__(self, name: str, device: str | None = None, *, trust_remote_code: bool = False) -> None:
        from transformers import AutoFeatureExtractor, AutoModelForCTC, AutoTokenizer

        self.name, self.folder = name, model_folder(name, trust_remote_code=trust_remote_code)
        trust = {"trust_remote_code": trust_remote_code}
        with model_errors(f"{name} cannot be loaded as a CTC model"):
            model = load_weights(
                AutoModelForCTC, self.folder, dtype="float32", trust_remote_code=trust_remote_code
            )
            self._features = AutoFeatureExtractor.from_pretrained(self.folder, **trust)
            self._tokenizer = AutoTokenizer.from_pretrained(self.folder, **trust)
        self.device = choose_device(device)
        self._model = model.to(self.device)

    def provenance(self) -> Provenance:
        return model_provenance(self.name, self.folder, "float32")

    def transcribe(self, clips: Sequence[Samples]) -> list[str]:
        """A clip at a time, since padding changes what some models hear."""
        import torch

        heard = []
        for clip in clips:
            inputs = self._features(clip, sampling_rate=SPEECH_RATE, return_tensors="pt")
            with torch.inference_mode():
                symbols = self._model(**inputs.to(self._model.device)).logits[0].argmax(-1).tolist()
            # Its tokenizer collapses repeats. Skipping special tokens first would merge the "ll" of "hello".
            text = self._tokenizer.decode(symbols)
            for special in self._tokenizer.all_special_tokens:
                text = text.replace(special, "")
            heard.append(" ".join(text.split()))
        return heard
