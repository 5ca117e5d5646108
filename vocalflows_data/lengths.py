"""What an audio file says of its own length, to tell a whole one from one that was cut short."""

from typing import BinaryIO

import av

# Unless they have a header with a length, FFmpeg guesses theirs from the bit rate of the first frames.
_BARE_STREAMS = ("mp3", "aac", "ac3", "eac3")
_RIFF_PLACEHOLDER = 0x7FFF0000  # a program that writes to a pipe puts a size of this or more
_OGG_PAGE_BYTES, _OGG_HEADER_BYTES = 65_307, 27


def promised_seconds(container: av.container.InputContainer, file: BinaryIO) -> float | None:
    """The length that the header gives the first audio stream. None where it is absent or only a guess."""
    stream, size = container.streams.audio[0], container.size or 1
    if stream.duration and stream.time_base:
        seconds = float(stream.duration * stream.time_base)
    elif container.duration and len(container.streams) == 1:
        seconds = container.duration / av.time_base
    else:
        return None
    if container.format.name in _BARE_STREAMS:
        # A guess never needs more bytes than the file has. The header of a file that was cut does.
        return seconds if seconds * (stream.bit_rate or 0) / 8 > 1.01 * size else None
    if container.format.name == "wav":
        # FFmpeg gives the length of what is left.
        head = _peek(file, 0, 8)
        if head.startswith(b"RIFF") and (stated := int.from_bytes(head[4:], "little")) < _RIFF_PLACEHOLDER:
            return seconds * max(1, stated / size)
    return seconds


def ends_inside_a_page(container: av.container.InputContainer, file: BinaryIO) -> bool:
    """Ogg states no length, but each of its pages states its own."""
    if container.format.name != "ogg":
        return False
    tail = _peek(file, max(0, (container.size or 0) - _OGG_PAGE_BYTES), _OGG_PAGE_BYTES)
    page = tail[max(0, tail.rfind(b"OggS\0")) :]
    if len(page) < _OGG_HEADER_BYTES:
        return True
    body = _OGG_HEADER_BYTES + page[_OGG_HEADER_BYTES - 1]
    return len(page) < body + sum(page[_OGG_HEADER_BYTES:body])


def _peek(file: BinaryIO, at: int, count: int) -> bytes:
    place = file.tell()
    file.seek(at)
    data = file.read(count)
    file.seek(place)
    return data
