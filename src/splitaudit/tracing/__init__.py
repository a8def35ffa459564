"""Audit a script or notebook as it runs: record its calls, link its rows, and replay it."""
