"""Names the language of a song. Single lines are too short to judge."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

from vocalflows_data.errors import VocalFlowsError
from vocalflows_data.lyrics.lines import Lyrics, make_line
from vocalflows_data.pronunciation.dictionary import is_listed
from vocalflows_data.pronunciation.spellings import unstretched
from vocalflows_data.pronunciation.spoken import is_foreign

ENGLISH, UNDETERMINED = "en", "und"
# Written with no spaces between words.
UNSPACED = frozenset(("bo", "ja", "km", "lo", "my", "th", "yue", "zh"))
_ISO_639_1 = (
    "aa ab ae af ak am an ar as av ay az ba be bg bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de dv dz "
    "ee el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id ie ig ii "
    "ik io is it iu ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu lv mg mh mi "
    "mk ml mn mr ms mt my na nb nd ne ng nl nn no nr nv ny oc oj om or os pa pi pl ps pt qu rm rn ro ru rw "
    "sa sc sd se sg si sk sl sm sn so sq sr ss st su sv sw ta te tg th ti tk tl tn to tr ts tt tw ty ug uk "
    "ur uz ve vi vo wa wo xh yi yo za zh zu "
)
# Names in common use that the detector lacks.
_OTHER_NAMES = {"norwegian": "no", "slovenian": "sl", "filipino": "tl", "flemish": "nl", "mandarin": "zh"}

# Common in English, and not in the other languages that share its letters.
_ENGLISH_MARKER = re.compile(
    "the|and|you|your|you're|i'm|it|it's|that|this|with|what|when|don't|can't|my|of|for|be|are|have"
    "|love|know|she|they|there|just|not|but"
)
_MIN_MARKER_SHARE = 0.12
_MIN_LISTED_SHARE = 0.9
# Below this many different words, a detector's answer is close to a guess.
_FEW_WORDS = 12
_FEWEST_TRANSLATED = 4


def detect_language(lyrics: Lyrics) -> str:
    """The ISO 639-1 code of the language that most of the song is in, or "und" if there is no telling."""
    if is_in_other_script(lyrics):
        return _detect("\n".join(line.text for line in lyrics.lines if line.foreign))
    if not (words := _words(lyrics)):
        return UNDETERMINED
    if _plainly_english(words):
        return ENGLISH
    return _detect("\n".join(dict.fromkeys(line.text for line in lyrics.lines if not line.foreign)))


def song_language(lyrics: Lyrics) -> str:
    """The language to align a song in. The detector gives short or nonsense English any language at all."""
    if (detected := detect_language(lyrics)) == ENGLISH or is_in_other_script(lyrics):
        return detected
    words = _words(lyrics)
    has_accents = any(
        letter.isalpha() and not letter.isascii()
        for line in lyrics.lines
        for token in line.tokens
        for letter in unicodedata.normalize("NFC", token.text)
    )
    is_guess = detected == UNDETERMINED or (len(set(words)) < _FEW_WORDS and not has_accents)
    return ENGLISH if is_guess or _marker_share(words) >= _MIN_MARKER_SHARE else detected


def is_in_other_script(lyrics: Lyrics) -> bool:
    """Whether most lines are not in Latin script."""
    return 2 * sum(line.foreign for line in lyrics.lines) > len(lyrics.lines)


def are_two_languages(rows: Sequence[str], others: Sequence[str], least_share: float = 0.75) -> bool:
    """Whether `others` may be a translation of `rows`: that share of each is in a language of its own."""
    foreign = [sum(map(is_foreign, each)) / len(each) for each in (rows, others)]
    if max(foreign) > 0.5:
        # Between two scripts, or two languages in other scripts, where nothing is aligned either way.
        return abs(foreign[0] - foreign[1]) >= least_share * max(foreign) or (
            min(foreign) > 0.5 and least_share < 1
        )
    columns = [Lyrics(tuple(filter(None, map(make_line, dict.fromkeys(each))))) for each in (rows, others)]
    sizes = [len(set(_words(each))) for each in columns]
    # Backing vocals have far fewer different words than the lead.
    if min(sizes) < max(_FEWEST_TRANSLATED, max(sizes) / 2):
        return False
    codes = [detect_language(each) for each in columns]
    if UNDETERMINED in codes or codes[0] == codes[1]:
        return False
    from lingua import IsoCode639_1, Language, LanguageDetectorBuilder

    two = [Language.from_iso_code_639_1(IsoCode639_1.from_str(code)) for code in codes]
    detect = LanguageDetectorBuilder.from_languages(*two).build().detect_language_of
    return all(
        sum(detect(unicodedata.normalize("NFC", row)) == language for row in each) >= least_share * len(each)
        for language, each in zip(two, (rows, others), strict=True)
    )


def language_code(text: str) -> str:
    """The ISO 639-1 code for a code such as "fr" or "pt-BR", or for a language's English name."""
    name = text.strip().lower()
    if (code := re.fullmatch("([a-z]{2})(?:[-_][a-z0-9]+)*", name)) and code[1] in _ISO_639_1.split():
        return code[1]
    if name not in _codes_by_name():
        raise VocalFlowsError(
            f"{text[:40]!r} is not a known language: give its two-letter ISO 639-1 code, such as en or fr."
        )
    return _codes_by_name()[name]


def language_name(code: str) -> str:
    """Its English name, or the code itself for a language that the detector lacks."""
    if code == ENGLISH:
        return "English"
    return next((name.title() for name, own in _codes_by_name().items() if own == code), code)


@cache
def _codes_by_name() -> dict[str, str]:
    """Names come before three-letter codes."""
    from lingua import Language

    codes = {each: each.iso_code_639_1.name.lower() for each in Language.all()}
    names = {each.name.lower(): code for each, code in codes.items()} | _OTHER_NAMES
    return names | {each.iso_code_639_3.name.lower(): code for each, code in codes.items()}


def _words(lyrics: Lyrics) -> list[str]:
    return [word for line in lyrics.lines for token in line.tokens for word in token.spoken]


def _marker_share(words: list[str]) -> float:
    return sum(bool(_ENGLISH_MARKER.fullmatch(word)) for word in words) / len(words)


def _plainly_english(words: list[str]) -> bool:
    """Settles most English songs, and "la la la", without loading the detector's models."""
    distinct = set(words)
    listed = sum(is_listed(unstretched(word)) for word in distinct) / len(distinct)
    is_typical = len(distinct) < _FEW_WORDS or _marker_share(words) >= _MIN_MARKER_SHARE
    return listed >= _MIN_LISTED_SHARE and is_typical


def _detect(text: str) -> str:
    from lingua import LanguageDetectorBuilder

    # Low accuracy means trigrams alone: enough for a whole song, in a tenth of the memory.
    detector = LanguageDetectorBuilder.from_all_spoken_languages().with_low_accuracy_mode().build()
    language = detector.detect_language_of(unicodedata.normalize("NFC", text))
    return language.iso_code_639_1.name.lower() if language else UNDETERMINED
