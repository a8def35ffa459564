"""Detectors of leakage in a table, independent of any split."""
