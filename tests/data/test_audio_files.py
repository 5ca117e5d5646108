"""Audio files as people bring them: any format, cut short, or far too long."""

import io

import av
import numpy as np
import pytest

from vocalflows_data import audio
from vocalflows_data.audio import read_audio, stereo_blocks
from vocalflows_data.errors import VocalFlowsError

CODECS = {
    "wav": "pcm_s24le",
    "aiff": "pcm_s16be",
    "flac": "flac",
    "mp3": "libmp3lame",
    "mp4": "aac",
    "adts": "aac",
    "opus": "libopus",
    "webm": "libopus",
}
# Silence first, so that a length guessed from the first frames' bit rate is several times too long.
LATE_NOISE = (np.random.default_rng(0).uniform(-0.3, 0.3, 4 * 16_000) * np.repeat([0, 0, 1, 1], 16_000))[None]


class Pipe(io.BytesIO):
    """A writer cannot go back to put the length in its header."""

    def seekable(self):
        return False


def encoded(channels, rate, format, *, codec=None, layout="mono", piped=False, cover=False):
    file = Pipe() if piped else io.BytesIO()
    with av.open(file, "w", format=format) as container:
        stream = container.add_stream(codec or CODECS[format], rate=rate, layout=layout)
        if format == "mp3":
            stream.codec_context.qscale = True  # variable bit rate
        if cover:
            picture = container.add_stream("png", width=8, height=8, pix_fmt="rgb24")
            picture.disposition = av.stream.Disposition.attached_pic
            container.mux([*picture.encode(av.VideoFrame(8, 8, "rgb24")), *picture.encode(None)])
        frame = av.AudioFrame.from_ndarray(channels.astype(np.float32), format="fltp", layout=layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def saved(tmp_path, content):
    (tmp_path / "song").write_bytes(content)
    return tmp_path / "song"


def voice(rate):
    """A glide from 0.5 s to 1.5 s, which fits itself at one lag only."""
    time = np.arange(2 * rate) / rate
    return 0.5 * np.sin(2 * np.pi * 300 * time**2) * np.sin(np.pi * np.clip(time - 0.5, 0, 1))


@pytest.mark.parametrize(
    ("format", "rate", "options"),
    [
        ("wav", 8000, {}),
        ("wav", 96_000, {"codec": "pcm_f32le", "layout": "stereo"}),
        ("wav", 48_000, {"layout": "5.1"}),
        ("mp4", 48_000, {"layout": "5.1"}),
        ("mp4", 44_100, {"cover": True}),
        ("mp3", 44_100, {"cover": True}),
        ("flac", 88_200, {"cover": True}),
        ("opus", 48_000, {"layout": "stereo"}),
    ],
)
def test_any_format_gives_the_same_voice_at_the_same_times(tmp_path, format, rate, options):
    gains = {"mono": [1], "stereo": [1, 1], "5.1": [0, 0, 1, 0, 0, 0]}[options.get("layout", "mono")]
    path = saved(tmp_path, encoded(np.outer(gains, voice(rate)), rate, format, **options))
    for heard in (read_audio(path, 8000), *np.hstack(list(stereo_blocks(path, 8000)))):
        assert np.corrcoef(heard[:16_000], voice(8000))[0, 1] > 0.99
        assert heard.max() > 0.1


@pytest.mark.parametrize("format", [format for format in CODECS if format != "mp4"])
def test_a_file_that_was_cut_short_is_refused(tmp_path, format):
    whole = encoded(LATE_NOISE, 16_000, format)
    assert len(read_audio(saved(tmp_path, whole), 8000)) == pytest.approx(4 * 8000, abs=1200)
    with pytest.raises(VocalFlowsError, match=r"song is cut short: it (holds|breaks off at) [23]\.\d s"):
        read_audio(saved(tmp_path, whole[: len(whole) * 6 // 10]), 8000)


def test_a_dataset_that_holds_such_a_file_still_opens():
    whole = encoded(LATE_NOISE, 16_000, "wav")
    assert len(read_audio(whole[: len(whole) // 2], 8000)) == pytest.approx(2 * 8000, abs=20)


@pytest.mark.parametrize("format", ["mp3", "adts", "wav", "flac"])
def test_without_a_length_in_the_header_the_true_one_counts(tmp_path, format, monkeypatch):
    path = saved(tmp_path, encoded(LATE_NOISE, 16_000, format, piped=True))
    monkeypatch.setattr(audio, "MAX_AUDIO_SECONDS", 4.5)
    assert len(read_audio(path, 8000)) == pytest.approx(4 * 8000, abs=1200)
    monkeypatch.setattr(audio, "MAX_AUDIO_SECONDS", 3.5)
    with pytest.raises(VocalFlowsError, match="longer than the limit"):
        next(stereo_blocks(path, 8000))


def test_a_tag_after_an_mp3_is_no_damage(tmp_path):
    tag = b"LYRICSBEGIN" + b"la " * 300 + b"TAG" + bytes(125)
    path = saved(tmp_path, encoded(LATE_NOISE, 16_000, "mp3") + tag)
    assert len(read_audio(path, 8000)) == pytest.approx(4 * 8000, abs=1200)
