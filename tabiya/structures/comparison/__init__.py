"""Two sets of games side by side: which structures, plans and changes each has more of."""
