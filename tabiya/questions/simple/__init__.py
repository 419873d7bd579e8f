"""Short questions that a glance at the diagram answers, and the mending of wrong answers."""
