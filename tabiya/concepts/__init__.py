"""Concepts of any kind: the protocol, sets with their evidence, files, search, the graph and the report."""
