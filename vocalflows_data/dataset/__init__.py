"""The songs dataset (configs `songs`, `lines`, `words`) and the phonemes dataset."""
