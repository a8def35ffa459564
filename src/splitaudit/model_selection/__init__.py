"""Splitters, which assign each row a role in each fold."""
