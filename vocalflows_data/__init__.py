"""Songs in, datasets out: audio, lyrics, pronunciation, alignment and the bank."""
