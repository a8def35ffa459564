# From a run's folds to its out-of-fold predictions.


rule split:
    """Assign every row a role in every fold."""
    input:
        relations=session.for_dataset("results/datasets/{dataset}/relations.parquet"),
        trigger=session.get_trigger("split"),
    output:
        split="results/{run}/split.parquet",
        plan="results/{run}/plan.json",
        receipt="results/{run}/receipts/split.json",
    log:
        "results/{run}/logs/split.log",
    threads: 1
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)


rule fit:
    """Fit the imputer and the scaler of each fold."""
    input:
        repaired=session.for_dataset("results/datasets/{dataset}/repaired.parquet"),
        split="results/{run}/split.parquet",
        trigger=session.get_trigger("fit"),
    output:
        fit="results/{run}/fit.parquet",
        receipt="results/{run}/receipts/fit.json",
    log:
        "results/{run}/logs/fit.log",
    threads: 1
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)


rule predict_shard:
    """Find the nearest training row for one shard of the validation rows."""
    input:
        split="results/{run}/split.parquet",
        fit="results/{run}/fit.parquet",
        trigger=session.get_trigger("predict_shard"),
    output:
        shard="results/{run}/shards/{shard}.parquet",
        receipt="results/{run}/receipts/predict_shard_{shard}.json",
    log:
        "results/{run}/logs/predict_shard_{shard}.log",
    threads: session.choose_threads(local=16, cluster=8)
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)


rule predict:
    """Predict each validation row by its nearest training row, or gather the shards."""
    input:
        split="results/{run}/split.parquet",
        fit="results/{run}/fit.parquet",
        shards=session.for_each_shard("results/{run}/shards/{shard}.parquet"),
        trigger=session.get_trigger("predict"),
    output:
        predictions="results/{run}/predictions.parquet",
        receipt="results/{run}/receipts/predict.json",
    log:
        "results/{run}/logs/predict.log",
    threads: session.choose_threads(local=16, cluster=8)
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)


rule baseline:
    """Predict each fold's majority class, or its mean target."""
    input:
        split="results/{run}/split.parquet",
        trigger=session.get_trigger("baseline"),
    output:
        baseline="results/{run}/baseline.parquet",
        receipt="results/{run}/receipts/baseline.json",
    log:
        "results/{run}/logs/baseline.log",
    threads: 1
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)


rule model_shard:
    """Fit the run's model on one shard of the folds."""
    input:
        split="results/{run}/split.parquet",
        fit="results/{run}/fit.parquet",
        clues=session.for_dataset("results/datasets/{dataset}/clues.json"),
        trigger=session.get_trigger("model_shard"),
    output:
        model_shard="results/{run}/shards/model-{shard}.parquet",
        receipt="results/{run}/receipts/model_shard_{shard}.json",
    log:
        "results/{run}/logs/model_shard_{shard}.log",
    threads: session.choose_threads(local=16, cluster=8)
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)


rule model:
    """Fit the run's model on each fold and predict its validation rows, or gather the shards."""
    input:
        split="results/{run}/split.parquet",
        fit="results/{run}/fit.parquet",
        clues=session.for_dataset("results/datasets/{dataset}/clues.json"),
        shards=session.for_each_shard("results/{run}/shards/model-{shard}.parquet"),
        trigger=session.get_trigger("model"),
    output:
        model="results/{run}/model.parquet",
        receipt="results/{run}/receipts/model.json",
    log:
        "results/{run}/logs/model.log",
    threads: session.choose_threads(local=16, cluster=8)
    resources:
        mem_mb=session.estimate_memory,
    run:
        session.run_job(rule, wildcards, threads)
