"""Readers for record formats that this release no longer writes."""
