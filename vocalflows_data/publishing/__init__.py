"""Shares a build without what its licences forbid, and restores that from the user's own files."""

from vocalflows_data.publishing.publish import PublishResult, publish
from vocalflows_data.publishing.regenerate import regenerate

__all__ = ["PublishResult", "publish", "regenerate"]
