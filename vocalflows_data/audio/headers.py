"""What an audio file says of its own length, to tell a whole one from one that was cut short."""

import os
import re
import struct
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO, NamedTuple

import av

# Unless they have a header with a length, FFmpeg guesses theirs from the bit rate of the first frames.
_BARE_STREAMS = ("mp3", "aac", "ac3", "eac3")
_RIFF_PLACEHOLDER = 0x7FFF0000  # a program that writes to a pipe puts a size of this or more
_W64_PLACEHOLDER = 2**62
_MOST_CHUNKS = 1000
# A Xing header whose flags say that the number of frames follows.
_XING_FRAMES = re.compile(rb"(?:Xing|Info)\0\0\0[\1\3\5\7\x09\x0b\x0d\x0f](....)", re.DOTALL)
_ID3V2 = re.compile(rb"ID3[\2-\4]\0.[\0-\x7f]{4}", re.DOTALL)
_ID3V1_BYTES, _APE_HEADER_BYTES, _MOST_TAGS, _TAIL_BYTES = 128, 32, 8, 8192
_OGG_PAGE_BYTES, _OGG_HEADER_BYTES = 65_307, 27


class _Chunk(NamedTuple):
    at: int
    name: bytes
    size: int


def stated_seconds(container: av.container.InputContainer, file: BinaryIO) -> float | None:
    """The length that the header gives the first audio stream. None where it is absent or only a guess."""
    stream, size = container.streams.audio[0], _size_of(file)
    if container.format.name == "mp3" and (frames := _mp3_frames(file)) and stream.rate:
        return frames * (1152 if stream.rate >= 32_000 else 576) / stream.rate
    if container.format.name == "caf" and (byte_rate := _caf_bytes_a_second(file)):
        # FFmpeg guesses from the size of the file, whatever else it holds or lacks.
        chunks = islice(_caf_chunks(file), _MOST_CHUNKS)
        return next((chunk.size for chunk in chunks if chunk.name == b"data"), 0) / byte_rate or None
    if stream.duration and stream.time_base:
        seconds = float(stream.duration * stream.time_base)
    elif container.duration and len(container.streams) == 1:
        seconds = container.duration / av.time_base
    else:
        return None
    if container.format.name.startswith(("matroska", "ogg")):  # they state when they end
        seconds -= max(0, container.start_time or 0) / av.time_base
    if container.format.name in _BARE_STREAMS:
        # A guess never needs more bytes than the file has. The header of a file that was cut does.
        return seconds if seconds * (stream.bit_rate or 0) / 8 > 1.01 * size else None
    # Where FFmpeg counts samples by their bytes, it gives the length of what is left.
    return seconds * max(1, _stated_bytes(container.format.name, file) / size)


def _stated_bytes(format: str, file: BinaryIO) -> int:
    """The least size of the whole file by its header, or 0."""
    head = _peek(file, 0, 24)
    if format == "wav" and head.startswith(b"RIFF"):
        return stated if (stated := int.from_bytes(head[4:8], "little")) < _RIFF_PLACEHOLDER else 0
    if format == "w64":
        return stated if (stated := int.from_bytes(head[16:], "little")) < _W64_PLACEHOLDER else 0
    return 0


def _caf_bytes_a_second(file: BinaryIO) -> float:
    """0 where its packets differ in size. A table of them then gives FFmpeg the true length."""
    rate, size, frames = struct.unpack(">d8xII", _peek(file, 20, 24))
    return float(rate * size / frames) if frames else 0


def _caf_chunks(file: BinaryIO) -> Iterator[_Chunk]:
    at = 8
    while at < _size_of(file):
        head = _peek(file, at, 12)
        if (size := int.from_bytes(head[4:], signed=True)) < 0:
            return  # its samples run to the end
        yield _Chunk(at, head[:4], size)
        at += 12 + size


def _wav_chunks(file: BinaryIO) -> Iterator[_Chunk]:
    at, long_size = 12, 0
    while at < _size_of(file):
        head = _peek(file, at, 8)
        name, size = head[:4], int.from_bytes(head[4:], "little")
        if name == b"ds64":
            long_size = int.from_bytes(_peek(file, at + 16, 8), "little")
        if name == b"data" and not (size := long_size or size):
            return  # its samples run to the end
        yield _Chunk(at, name, size)
        at += 8 + size + size % 2


def _mp3_frames(file: BinaryIO) -> int:
    """As its first frame states them, or 0. FFmpeg does not tell a stated length from a guess."""
    found = _XING_FRAMES.search(_peek(file, _tag_bytes(_peek(file, 0, _APE_HEADER_BYTES)), 64))
    return int.from_bytes(found[1]) if found else 0


def _tag_bytes(head: bytes) -> int:
    """The length of the MP3 tag that begins so, or 0."""
    if _ID3V2.match(head):
        return 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:10])))
    if head.startswith(b"APETAGEX"):
        return _APE_HEADER_BYTES + int.from_bytes(head[12:16], "little")
    return _ID3V1_BYTES if head.startswith(b"TAG") else 0


def next_mp3(file: BinaryIO, packet: av.Packet) -> int:
    """Where the frames of the next of two joined MP3s begin, if this packet lies at the join, or 0."""
    head = bytes(packet)[:64]
    if packet.pos is None or not head:
        return 0
    if head[0] == 0xFF:
        return packet.pos if _XING_FRAMES.search(head) else 0
    # The parser gives all that lies before a frame with that frame, and not always with the right position.
    before = min(packet.pos, _TAIL_BYTES)
    at = packet.pos - before + _peek(file, packet.pos - before, before + _TAIL_BYTES).find(head)
    start = at
    for _ in range(_MOST_TAGS):
        at += _tag_bytes(_peek(file, at, _APE_HEADER_BYTES))
        at += len(rest := _peek(file, at, _TAIL_BYTES)) - len(rest.lstrip(b"\0"))
    return at if at > start and _peek(file, at, 2) >= b"\xff\xe0" else 0


def ends_inside_a_frame(first: bytes, last: bytes) -> bool:
    """Of an MP3, from its first and last packets. A tag at its end does not begin like its frames."""
    if not first.startswith(last[:2]):
        return False
    # The parser holds back a frame until it has all the bytes that its header asks for.
    return not av.CodecContext.create("mp3", "r").parse(last)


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


def end_of_chunks(file: BinaryIO) -> int | None:
    """Where a WAV or CAF file's chunks give way to filler, such as the zeros of space that was set aside.

    FFmpeg looks for tags in all that follows the samples. It takes zeros for empty chunks, and needs up to
    a second for each megabyte of them.
    """
    head = _peek(file, 0, 12)
    if head.startswith((b"RIFF", b"RF64", b"BW64")) and head.endswith(b"WAVE"):
        chunks = _wav_chunks(file)
    elif head.startswith(b"caff"):
        chunks = _caf_chunks(file)
    else:
        return None
    filler = (c.at for n, c in enumerate(chunks) if (c.name, c.size) == (bytes(4), 0) or n == _MOST_CHUNKS)
    return next(filler, None)


def _size_of(file: BinaryIO) -> int:
    place, size = file.tell(), file.seek(0, os.SEEK_END)
    file.seek(place)
    return size


def _peek(file: BinaryIO, at: int, count: int) -> bytes:
    place = file.tell()
    file.seek(at)
    data = file.read(count)
    file.seek(place)
    return data
