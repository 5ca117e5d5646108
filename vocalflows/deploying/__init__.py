"""The app as a Hugging Face Space: making its files, uploading them, and running from them."""

from vocalflows.deploying.hosting import host
from vocalflows.deploying.uploading import deploy

__all__ = ["deploy", "host"]
