"""What a participant's browser keeps: a random token, and a copy of their own replies."""

import re
import secrets
from dataclasses import asdict, dataclass
from typing import Any

from vocalflows_bench.survey.answers import ANSWERS_VERSION, Reply
from vocalflows_data.files import text_digest


@dataclass(frozen=True)
class Ticket:
    """`replies` are in the order of the steps. They bring back what a server lost with its disk."""

    study: str
    token: str
    replies: tuple[Reply, ...] = ()

    @classmethod
    def new(cls, study: str) -> "Ticket":
        return cls(study, secrets.token_hex(16))

    @classmethod
    def from_record(cls, record: Any) -> "Ticket | None":
        """None for anything that is no ticket, as a browser may hold anything."""
        try:
            ticket = cls(record["study"], record["token"], tuple(Reply(**r) for r in record["replies"]))
            return ticket if re.fullmatch("[0-9a-f]{32}", ticket.token) else None
        except (KeyError, TypeError):
            return None

    def to_record(self) -> dict[str, Any]:
        return {"format_version": ANSWERS_VERSION, **asdict(self)}

    @property
    def participant(self) -> str:
        """The token itself is never stored, so a reader of the answers cannot pose as their author."""
        return text_digest(self.token)[:16]
