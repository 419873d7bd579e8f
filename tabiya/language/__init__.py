"""Language models that read and play whole games: notations, decoding, training, scoring and steering."""
