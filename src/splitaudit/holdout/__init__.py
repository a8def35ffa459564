"""The locked test set, the records of evaluations, archives and evidence."""
