"""The in-memory data types, and the array operations that all packages share."""
