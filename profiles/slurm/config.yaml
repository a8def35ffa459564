# Needs the `slurm` extra. Add your partition and account under default-resources.
executor: slurm
jobs: 50
latency-wait: 60
default-resources:
  runtime: 120
