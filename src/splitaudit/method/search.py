"""The types of the `categories` and `withhold` arguments of `splitaudit.nearest`."""

from splitaudit.neighbors import Categories, Withhold

__all__ = ["Categories", "Withhold"]
