"""The audit on real tables whose design is known. See README.md in this folder."""
