"""Boards, plots, HTML pages, graph layout and graph files. Nothing here knows any analysis."""
