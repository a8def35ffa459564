# What the predictions score, and how much of that is leakage.


rule score:
    """Score the predictions with confidence intervals, and log the evaluation in records/."""
    input:
        predictions="results/{run}/predictions.parquet",
        baseline="results/{run}/baseline.parquet",
        model=branch(session.has_model, then="results/{run}/model.parquet"),
        trigger=session.get_trigger("score"),
    output:
        scores="results/{run}/scores.parquet",
        scored="results/{run}/scored.json",
        receipt="results/{run}/receipts/score.json",
    log:
        "results/{run}/logs/score.log",
    threads: 1
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)


rule audit:
    """Run the leakage checks, and estimate the effect of each finding on the score."""
    input:
        scores="results/{run}/scores.parquet",
        pairs=session.for_dataset("results/datasets/{dataset}/pairs.parquet"),
        clues=session.for_dataset("results/datasets/{dataset}/clues.json"),
        trigger=session.get_trigger("audit"),
    output:
        findings="results/{run}/findings.parquet",
        effects="results/{run}/effects.parquet",
        scenarios="results/{run}/scenarios.parquet",
        blocks="results/{run}/blocks.parquet",
        model_facts="results/{run}/model_facts.json",
        receipt="results/{run}/receipts/audit.json",
    log:
        "results/{run}/logs/audit.log",
    threads: session.choose_threads(local=16, cluster=8)
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)


rule answer:
    """Choose the reported and the honest run, and estimate the inflation between them."""
    input:
        summaries=expand("results/{run}/summary.json", run=RUNS),
        trigger=session.get_trigger("answer"),
    output:
        answer="results/answer.json",
        receipt="results/receipts/answer.json",
    log:
        "results/logs/answer.log",
    threads: 1
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)
