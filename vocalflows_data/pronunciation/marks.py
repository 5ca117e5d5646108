"""Signs that people type in and among words: a censor's asterisks, emphasis and emoticons."""

import re

from vocalflows_data.pronunciation.dictionary import is_listed

MASK = "*"  # in a spoken word, stands for the letters that were censored

_EMPHASIS = re.compile(
    r"(?<![\w*])(\*{1,3})(?=[^\s*])(?![a-z]{1,2}\*\*+[a-z])([^\n]{0,300}?[^\s*])\1(?![\w*])"
)
_RULE = re.compile(r"^[^\w\n*]*\*[^\w\n]*$", re.MULTILINE)
_OTHER_ASTERISK = re.compile(r"\\\*|[∗⁎✱＊]")
_EMOTICON = re.compile(r"<[/\\]?3+(?![\d.,]?\d)|^(?:>?[:;=]['-]?[dpo3sxb]|x-?d+|[8b]-?\)|([ot0])_+\1)[.,!]*$")
_CENSORED = re.compile(
    r"""(?<![a-z\d*]) (?:
        (?: [a-z]+ (?:\*+[a-z]+)+ \**                  # f**k, sh*t
          | [a-z]+ \*{2,} | [bcdfs]h? -{3,} $          # f***, f---
          | \*{2,} [a-z]{1,4} | \*{3,} | \*ss | a\$\$  # **ck, ****
          | [a-z]{1,6} [\#@$%] [\#@$%&!*]+ [a-z]+      # f@#k, and below, #$%!
          | [a-z]{0,6} (?=[\#@$%&!*]{3}) !? (?P<sign>[\#@$%&]) [!*]? (?!(?P=sign)) [\#@$%&] [\#@$%&!*]+
          | [b-df-hj-np-tv-z]{1,2} [!\#] (?:t|ck|tch|nt|mn)[a-z]{0,3}                       # sh!t
          | (?P<start>[b-df-hj-np-tv-z]{1,2}) (?:-{2,}|_{2,}) (?!(?P=start))[a-z]{1,4}      # f--k
        ) (?:'[a-z]*)?
    ) (?![a-z\d*])""",
    re.VERBOSE,
)
_SHORTEST_PAIR = 7  # letters, for "the*end" to be two words


def without_emphasis(text: str) -> str:
    """Without Markdown's asterisks around words, or rows of asterisks between stanzas."""
    text = _OTHER_ASTERISK.sub("*", text)
    return _EMPHASIS.sub(r"\2", _RULE.sub("", text)) if "*" in text else text


def without_emoticons(token: str) -> str:
    """Those with a letter or digit, in a lower-case token. The others are never read out anyway."""
    return _EMOTICON.sub(" ", token)


def split_censored(token: str) -> list[str]:
    """A lower-case token, cut around its censored words. Those are at odd places, with one `MASK` a gap."""
    pieces, at = [], 0
    for match in _CENSORED.finditer(token):
        parts = match[0].split(MASK)
        are_words = (
            all(len(part) > 1 and is_listed(part) for part in parts) and len(match[0]) >= _SHORTEST_PAIR
        )
        if not are_words and not (len(parts) > 2 and {*map(len, parts)} == {1}):  # M*A*S*H
            pieces += [token[at : match.start()], re.sub("[^a-z']+", MASK, match[0])]
            at = match.end()
    return [*pieces, token[at:]]
