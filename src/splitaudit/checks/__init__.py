"""The checks. Each module has one check, with its messages and its remedy."""
