"""The atlas of a model's own games beside people's: structures, plans, changes, and routes between them."""
