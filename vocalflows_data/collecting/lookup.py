"""Asks each lyrics service in turn, and goes on without one that is blocked."""

from vocalflows_data.collecting.errors import BlockedError
from vocalflows_data.collecting.genius import Genius
from vocalflows_data.collecting.lrclib import Lrclib
from vocalflows_data.collecting.records import FoundLyrics, Track
from vocalflows_data.collecting.settings import CollectSettings
from vocalflows_data.errors import VocalFlowsError


class LyricsLookup:
    """LRCLIB goes first, so that a song gets the same lyrics with a Genius token and without."""

    def __init__(self, settings: CollectSettings) -> None:
        self._lrclib = Lrclib(settings)
        self._sources: list[Lrclib | Genius] = [self._lrclib]
        if settings.genius_token:
            self._sources.append(Genius(settings))
        self.names = [source.name for source in self._sources]
        self.blocked: dict[str, str] = {}

    def find(self, track: Track) -> FoundLyrics | None:
        """None only if every service answered, and none has the song."""
        instrumental, failure = None, None
        for source in self._sources:
            try:
                found = None if source.name in self.blocked else source.find(track)
            except BlockedError as error:
                self.blocked[source.name] = str(error)
            except VocalFlowsError as error:
                failure = error
            else:
                if found and found.plain:
                    return found
                instrumental = instrumental or found
        if self.blocked:
            raise BlockedError(" ".join(self.blocked.values()))
        if failure:
            raise failure
        return instrumental

    def synced(self, track: Track, found: FoundLyrics, duration: float) -> str:
        """LRC that fits a recording of this length, or ""."""
        if self._lrclib.fits(found, duration):
            return found.synced
        if found.synced and self._lrclib.name not in self.blocked:
            try:
                return self._lrclib.find_synced(track, duration)
            except BlockedError as error:
                self.blocked[self._lrclib.name] = str(error)
            except VocalFlowsError:
                pass  # the plain lyrics are in hand, and will do
        return ""
