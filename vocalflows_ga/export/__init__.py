"""A take as MIDI, MusicXML, an OpenUtau project, a piano roll and a preview mix. No file is written."""

from vocalflows_ga.export.midi import midi_bytes
from vocalflows_ga.export.mix import preview
from vocalflows_ga.export.musicxml import musicxml_bytes
from vocalflows_ga.export.piano_roll import piano_roll_png
from vocalflows_ga.export.ustx import ustx_bytes
