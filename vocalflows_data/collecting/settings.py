"""Where the services are, and how they are treated."""

import os
from dataclasses import dataclass, field
from typing import Any

TOKEN_VARIABLE = "GENIUS_ACCESS_TOKEN"


def _from_environment(variable: str, default: str, *, shown: bool = True) -> Any:
    return field(default_factory=lambda: os.environ.get(variable, "").strip() or default, repr=shown)


@dataclass(frozen=True)
class CollectSettings:
    """Times are in seconds. With no `genius_token`, lyrics come from LRCLIB alone."""

    lrclib_url: str = _from_environment("VOCALFLOWS_LRCLIB_URL", "https://lrclib.net")
    genius_api_url: str = _from_environment("VOCALFLOWS_GENIUS_API_URL", "https://api.genius.com")
    genius_web_url: str = _from_environment("VOCALFLOWS_GENIUS_WEB_URL", "https://genius.com")
    recipes_url: str = _from_environment("VOCALFLOWS_RECIPES_URL", "https://raw.githubusercontent.com")
    spotdl: str = _from_environment("VOCALFLOWS_SPOTDL", "spotdl")
    genius_token: str = _from_environment(TOKEN_VARIABLE, "", shown=False)

    pause: float = 0.5  # between requests to one service; it doubles with each retry
    attempts: int = 3
    longest_wait: float = 120  # a longer Retry-After gives the service up for this run
    request_timeout: float = 30
    download_timeout: float = 600
    playlist_timeout: float = 3600
    synced_tolerance: float = 2  # LRCLIB's own rule for one recording
    version_tolerance: float = 15  # room for a lead-in or a longer fade, but not for another verse
