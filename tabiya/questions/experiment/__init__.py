"""Jongman's experiment: people and machines find the same hidden positions."""
