"""Makes music: unit selection, evolution, melody, rendering and export."""
