"""Our own CTC models. Importing this package makes them known to `AutoModelForCTC`, with no remote code."""

from transformers import AutoConfig, AutoModelForCTC

from vocalflows_data.ctc.architectures.deepspeech2 import DeepSpeech2Config, DeepSpeech2ForCTC
from vocalflows_data.ctc.architectures.tdnn import MstreConfig, MstreForCTC, TdnnfConfig, TdnnfForCTC

CLASSES = {
    "deepspeech2": (DeepSpeech2Config, DeepSpeech2ForCTC),
    "tdnnf": (TdnnfConfig, TdnnfForCTC),
    "mstre": (MstreConfig, MstreForCTC),
}

for _config, _model in CLASSES.values():
    AutoConfig.register(_config.model_type, _config)
    AutoModelForCTC.register(_config, _model)
