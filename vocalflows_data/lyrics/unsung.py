"""Removes the text around lyrics that nobody sings: titles, credits, singers' names and verse numbers.

Each rule asks for more than a pattern, since a lyric may look like any of these. What is left in doubt stays,
and the aligner finds that it is not sung.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from vocalflows_data.lyrics.chords import is_setting, without_chords
from vocalflows_data.lyrics.sections import split_tag
from vocalflows_data.lyrics.sounds import with_bleeps_masked
from vocalflows_data.pronunciation.spoken import fold, is_foreign
from vocalflows_data.pronunciation.usage import is_name, is_ordinary_word

Rows = list[str | None]  # None for a row that is gone, and "" for a blank one

_JOB = (
    "words|music|lyrics?|text|tune|melody|song|written|composed|arranged|arr|adapted|translated|transcribed|"
    "performed|sung|recorded|produced|published|tabbed|chords|synced|corrected|subtitles|subs|captions|lrc|"
    "mixed|mastered|(?:mix|master|record)ing(?:[ ]engineer)?|"
    "(?:song)?writers?(?:\\(s\\))?|composers?|lyricists?|authors?|producers?|arrangers?|arrangement|"
    "artists?|album|title|translation|publisher|label|source|vocals|"
    "paroles|musique|letra|m[uú]sica|musik|melodie|testo"
)
_AND = r"(?:,?\ and\ |\ ?[&/+,]\ ?|\ (?:et|y|und|e)\ )"
_CREDIT = re.compile(
    rf"""(?ix) (?: (?:original\ |english\ )? (?:{_JOB}) \.? (?:{_AND}(?:{_JOB}))*
                   (?:\ by\b:?|\ ?[:：]|\ (?:de|von|di|par)\b) | (?P<bare>by\b:?) ) \s* (?P<names>.+)"""
)
_NOTICE = re.compile(
    r"""(?ix) [©℗] | ^\([cp]\)\ ?\d{4} | \bcopyright\W*(?:\(c\)|\d{4}|$)
      | all\ rights\ reserved(?!\ for\ (?:the|my|you))
      | \(\d{4}[-–]\d{4}\) | not\ for\ commercial\ use | ^submit\ corrections$ | ing\ these\ lyrics\.$
      | used\ (?:by|with)\ permission | \bccli\b | https?:// | \bwww\.\w | \bcc[ -]by\b | creative\ commons
      | \(public\ domain\) | ^(?:public\ domain|traditional)\W*$
      | ^(?:lyrics\ )?(?:licensed|provided|powered)\ (?:&\ provided\ )?(?:by|under)\b"""
)
_FOREIGN_CREDIT = re.compile(r"(\S{1,8}(?: ?[A-Za-z ]{1,20})?) ?[:：](.*)")
_CHINESE_ROLE = re.compile("^[男女合] ?[:：] ?")  # man, woman, both
_MINOR_WORD = re.compile(
    "a|an|the|and|or|but|of|in|on|at|to|for|by|from|with|as|de|del|la|le|van|von|der|feat|ft"
)
_UNDERLINE, _HEADING = re.compile(r"[=~_-]{3,}"), re.compile(r"#{1,3} \S.*")
_CALLED_OUT = re.compile(r"(?i)[.!?;]$|,|^(?:o+h+|hey|yeah|let['’]s|come on)\b")
_HEADER_ROWS = 6

_ROLE = re.compile(
    "both|all|together|everyone|duet|choir|ensemble|company|lead|backing|backup|bg|bv|male|female|m[ae]n|"
    "wom[ae]n|boys|girls|he|she|him|her|singer|voice|vocals?|soloist|narrator|soprano|alto|tenor|spoken|sung|"
    r"[mfd]|v\d+"
)
_NAME = r"(?:[^\W_][\w'’.$-]{0,20})"
_LABEL = re.compile(
    rf"""(?x) [(*_]{{0,2}} (?P<names>{_NAME}(?:(?:\ ?[&+/,]\ ?|\ ){_NAME}){{0,5}})
              (?:\ ?\([^()]{{1,30}}\))? [*_]{{0,2}} \ ?[:：] (?![\d/)]) [*_]{{0,2}} (?:\)$)? \s*"""
)
# "(Ann)", "ANN", "ANN." and "Ann -", which may also be sung.
_WEAK_LABEL = re.compile(r"\(([^()]{2,30})\) ?|([A-Z][A-Z &]{1,29})(?:$|\. )|([A-Z][\w &]{1,29}?) [-–] ")
_VERSE_NUMBER = re.compile(
    r"""(?x) (?: (?:[Vv]\.?\ ?|\#)? \(? (?P<number>\d{1,2}|[IVX]{1,4}) (?P<mark>\.\)|[.):]|\ ?[-–]\ |$) (?!\d)
               | (?P<bare>\d{1,2}) (?=\s+\W?[A-Z]) ) \s*"""
)
_ROMAN = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII")


def sung_rows(rows: Sequence[str], *, timed: bool = False) -> Rows:
    """Each stripped row without what is not sung. In a `timed` file, blank rows part no stanzas."""
    found = without_chords([_CHINESE_ROLE.sub("", with_bleeps_masked(row)) for row in rows])
    for step in (
        _without_credits,
        _without_singers,
        _without_weak_labels,
        *([] if timed else [_without_verse_numbers]),
    ):
        places = [at for at, row in enumerate(found) if row is not None]
        for at, row in zip(places, step([found[at] or "" for at in places]), strict=True):
            found[at] = row
    return found


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_][\w'’]*", text)


def _is_titled(text: str) -> bool:
    """In capitals, or with a capital on each word that takes one in a title or a name."""
    words = _words(text)
    return any(word[0].isupper() for word in words) and all(
        not word[0].islower() or _MINOR_WORD.fullmatch(word) for word in words
    )


def _is_notice(row: str) -> bool:
    return bool(_NOTICE.search(row)) or is_setting(row)


def _is_credit(row: str, *, capitals_tell: bool) -> bool:
    """Such as "Words by Ann Lee", but not "Music by the river"."""
    if _is_notice(row):
        return True
    if (foreign := _FOREIGN_CREDIT.match(row)) and is_foreign(foreign[1]):
        return is_foreign(foreign[2]) or _are_names(foreign[2], capitals_tell=True)
    if not (credit := _CREDIT.fullmatch(row.strip("()[]*_- "))) or credit["bare"] or row[-1] in "!?":
        return False
    return _are_names(credit["names"], capitals_tell=capitals_tell)


def _is_byline(row: str, *, capitals_tell: bool) -> bool:
    """Such as "by Ann Lee"."""
    credit = _CREDIT.fullmatch(row.strip("()*_- "))
    return bool(credit and credit["bare"] and _are_names(credit["names"], capitals_tell=capitals_tell))


def _are_names(text: str, *, capitals_tell: bool) -> bool:
    lead = re.split(r'[,(;]|(?<=\w)["”]', text)[0]
    words = [fold(word) for word in _words(lead)]
    if capitals_tell and _is_titled(lead) and words not in (["i"], ["me"], ["you"]):
        return True
    return 0 < len(words) <= 4 and not any(map(is_ordinary_word, words))


def _without_credits(rows: list[str]) -> Rows:
    filled = [at for at, row in enumerate(rows) if _words(row) and not split_tag(row)[0]]
    longer = [rows[at] for at in filled if len(_words(rows[at])) > 3]
    capitals_tell = 2 * sum(map(_is_titled, longer)) <= len(longer) + 1
    credits = {at for at in filled if _is_credit(rows[at], capitals_tell=capitals_tell)}
    # In the middle of a song, "a song by Strauss" is sung.
    if middle := [at for at in filled if at not in credits][_HEADER_ROWS - 1 : -_HEADER_ROWS + 1]:
        credits -= {at for at in credits if middle[0] < at < middle[-1] and not _is_notice(rows[at])}
    gone = {*credits, *_header(rows, filled, credits, capitals_tell=capitals_tell)}
    # A credit runs on over the rows below it: "Songwriters:", then names, then a publisher.
    if capitals_tell and credits:
        last = max(at for at in [-1, *filled] if at < 0 or (at not in credits and not _is_titled(rows[at])))
        first = min((at for at in credits if at > last >= 0), default=len(rows))
        gone.update(at for at in filled if at > first)
    return [None if at in gone else row for at, row in enumerate(rows)]


def _header(rows: list[str], filled: list[int], credits: set[int], *, capitals_tell: bool) -> list[int]:
    """The rows of a title and its artist, before the first line that is sung."""
    if len(filled) < 2:
        return []
    top, first = filled[: min(_HEADER_ROWS, len(filled) - 1)], filled[0]
    if len(top) > 1 and _is_titled(rows[first]) and _is_byline(rows[top[1]], capitals_tell=capitals_tell):
        credits = credits | {top[1]}
    if credit := next((at for at in top[1:] if at in credits), None):
        above = [at for at in top if at < credit and at not in credits]
        is_one_row = above == [first] and not re.search("[,.;]$", rows[first])
        has_lyrics_below = any(
            at > credit and at not in credits and not _is_titled(rows[at]) for at in filled
        )
        is_title = capitals_tell and all(_is_titled(rows[at]) for at in above)
        if is_title or (is_one_row and has_lyrics_below):
            return [*above, credit]
    if _HEADING.fullmatch(rows[first]) or _UNDERLINE.fullmatch(rows[first + 1]):
        return [first] if first == 0 or not any(rows[:first]) else []
    size = next((count for count in (1, 2) if first + count not in filled), 0)
    block = rows[first : first + size]
    is_titled = all(_is_titled(row) and not _CALLED_OUT.search(row) for row in block)
    # One capital may only begin a line, and "I" always has one.
    capitals = [
        word for row in block for word in _words(row)[1:] if word[0].isupper() and word[:2] not in ("I", "I'")
    ]
    is_marked = capitals or any(row.isupper() and len(row) > 3 for row in block)
    is_sung_again = len({word.lower() for row in block for word in _words(row)}) < min(
        2, len(_words(" ".join(block)))
    )
    is_alone = not any(rows[:first]) and len(filled) > size + 1 and filled[size] + 1 == filled[size + 1]
    return (
        filled[:size] if capitals_tell and is_titled and is_marked and is_alone and not is_sung_again else []
    )


def _without_singers(rows: list[str]) -> Rows:
    """A name such as "Ann:" goes if it is not the only such label, and "Listen:" stays."""
    labels = {
        at: label for at, row in enumerate(rows) if (label := _LABEL.match(row)) and not split_tag(row)[0]
    }
    after: dict[str, set[str]] = defaultdict(set)
    for at, label in labels.items():
        after[label["names"]].add(rows[at][label.end() :] or "".join(rows[at + 1 : at + 2]))
    singers = {names for names in after if _is_singer(names)}
    roles = [names for names in singers if _is_role(names)]
    # Alone, "Girls: they never call" is a sentence.
    has_role = any(
        fold(names) == "both" or all(text[:1].isupper() for text in after[names]) for names in roles
    )
    opens = next((at for at, row in enumerate(rows) if _words(row) and not split_tag(row)[0]), None)
    is_named_first = opens in labels and any(map(is_name, _name_words(labels[opens]["names"])))
    if sum(len(after[names]) for names in singers) < 2 and not is_named_first and not has_role:
        singers = set()
    # The parts of a musical are often ordinary words, but they come back, or are in capitals.
    recurring = {names for names, texts in after.items() if len(texts) > 1 and _is_titled(names)}
    shouted = {label["names"] for at, label in labels.items() if _is_shouted(label, rows[at : at + 2])}
    if singers or len(recurring | shouted) > 1:
        singers |= recurring | shouted
    return _without_starts(rows, {at: label for at, label in labels.items() if label["names"] in singers})


def _without_weak_labels(rows: list[str]) -> Rows:
    """A name such as "(Ann)" may be an echo, but not beside "(Both)". In capitals, two names suffice."""
    found = {at: label for at, row in enumerate(rows) if (label := _WEAK_LABEL.match(row))}
    names = {at: "".join(label.groups("")) for at, label in found.items()}
    singers = {name for name in names.values() if _is_titled(name) and _is_known_singer(name)}
    are_shouted = "".join(singers).isupper() and not "".join(rows).isupper()
    if len(singers) < 2 or not (any(map(_is_role, singers)) or are_shouted):
        return list(rows)
    return _without_starts(rows, {at: label for at, label in found.items() if names[at] in singers})


def _is_role(names: str) -> bool:
    return all(map(_ROLE.fullmatch, _name_words(names)))


def _is_known_singer(names: str) -> bool:
    words = _name_words(names)
    return bool(words) and all(_ROLE.fullmatch(word) or is_name(word) for word in words)


def _name_words(names: str) -> list[str]:
    return [word for word in re.findall(r"[a-z][a-z'\d]*", fold(names)) if word not in ("and", "the", "with")]


def _is_singer(names: str) -> bool:
    """In a name of several words, such as Ann Young, the second may be ordinary."""
    words = _name_words(names)
    is_unusual = any(not is_ordinary_word(word) for word in words[:1] + words[2:])
    return _is_known_singer(names) or (_is_titled(names) and is_unusual)


def _is_shouted(label: re.Match[str], rows: Sequence[str]) -> bool:
    return len(label["names"]) > 1 and label["names"].isupper() and not " ".join(rows).isupper()


def _without_verse_numbers(rows: list[str]) -> Rows:
    """Those that count up from 1 or 2. One with no mark after it must also open a stanza."""
    counted: dict[int, re.Match[str]] = {}
    expected = (1, 2)
    for at, row in enumerate(rows):
        if not (match := _VERSE_NUMBER.match(row)) or _VERSE_NUMBER.match(row[match.end() :]):
            continue
        digits, opens = match["number"] or match["bare"], at == 0 or not rows[at - 1]
        number = int(digits) if digits.isdigit() else _ROMAN.index(digits) + 1 if digits in _ROMAN else 0
        if number in expected and (match["mark"] or opens):
            counted[at], expected = match, (number + 1, number + 1)
    if len(counted) == 1 and not any(m["mark"] and m["number"].isdigit() for m in counted.values()):
        counted = {}
    return _without_starts(rows, counted)


def _without_starts(rows: list[str], starts: Mapping[int, re.Match[str]]) -> Rows:
    """A row that has nothing after its match is gone."""
    return [(row[starts[at].end() :] or None) if at in starts else row for at, row in enumerate(rows)]
