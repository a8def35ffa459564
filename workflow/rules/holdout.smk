# The evaluation on the locked test set, and the files for a reviewer. `all` builds none of them.


rule final:
    """Fit on all development rows, score the locked test set once, and record that."""
    input:
        scores="results/{run}/scores.parquet",
        trigger=session.get_trigger("final"),
    output:
        final="results/{run}/final.md",
        final_scores="results/{run}/final_scores.parquet",
        final_predictions="results/{run}/final_predictions.parquet",
        final_model="results/{run}/final_model.parquet",
        receipt="results/{run}/receipts/final.json",
    log:
        "results/{run}/logs/final.log",
    priority: -1  # It counts the logged evaluations, so it waits for the other runs.
    threads: session.choose_threads(local=16, cluster=8)
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)


rule archive:
    """Pack a run with its data, source and records. It never evaluates the test set."""
    input:
        page="results/{run}/report.html",
        final=branch(session.includes_test_evaluation, then="results/{run}/final.md"),
        trigger=session.get_trigger("archive"),
    output:
        archive="results/{run}/archive.zip",
        receipt="results/{run}/receipts/archive.json",
    log:
        "results/{run}/logs/archive.log",
    priority: -1  # It counts the logged evaluations, so it waits for the other runs.
    threads: 1
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)


rule evidence:
    """Pack a run without any of its rows. It never evaluates the test set."""
    input:
        summary="results/{run}/summary.json",
        final=branch(session.includes_test_evaluation, then="results/{run}/final.md"),
        trigger=session.get_trigger("evidence"),
    output:
        evidence="results/{run}/evidence.zip",
        receipt="results/{run}/receipts/evidence.json",
    log:
        "results/{run}/logs/evidence.log",
    priority: -1  # It counts the logged evaluations, so it waits for the other runs.
    threads: 1
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)


rule all_evidence:
    """Pack all runs and the answer, without any row."""
    input:
        evidence=expand("results/{run}/evidence.zip", run=RUNS),
        answer="results/answer.json",
        trigger=session.get_trigger("all_evidence"),
    output:
        all_evidence="results/evidence.zip",
        receipt="results/receipts/all_evidence.json",
    log:
        "results/logs/all_evidence.log",
    priority: -1  # It counts the logged evaluations, so it waits for the other runs.
    threads: 1
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)
