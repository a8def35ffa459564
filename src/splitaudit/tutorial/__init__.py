"""The lesson's assessment."""
