"""Managers that a person can read: production rules, induced from judged disagreements."""
