# Markdown reports and offline pages.


rule report:
    """Write a run's report, and the figures behind it as JSON."""
    input:
        scores="results/{run}/scores.parquet",
        findings="results/{run}/findings.parquet",
        effects="results/{run}/effects.parquet",
        trigger=session.get_trigger("report"),
    output:
        report="results/{run}/report.md",
        summary="results/{run}/summary.json",
        receipt="results/{run}/receipts/report.json",
    log:
        "results/{run}/logs/report.log",
    threads: 1
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)


rule page:
    """Render a run's report with charts, as one HTML file."""
    input:
        summary="results/{run}/summary.json",
        trigger=session.get_trigger("page"),
    output:
        page="results/{run}/report.html",
        receipt="results/{run}/receipts/page.json",
    log:
        "results/{run}/logs/page.log",
    threads: 1
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)


rule answer_page:
    """Render the answer as a page, a lead figure and a methods paragraph."""
    input:
        summaries=expand("results/{run}/summary.json", run=RUNS),
        answer="results/answer.json",
        trigger=session.get_trigger("answer_page"),
    output:
        answer_page="results/answer.html",
        answer_figure="results/answer.svg",
        methods="results/methods.md",
        receipt="results/receipts/answer_page.json",
    log:
        "results/logs/answer_page.log",
    threads: 1
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)


rule comparison:
    """Compare all runs, and count the logged evaluations."""
    input:
        summaries=expand("results/{run}/summary.json", run=RUNS),
        trigger=session.get_trigger("comparison"),
    output:
        comparison="results/comparison.md",
        comparison_page="results/comparison.html",
        receipt="results/receipts/comparison.json",
    log:
        "results/logs/comparison.log",
    priority: -1  # It counts the logged evaluations, so it waits for the other runs.
    threads: 1
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)
