"""Listens and scores. It is handed audio and text, and never generates."""
