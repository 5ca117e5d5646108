"""Turns a playlist, a track list or a named recipe into a songs folder."""

from vocalflows_data.collecting.pipeline import collect, collect_tracks
from vocalflows_data.collecting.records import CollectResult, LeftOut, Reason, Track
from vocalflows_data.collecting.settings import CollectSettings

__all__ = ["CollectResult", "CollectSettings", "LeftOut", "Reason", "Track", "collect", "collect_tracks"]
