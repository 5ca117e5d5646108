"""What a participant's browser keeps: a random token, and a copy of their own replies."""

import re
import secrets
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from vocalflows_bench.survey.answers import ANSWERS_VERSION, Reply
from vocalflows_data.files import text_digest


@dataclass(frozen=True)
class Ticket:
    """`replies` are in the order of the steps. They bring back what a server lost with its disk.

    `times` say when each was first saved. A ticket from 0.2.0 has none.
    """

    study: str
    token: str
    replies: tuple[Reply, ...] = ()
    times: tuple[str, ...] = ()

    @classmethod
    def new(cls, study: str) -> "Ticket":
        return cls(study, secrets.token_hex(16))

    @classmethod
    def from_record(cls, record: Any) -> "Ticket | None":
        """None for anything that is no ticket, as a browser may hold anything."""
        try:
            replies = tuple(Reply(**reply) for reply in record["replies"])
            ticket = cls(record["study"], record["token"], replies, tuple(record.get("times", ())))
            return ticket if re.fullmatch("[0-9a-f]{32}", ticket.token) else None
        except (KeyError, TypeError):
            return None

    @classmethod
    def from_browser(cls, kept: Any, study: str) -> "Ticket | None":
        """A browser keeps its `tickets` by study, and a random `seed` for those that it has yet to get."""
        try:
            ticket = cls.from_record(kept["tickets"].get(study))
            return ticket or cls(study, text_digest(kept["seed"], study)[:32])
        except (AttributeError, KeyError, TypeError, ValueError):
            return None

    def saved_at(self, step: int) -> datetime:
        """When a step's reply was first saved. Now, if the ticket does not say, or cannot be right."""
        now = datetime.now(UTC)
        try:
            return min(now, datetime.fromisoformat(self.times[step])).astimezone(UTC)
        except (IndexError, OverflowError, TypeError, ValueError):
            return now

    def to_record(self) -> dict[str, Any]:
        return {"format_version": ANSWERS_VERSION, **asdict(self)}

    @property
    def participant(self) -> str:
        """The token itself is never stored, so a reader of the answers cannot pose as their author."""
        return text_digest(self.token)[:16]
