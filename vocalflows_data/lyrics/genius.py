"""Removes the page furniture that comes along with lyrics copied from Genius."""

import re

# The header runs from the contributor count to "Lyrics", and on to "Read More" if the song has a description.
_HEADER = re.compile(r"\A\s*\d+\s*Contributors?.{0,1000}?Lyrics(?:.{0,1000}?Read More)?", re.DOTALL)
_TITLE = re.compile(r"\A\s*[^\n]{1,200}? Lyrics(?=[A-Z\[(]|[ \t]*\n\s*\[)")
_TITLE_LINE = re.compile(r"\A\s*[^\n]{1,200}? Lyrics")
_TICKETS = re.compile(r"See [^\n]{1,80}? Live\s*Get tickets(?: as low as \$\d+)?")
# Sung, these words would be followed by a space and more of their line.
_SUGGESTIONS = re.compile(r"You might also like(?![ ,]+[a-z])")
_FOOTER = re.compile(r"(?:\d{1,6}(?:\.\d)?K?)?\s{0,2}Embed(?:Share URLCopyEmbedCopy)?\Z")


def strip_genius(text: str) -> str:
    """`text` without the header, adverts and footer; other lyrics pass unchanged."""
    text, footers = _FOOTER.subn("", text.rstrip())
    text, headers = _HEADER.subn("", text)
    if not headers:
        text = (_TITLE_LINE if footers else _TITLE).sub("", text)
    for advert in (_TICKETS, _SUGGESTIONS):
        # An advert on its own line must leave no blank one, which would end the stanza.
        text = re.sub(rf"(?m)^(?:{advert.pattern})[ \t]*\n", "", text)
        text = advert.sub(_gap, text)
    return text


def _gap(advert: re.Match[str]) -> str:
    """A line break where an advert was all that stood between two lines."""
    before, after = advert.string[: advert.start()][-1:], advert.string[advert.end() :][:1]
    return "\n" if before.strip() and after.strip() else ""
