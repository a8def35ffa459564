"""The audit in memory: runs, effects, remedies and the result."""
