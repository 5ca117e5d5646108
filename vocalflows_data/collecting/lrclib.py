"""Lyrics from LRCLIB, which needs no key and often has line times."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from vocalflows_data.collecting.matching import best_matches
from vocalflows_data.collecting.records import FoundLyrics, Track
from vocalflows_data.collecting.settings import CollectSettings
from vocalflows_data.collecting.web import Service
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics import parse_lyrics
from vocalflows_data.songs.names import lead_artist, plain_artist, plain_title


class Lrclib:
    name = "LRCLIB"

    def __init__(self, settings: CollectSettings) -> None:
        self._settings = settings
        self._service = Service(self.name, settings)

    def find(self, track: Track) -> FoundLyrics | None:
        instrumental = None
        for found in self._offers(track):
            if found.plain:
                return found
            instrumental = found
        return instrumental

    def find_synced(self, track: Track, duration: float) -> str:
        """LRC for a recording of this length, or ""."""
        offers = self._offers(replace(track, duration=duration))
        return next((found.synced for found in offers if self.fits(found, duration)), "")

    def fits(self, found: FoundLyrics, duration: float) -> bool:
        """Whether `found` has times, and they were made for a recording of this length."""
        gap = abs((found.duration or float("inf")) - duration)
        return bool(found.synced) and gap <= self._settings.synced_tolerance

    def _offers(self, track: Track) -> Iterator[FoundLyrics]:
        """The exact look-up, and only if more is wanted, the search."""
        title = {"track_name": plain_title(track.title)}
        length = {"duration": str(round(track.duration))} if track.duration else {}
        yield from self._ask(track, "get", title | {"artist_name": plain_artist(track.artist)} | length)
        yield from self._ask(track, "search", title | {"artist_name": lead_artist(track.artist)})

    def _ask(self, track: Track, route: str, query: dict[str, str]) -> list[FoundLyrics]:
        response = self._service.get(f"{self._settings.lrclib_url.rstrip('/')}/api/{route}", params=query)
        if not response.ok:
            return []
        try:
            records = response.json() if route == "search" else [response.json()]
            return [found for record in best_matches(track, records, _track) if (found := _lyrics(record))]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise VocalFlowsError(f"{self.name} gave an answer that is not in its API's form.") from error


def _track(record: dict[str, Any]) -> Track:
    duration = float(record.get("duration") or 0) or None
    return Track(record["artistName"] or "", record["trackName"] or "", duration=duration)


def _lyrics(record: dict[str, Any]) -> FoundLyrics | None:
    if record.get("instrumental"):
        return FoundLyrics("")
    synced = record.get("syncedLyrics") or ""
    timed = parse_lyrics(synced)
    plain = (record.get("plainLyrics") or "").strip() or timed.text
    return FoundLyrics(plain, synced if timed.timed else "", _track(record).duration) if plain else None
