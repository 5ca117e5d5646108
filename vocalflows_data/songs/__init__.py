"""Finds the songs in a folder, and names them."""

from vocalflows_data.songs.finding import find_songs
from vocalflows_data.songs.records import Problem, Song

__all__ = ["Problem", "Song", "find_songs"]
