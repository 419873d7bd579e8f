"""From files, in each format that games come in, to tables of games."""
