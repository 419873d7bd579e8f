"""Reconstructing a hidden position from yes/no answers, and the beliefs that guide the questions."""
