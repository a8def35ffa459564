"""Record the calls of a running script. Nothing here imports a numerical library eagerly."""
