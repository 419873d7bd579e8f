"""The strategies: each says what is believed about positions, and how questions are chosen."""
