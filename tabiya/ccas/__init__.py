"""Heeffer's CCAS: patterns, relevance lists, nilpatterns, mining, questions and the concept graph."""
