"""Datasets in which each row is a recording with its text: audiofolders, Parquet, and Jam-ALT."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from vocalflows_bench.corpora.clip_tables import Clip
from vocalflows_bench.corpora.jamendo import english_notice, is_english, timed_item
from vocalflows_bench.corpora.parquet import digest_of
from vocalflows_bench.corpora.records import BY_ALIGNER, BY_PEOPLE, UNTIMED, Corpus, CorpusSong, Item
from vocalflows_bench.corpora.repos import Repo, content_of
from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.songs.records import UNKNOWN_LICENSE


def clips_corpus(name: str, repo: Repo, clips: Sequence[Clip]) -> Corpus:
    columns = set(clips[0].fields) if clips else set()
    # By its columns, so that a clone or a mirror is read as the original is.
    if {"language", "licensetype"} <= columns and {"lines", "songname"} & columns:
        return _jam_alt(name, repo, clips, whole_songs="songname" not in columns)
    return Corpus(name, _songs(repo, clips), UNTIMED, ("line", "song"), ("mix",))


def as_cut_by_aligner(corpus: Corpus, titles: Mapping[str, str]) -> Corpus:
    """A build's config `lines` or `words`. With the `titles` of its songs, a model's record can name them."""
    songs = tuple(
        replace(song, title=titles.get(song.group, ""), mix=None, vocals=song.mix) for song in corpus.songs
    )
    notice = "These clips are cut from the vocals, and lack the flagged lines. The config songs has them all."
    return replace(
        corpus, songs=songs, times=BY_ALIGNER, audio_kinds=("vocals",), notices=(*corpus.notices, notice)
    )


def _songs(repo: Repo, clips: Sequence[Clip]) -> tuple[CorpusSong, ...]:
    repo.fetch(clip.audio for clip in clips if isinstance(clip.audio, str))
    stated = repo.card.get("license") or UNKNOWN_LICENSE
    # Of several licences nothing says which is a row's, and joined they count as restricted.
    of_card = " AND ".join(map(str, stated)) if isinstance(stated, list) else str(stated)
    return tuple(_song(repo, clip, of_card) for clip in clips)


def _song(repo: Repo, clip: Clip, card_license: str) -> CorpusSong:
    fetch = partial(content_of, repo.folder / clip.audio) if isinstance(clip.audio, str) else clip.audio
    return CorpusSong(
        id=clip.id,
        group=clip.text("group") or clip.id,
        recording=digest_of(clip.id, fetch),
        lyrics=clip.text("text"),
        artist=clip.text("artist"),
        title=clip.text("title"),
        license=(clip.text("license") or UNKNOWN_LICENSE) if "license" in clip.fields else card_license,
        split=clip.split or "test",
        lines=(Item(clip.id, clip.text("text")),),
        mix=fetch,
    )


def _jam_alt(name: str, repo: Repo, clips: Sequence[Clip], *, whole_songs: bool) -> Corpus:
    english = [clip for clip in clips if is_english(clip.text("language"))]
    notices = (english_notice(name, len(english), len(clips)),)
    if not whole_songs:
        return Corpus(name, _songs(repo, english), BY_PEOPLE, ("line", "song"), ("mix",), notices)
    # A song's file has its name, as in JamendoLyrics.
    english = [replace(clip, id=posixpath.basename(clip.id)) for clip in english]
    songs = tuple(
        replace(song, group=song.id, lines=_timed_lines(clip))
        for song, clip in zip(_songs(repo, english), english, strict=True)
    )
    return Corpus(name, songs, BY_PEOPLE, ("song", "line"), ("mix",), notices)


def _timed_lines(clip: Clip) -> tuple[Item, ...]:
    try:
        return tuple(
            timed_item(f"{clip.id}-l{number:04d}", line["text"], line["start"], line["end"], clip.id)
            for number, line in enumerate(clip.fields["lines"])
        )
    except (KeyError, TypeError) as error:
        raise VocalFlowsError(f"The lines of {clip.id} are not a list of text, start and end.") from error
