# From the data files to typed, repaired and grouped rows. All runs of a dataset share these.


rule verify:
    """Check each data file against the SHA-256 in its manifest."""
    input:
        data=session.list_data_files,
        trigger=session.get_trigger("verify"),
    output:
        verified="results/datasets/{dataset}/verified.parquet",
        provenance="results/datasets/{dataset}/provenance.json",
        receipt="results/datasets/{dataset}/receipts/verify.json",
    log:
        "results/datasets/{dataset}/logs/verify.log",
    threads: 1
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)


rule ingest:
    """Parse the files into one typed table, and validate it against the config."""
    input:
        verified="results/datasets/{dataset}/verified.parquet",
        trigger=session.get_trigger("ingest"),
    output:
        ingested="results/datasets/{dataset}/ingested.parquet",
        notes="results/datasets/{dataset}/notes.parquet",
        places="results/datasets/{dataset}/places.parquet",
        reading="results/datasets/{dataset}/reading.json",
        receipt="results/datasets/{dataset}/receipts/ingest.json",
    log:
        "results/datasets/{dataset}/logs/ingest.log",
    threads: session.choose_threads(local=16, cluster=8)
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)


rule repair:
    """Convert units, blank missing codes and merge spellings, logging each changed cell."""
    input:
        ingested="results/datasets/{dataset}/ingested.parquet",
        notes="results/datasets/{dataset}/notes.parquet",
        trigger=session.get_trigger("repair"),
    output:
        repaired="results/datasets/{dataset}/repaired.parquet",
        repairs="results/datasets/{dataset}/repairs.parquet",
        identities="results/datasets/{dataset}/identities.parquet",
        receipt="results/datasets/{dataset}/receipts/repair.json",
    log:
        "results/datasets/{dataset}/logs/repair.log",
    threads: session.choose_threads(local=16, cluster=8)
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)


rule relate:
    """Lock the test set, then group the other rows by duplicate and identity."""
    input:
        repaired="results/datasets/{dataset}/repaired.parquet",
        identities="results/datasets/{dataset}/identities.parquet",
        trigger=session.get_trigger("relate"),
    output:
        relations="results/datasets/{dataset}/relations.parquet",
        grouping="results/datasets/{dataset}/grouping.json",
        receipt="results/datasets/{dataset}/receipts/relate.json",
    log:
        "results/datasets/{dataset}/logs/relate.log",
    threads: 1
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)


rule survey:
    """Search the development rows for undeclared groups, times and earlier preprocessing."""
    input:
        repaired="results/datasets/{dataset}/repaired.parquet",
        relations="results/datasets/{dataset}/relations.parquet",
        trigger=session.get_trigger("survey"),
    output:
        pairs="results/datasets/{dataset}/pairs.parquet",
        clue_keys="results/datasets/{dataset}/clue_keys.parquet",
        synthetic="results/datasets/{dataset}/synthetic.parquet",
        clues="results/datasets/{dataset}/clues.json",
        receipt="results/datasets/{dataset}/receipts/survey.json",
    log:
        "results/datasets/{dataset}/logs/survey.log",
    threads: session.choose_threads(local=16, cluster=8)
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)
