"""The concepts applied to a user's own position, game and pupil."""
