"""A reward that is a weighted sum of mined concepts, fitted by maximum-entropy inverse RL."""
