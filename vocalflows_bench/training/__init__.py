"""Training recognizers: the thesis's ALT model, its two rivals, and a fine-tuned wav2vec2."""
