"""The documented import path of the search arguments. The code is in `splitaudit.neighbors`."""
