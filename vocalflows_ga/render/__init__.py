"""From a genome to sound: butted as in the thesis, joined, or sung on its notes."""

from vocalflows_ga.render.clips import Clips
from vocalflows_ga.render.joining import Rendering, butt, join
from vocalflows_ga.render.singing import sing

__all__ = ["Clips", "Rendering", "butt", "join", "sing"]
