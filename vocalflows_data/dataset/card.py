"""A dataset's card: its front page on the Hub, and the list of files in each config and split."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vocalflows_data.alignment import DEFAULT_ALIGNER
from vocalflows_data.audio import MIX_RATE, VOICE_RATE, Seconds
from vocalflows_data.dataset.schema import DATASET_VERSION, SPLITS
from vocalflows_data.io.templates import CARDS, render_card, split_card
from vocalflows_data.licenses import Credit
from vocalflows_data.lyrics.language import ENGLISH, language_name
from vocalflows_data.pronunciation import PHONEMES

_LEGACY_TEMPLATE = "dataset-0.2.0.md"
_PER_SONG_LICENSE = {"license": "other", "license_name": "per-song"}
# The Hub rejects a card with a licence id that it does not know, such as cc-by-sa-2.5.
_HUB_LICENSES = {
    *("cc0-1.0", "cc-by-2.0", "cc-by-2.5", "cc-by-3.0", "cc-by-4.0", "cc-by-sa-3.0", "cc-by-sa-4.0"),
    *("cc-by-nc-2.0", "cc-by-nc-3.0", "cc-by-nc-4.0", "cc-by-nd-4.0", "cc-by-nc-nd-3.0", "cc-by-nc-nd-4.0"),
    *("cc-by-nc-sa-2.0", "cc-by-nc-sa-3.0", "cc-by-nc-sa-4.0"),
    *("mit", "apache-2.0", "bsd-2-clause", "bsd-3-clause"),
}


@dataclass(frozen=True, kw_only=True)
class SongSummary(Credit):
    """A song's figures for a card or report. `phonemes` counts its `segments` by label."""

    separator: str
    built_with: str
    split: str
    duration: Seconds
    words: int
    aligned_phonemes: int
    segments: int
    phonemes: Counter[str]
    language: str = "en"
    doubtful_words: int = 0


def phoneme_counts(songs: Sequence[SongSummary]) -> dict[str, int]:
    counts = sum((song.phonemes for song in songs), Counter())
    return {phoneme: counts[phoneme] for phoneme in sorted(PHONEMES, key=lambda p: -counts[p])}


def _languages(songs: Sequence[SongSummary]) -> dict[str, int]:
    """The number of songs by language code, the commonest first."""
    return dict(Counter(sorted(song.language for song in songs)).most_common())


def _title(songs: Sequence[SongSummary], *, has_lyrics: bool) -> str:
    first, *others = _languages(songs) or [ENGLISH]
    if not has_lyrics and first == ENGLISH:
        subject = "Sung English phonemes"
    elif not has_lyrics:
        return "Sung English phonemes: no songs"
    elif others:
        subject = f"Aligned singing in {len(others) + 1} languages"
    else:
        subject = f"Aligned {language_name(first)} singing"
    artists = {song.artist for song in songs}
    by = "" if "" in artists else f" by {min(artists) if len(artists) == 1 else f'{len(artists)} artists'}"
    return f"{subject}: {len(songs):,} song{'s' * (len(songs) != 1)}{by}"


def _license(songs: Sequence[SongSummary]) -> dict[str, str]:
    """A restricted song never shares its licence with an open one, so no open licence is claimed for it."""
    names = {song.terms.name.lower() for song in songs}
    return {"license": min(names)} if len(names) == 1 and names <= _HUB_LICENSES else _PER_SONG_LICENSE


def _metadata(
    title: str, license: Mapping[str, str], languages: Iterable[str] = (ENGLISH,)
) -> dict[str, Any]:
    return {
        "pretty_name": title,
        "language": list(languages),
        **license,
        "task_categories": ["automatic-speech-recognition"],
        "tags": ["music", "singing", "lyrics", "vocalflows"],
    }


def _render(template: str, metadata: dict[str, Any], songs: Sequence[SongSummary], **values: Any) -> bytes:
    values |= {"restricted": sum(not song.is_open for song in songs), "counts": phoneme_counts(songs)}
    return render_card(template, metadata, title=metadata["pretty_name"], songs=songs, **values)


def dataset_card(
    hub_id: str | None,
    files: Mapping[str, Mapping[str, Sequence[str]]],
    digest: str,
    songs: Sequence[SongSummary],
    *,
    published: bool,
) -> bytes:
    """`hub_id` is None for a folder. `files` are by config and split, with checksum `digest`.

    A config with no splits is not listed, since `datasets` cannot load it.
    """
    has_lyrics = "songs" in files
    if not has_lyrics:
        songs = [song for song in songs if song.language == ENGLISH] or songs
    languages = _languages(songs)
    configs: list[dict[str, Any]] = [
        {
            "config_name": config,
            # `datasets` keys its cache on this, and would otherwise serve another build's rows.
            "description": f"format {DATASET_VERSION}, content {digest[:32]}",
            "data_files": [
                {"split": split, "path": list(splits[split])} for split in SPLITS if splits.get(split)
            ],
        }
        for config, splits in files.items()
        if splits
    ]
    if configs:
        configs[0]["default"] = True
    metadata = _metadata(
        _title(songs, has_lyrics=has_lyrics), _license(songs), languages if has_lyrics else [ENGLISH]
    )
    example = next((config for config in ("lines", "words", "songs", "phonemes") if files.get(config)), None)
    # An open song's files sort first, so the example's row has audio if any song of its split does.
    listed = set(files[example] if example else ())
    splits = listed & {song.split for song in songs if song.is_open} or listed
    return _render(
        "dataset.md",
        metadata | ({"configs": configs} if configs else {}),
        songs,
        hub_id=hub_id,
        configs=list(files),
        empty=[config for config, splits in files.items() if not splits],
        languages={language_name(code): count for code, count in languages.items()},
        published=published,
        example=example,
        example_split="train" if "train" in splits else "test",
        sample_rate=VOICE_RATE,
        mix_rate=MIX_RATE,
        has_measured_aligner=all(song.built_with.endswith(f", {DEFAULT_ALIGNER}") for song in songs),
    )


def legacy_card(name: str, songs: Sequence[SongSummary]) -> bytes:
    """The card that 0.1.0 or 0.2.0 would publish in the repo or folder `name`, without its configs."""
    return _render(_LEGACY_TEMPLATE, _metadata(name, _PER_SONG_LICENSE), songs)


def is_unedited_legacy_card(card: bytes) -> bool:
    """Whether 0.1.0 or 0.2.0 could have written its metadata and prose. Its tables are not checked."""
    metadata, text = split_card(card)
    name = str(metadata.get("pretty_name"))
    template = set((CARDS / _LEGACY_TEMPLATE).read_text("utf-8").splitlines())
    prose = {line for line in text.splitlines() if not line.startswith(("|", "Vocals: ", "Built with: "))}
    has_usual_metadata = metadata | {"configs": None} == _metadata(name, _PER_SONG_LICENSE) | {
        "configs": None
    }
    return has_usual_metadata and prose - template == {f"# {name}"}
