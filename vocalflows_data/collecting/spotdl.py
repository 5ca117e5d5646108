"""Runs spotdl, whose pinned libraries cannot share an environment with ours."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from vocalflows_data.collecting.tracklists import read_save_file
from vocalflows_data.collecting.tracks import Track, is_match
from vocalflows_data.collecting.web import TOKEN_VARIABLE, BlockedError, CollectSettings
from vocalflows_data.errors import SetupError, VocalFlowsError
from vocalflows_data.songs.names import plain_artist

_ADDRESS = re.compile(
    r"(?:(?:https?://)?open\.spotify\.com/(?:intl-[\w-]+/)?|spotify:)"
    r"(track|album|playlist)[/:]([A-Za-z0-9]+)/?(?:\?.*)?"
)
_RATE_LIMITED = re.compile("rate/request limit|HTTP Error 429|Too Many Requests|not a bot")
_SAVE_FILE = "tracks.spotdl"
_QUOTED_CHARACTERS = 300


def spotify_url(text: str, kinds: tuple[str, ...] = ("track", "album", "playlist")) -> str:
    """The plain address for a Spotify link or URI of one of these kinds, or ""."""
    match = _ADDRESS.fullmatch(text.strip())
    return f"https://open.spotify.com/{match[1]}/{match[2]}" if match and match[1] in kinds else ""


class Spotdl:
    def __init__(self, settings: CollectSettings) -> None:
        self._settings = settings

    def program(self) -> Path:
        if not (found := shutil.which(self._settings.spotdl)):
            raise SetupError(
                f"The program {self._settings.spotdl!r} was not found: run pipx install spotdl, "
                "or set VOCALFLOWS_SPOTDL to its path."
            )
        return Path(found).absolute()

    def playlist(self, url: str) -> list[Track]:
        tracks, said = self._save(url, self._settings.playlist_timeout)
        if not tracks:
            raise VocalFlowsError(
                f"spotdl listed no tracks for {url}. If the playlist is private, export it as CSV with "
                f"Exportify. {said}"
            )
        return tracks

    def resolve(self, track: Track) -> Track:
        """`track` with its Spotify address. spotdl takes a search's first hit, so that hit is checked."""
        if url := spotify_url(track.url, ("track",)):
            return replace(track, url=url)
        for query in _queries(track):
            offers, cause = self._save(query, self._settings.download_timeout)
            for offer in offers:
                if (url := spotify_url(offer.url, ("track",))) and is_match(track, offer):
                    isrc, duration = track.isrc or offer.isrc, track.duration or offer.duration
                    return replace(track, url=url, isrc=isrc, duration=duration)
                cause = f"It offered {offer.name} instead."
        raise VocalFlowsError(f"spotdl did not find the song. {cause}")

    @contextmanager
    def downloaded(self, url: str) -> Iterator[Path]:
        """A temporary FLAC file of the track at `url`."""
        options = "--output", "{track-id}.{output-ext}", "--format", "flac"
        with TemporaryDirectory() as scratch:
            arguments = "download", url, *options
            audio, said = self._run(arguments, Path(scratch), "*.flac", self._settings.download_timeout)
            if not audio:
                raise VocalFlowsError(f"spotdl wrote no audio. {said}")
            yield audio

    def _save(self, query: str, timeout: float) -> tuple[list[Track], str]:
        with TemporaryDirectory() as scratch:
            arguments = "save", query, "--save-file", _SAVE_FILE
            saved, said = self._run(arguments, Path(scratch), _SAVE_FILE, timeout)
            return read_save_file(saved) if saved else [], said

    def _run(
        self, arguments: tuple[str, ...], scratch: Path, wanted: str, timeout: float
    ) -> tuple[Path | None, str]:
        """The file that spotdl made, if any, and the end of its output. It exits 0 even when a song fails."""
        environment = {name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE}
        try:
            run = subprocess.run(
                # A bare --lyrics turns off its own lyrics searches.
                [self.program(), *arguments, "--lyrics"],
                # It rewrites folder names in --output, so it is run inside the folder instead.
                cwd=scratch,
                env=environment | {"COLUMNS": "1000"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            # It sleeps through a rate limit, however long that is.
            if _RATE_LIMITED.search(repr(error.output)):
                raise BlockedError("spotdl was stopped while it waited out a rate limit.") from error
            raise VocalFlowsError(f"spotdl did not finish in {timeout:g} s.") from error
        except OSError as error:
            raise SetupError(f"Cannot run spotdl: {error.strerror}. Run pipx reinstall spotdl.") from error
        said = f"Its output ended with: {' '.join(run.stdout.split())[-_QUOTED_CHARACTERS:] or 'none'}"
        if run.returncode == 0 and (made := next(scratch.glob(wanted), None)):
            return made, said
        if "FFmpeg is not installed" in run.stdout:
            raise SetupError("spotdl needs FFmpeg: run spotdl --download-ffmpeg.")
        if _RATE_LIMITED.search(run.stdout):
            raise BlockedError(f"Spotify or YouTube is limiting spotdl's requests. {said}")
        # It says so after any failed download, so the other songs are still tried.
        if "require Deno" in run.stdout:
            return None, f"Some downloads need Deno: run spotdl --download-deno. {said}"
        return None, said


def _queries(track: Track) -> Iterator[str]:
    if re.fullmatch("[A-Z0-9]{12}", isrc := track.isrc.replace("-", "").upper()):
        yield f"isrc:{isrc}"
    # Words alone, or spotdl could read an option, an address, a file name or an "album:" search.
    artist, title = (
        " ".join(re.findall(r"\w[\w'’]*", name)) for name in (plain_artist(track.artist), track.title)
    )
    yield f"{artist or 'song'} - {title}"
