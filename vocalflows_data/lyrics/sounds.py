"""Captions of sounds, such as [Music] and (upbeat music), which subtitles and recognizers put among words."""

import re

from vocalflows_data.lyrics.sections import is_sung_aside

_BRACKETED = re.compile(
    r"\[[^\[\]\n]{1,60}\]|\([^()\n]{1,60}\)|<\|?[A-Za-z_]{2,20}\|?>|【[^【】\n]{1,20}】|\*[A-Za-z ]{1,40}\*"
)
_SOUND = re.compile(
    r"(?i)\b(?:m[uú]si(?:c|k|ca|que)|instrumental|applau\w+|laugh(?:s|ter|ing)|cheer(?:s|ing)|clapping|singing|sings|"
    r"humming|hums|vocali[sz]\w+|scatting|whistling|speaking|inaudible|indistinct|unintelligible|silence|noise|"
    r"sighs|coughs|chuckles|(?:guitar|piano|drum|sax) solo|playing|plays|continues)\b"
)
# A caption is in the third person and the fewest words. Backing vocals are not.
_SUNG = re.compile(
    r"(?i)\b(?:i|me|my|you|your|we|us|our|it|that|this|the|to|o+h+|a+h+|yeah|hey|la|na|baby|love|sweet|now)\b"
)
# In square brackets, these also make a caption: [door slams], [birds chirping], [soft piano].
_CAPTION = re.compile(
    r"(?i)(?:[^s]s|ing)\W*$|\b(?:guitar|piano|drum|beat|melody|song|sound|audio|language)\b"
)
_BLEEP = re.compile(r"(?i)\[\s?(?:_+|bleep|censored|expletive)\s?\]")


def with_bleeps_masked(text: str) -> str:
    """YouTube's "[ __ ]" stands for a censored word."""
    return _BLEEP.sub("****", text)


def without_sound_tags(text: str) -> str:
    """Words in round brackets are sung unless they name a sound; in others, only if they read as a lyric."""
    return _BRACKETED.sub(_kept, with_bleeps_masked(text))


def _kept(match: re.Match[str]) -> str:
    text, inside_word = match[0], match.string[match.start() - 1 : match.start()].isalpha()
    if _SUNG.search(text):
        return text
    is_sung = text[0] in "(*" or inside_word or (is_sung_aside(text) and not _CAPTION.search(text))
    return text if is_sung and not _SOUND.search(text) else " "
