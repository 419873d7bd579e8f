"""The grammar of the questions that people type, and what its trees mean."""
