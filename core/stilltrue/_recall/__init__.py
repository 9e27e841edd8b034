"""Recall: from a query's cues, through search, ranking and packing, to a context's text."""
