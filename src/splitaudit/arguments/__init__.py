"""Convert the arguments of `splitaudit.check` to columns and config keys."""
