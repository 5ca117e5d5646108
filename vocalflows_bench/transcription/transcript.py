"""What was heard in a song, and the ways to write it down."""

import json
from dataclasses import asdict, dataclass
from itertools import zip_longest

from vocalflows_bench.recognizers import HeardLine
from vocalflows_data.exporting.lrc import lrc_text, lrc_time

TRANSCRIPT_VERSION = 1


@dataclass(frozen=True)
class Transcript:
    """Its lines are in order, with times from the song's start."""

    lines: tuple[HeardLine, ...]

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    def to_lrc(self) -> str:
        rows = []
        for line, following in zip_longest(self.lines, self.lines[1:]):
            rows.append(f"[{lrc_time(line.start)}]{lrc_text(line.text)}")
            if following is None or following.start > line.end:
                rows.append(f"[{lrc_time(line.end)}]")
        return "\n".join(rows)

    def to_json(self) -> str:
        record = {"format_version": TRANSCRIPT_VERSION, "text": self.text} | asdict(self)
        return json.dumps(record, indent=1, ensure_ascii=False)
