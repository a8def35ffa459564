"""Tables as people save them, read without guessing and without dropping anything."""
