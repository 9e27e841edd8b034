"""The read path: from a query to a context within its budget."""
