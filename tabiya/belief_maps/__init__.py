"""Maps of the squares that a language model's moves join, and routes across them."""
