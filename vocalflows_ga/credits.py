"""Who sang a take's sounds, and what may be done with it."""

from collections.abc import Sequence

from vocalflows_data.bank import BankSong
from vocalflows_data.licenses import terms_of


def is_commercial(songs: Sequence[BankSong]) -> bool:
    return all(terms_of(song.license).commercial for song in songs)


def terms_sentence(songs: Sequence[BankSong]) -> str:
    terms = [terms_of(song.license) for song in songs]
    if any(not given.open and not given.commercial for given in terms):
        return (
            "It holds sounds of songs whose licences are unknown or forbid adapting: "
            "do not share it or use it commercially."
        )
    sentences = [
        "It may be used commercially." if is_commercial(songs) else "It may not be used commercially."
    ]
    if any(given.attribution for given in terms):
        sentences.append("Credit these songs when you share it, and say that they were cut up and changed.")
    if alike := sorted({given.name for given in terms if given.share_alike}):
        sentences.append(f"Share it only under {alike[-1]}.")
    return " ".join(sentences)


def credits_text(songs: Sequence[BankSong]) -> str:
    lines = [
        f'- "{song.title}" by {song.artist or "an unknown artist"}, licence: {song.license} {song.source}'
        for song in songs
    ]
    return "\n".join([terms_sentence(songs), *map(str.rstrip, lines)])
