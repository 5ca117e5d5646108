"""Songs in, datasets out: audio, lyrics, pronunciation, alignment and the bank."""

import os

# Every package imports this one first, and these libraries read the switch when they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")
