"""The graph of rules, its cache, and its connection to Snakemake."""
