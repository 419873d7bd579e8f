"""Habits: how often each policy plays each concept, when it has the chance."""
