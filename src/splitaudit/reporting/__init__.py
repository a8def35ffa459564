"""Words and pictures. The sentences are in templates/; Python hands them values."""
