"""A team of two networks, and its managers."""
