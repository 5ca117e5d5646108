"""Lyrics from Genius: its API finds the song, and lyricsgenius reads the song's page."""

import re
from typing import Any

from vocalflows_data.collecting.errors import BlockedError
from vocalflows_data.collecting.matching import best_matches
from vocalflows_data.collecting.records import FoundLyrics, Track
from vocalflows_data.collecting.settings import TOKEN_VARIABLE, CollectSettings
from vocalflows_data.collecting.web import Service
from vocalflows_data.errors import SetupError, VocalFlowsError
from vocalflows_data.lyrics.genius import strip_genius
from vocalflows_data.songs.names import lead_artist, plain_title


class Genius:
    name = "Genius"

    def __init__(self, settings: CollectSettings) -> None:
        try:
            import lyricsgenius
        except ImportError as error:
            raise SetupError(
                'Genius needs an extra: run `pip install ".[genius]"` in the VocalFlows folder, '
                f"or unset {TOKEN_VARIABLE}."
            ) from error
        if not re.fullmatch("[!-~]+", settings.genius_token):
            raise SetupError(f"{TOKEN_VARIABLE} holds a space or another character that no token has.")
        self._client = lyricsgenius.Genius(settings.genius_token, sleep_time=0)
        self._client.API_ROOT = settings.genius_api_url.rstrip("/") + "/"
        self._client.WEB_ROOT = settings.genius_web_url.rstrip("/") + "/"
        # With its own session, the library takes a refused page for a song that has no lyrics.
        self._client._session = Service(self.name, settings)

    def find(self, track: Track) -> FoundLyrics | None:
        for song in self._search(track):
            if song.get("instrumental"):
                return FoundLyrics("")
            if song.get("lyrics_state", "complete") == "complete" and (text := self._read_page(song)):
                return FoundLyrics(text)
        return None

    def _search(self, track: Track) -> list[dict[str, Any]]:
        # Not `search_song`, which settles for another song by the same artist.
        try:
            answer = self._client.search_songs(f"{plain_title(track.title)} {lead_artist(track.artist)}")
            songs = [hit["result"] for hit in answer["hits"] if hit["result"].get("path")]
            return best_matches(track, songs, _track)
        except BlockedError as error:
            raise BlockedError(f"{error} That was its API: if this lasts, check {TOKEN_VARIABLE}.") from None
        except (AssertionError, ValueError, KeyError, TypeError, AttributeError):
            # The library's error quotes the whole response.
            raise VocalFlowsError(f"{self.name} gave an answer that is not in its API's form.") from None

    def _read_page(self, song: dict[str, Any]) -> str:
        try:
            text = self._client.lyrics(song_url=song["path"].removeprefix("/"))
        except BlockedError as error:
            raise BlockedError(f"{error} That was a lyrics page: the token itself was accepted.") from None
        if text is None:  # its API said that the lyrics are complete
            raise VocalFlowsError(
                f"{self.name} lists the song, but its page shows no lyrics in a known form."
            )
        return strip_genius(text).strip()


def _track(song: dict[str, Any]) -> Track:
    return Track(song["primary_artist"]["name"], song["title"])
