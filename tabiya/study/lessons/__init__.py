"""Coaching a player: chances and misses, weaknesses, exercises, and the lesson that shows them."""
