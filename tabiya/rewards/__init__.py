"""The Gymnasium environment, and a reward learned from expert games."""
