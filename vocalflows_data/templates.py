"""Cards and pages from their templates. In a page, every value is escaped."""

import re
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

CARDS = Path(__file__).parents[1] / "cards"


def _markdown_text(value: object) -> str:
    """Text that stays text in Markdown, inside a table cell too."""
    return re.sub(r"([\\`*_\[\]<>|!#&~$])", r"\\\1", " ".join(str(value).split()))


def render(template: Path, **values: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader(template.parent),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["text"] = _markdown_text
    return environment.get_template(template.name).render(values)


def render_card(name: str, metadata: dict[str, Any], **values: Any) -> bytes:
    header = yaml.safe_dump(metadata, sort_keys=False, allow_unicode=True)
    return f"---\n{header}---\n\n{render(CARDS / name, **values)}".encode()
