"""A model's card: what it is, what it heard, and under which licences."""

from collections import Counter

from vocalflows_bench.training.folder import FIGURE
from vocalflows_bench.training.lessons import counts_text
from vocalflows_bench.training.record import TrainingRecord
from vocalflows_data.licenses import terms_of
from vocalflows_data.templates import render_card


def model_card(record: TrainingRecord) -> bytes:
    terms = [terms_of(song.license) for song in record.songs]
    metadata = {
        "language": "en",
        "license": "other",
        "pipeline_tag": "automatic-speech-recognition",
        "tags": ["vocalflows", "lyrics-transcription", "ctc"],
    }
    return render_card(
        "model.md",
        metadata,
        record=record,
        figure=FIGURE,
        counts_text=counts_text,
        credits=list(dict.fromkeys((s.artist, s.title, s.license) for s in record.songs if s.title)),
        untitled=Counter((song.artist, song.license) for song in record.songs if not song.title),
        restricted=sum(not each.open for each in terms),
        noncommercial=any(each.open and not each.commercial for each in terms),
        share_alike=any(each.share_alike for each in terms),
    )
