"""Named concepts, production rules and rule induction, on SWI-Prolog."""
