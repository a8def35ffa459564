name: splitaudit
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.15
  - pip
  # Snakemake requires immutables, which has no wheel for Python 3.15 and is built from source.
  - c-compiler
  # Snakemake is not on conda-forge, so everything else comes through pip.
  - pip:
      - -c constraints.txt
      - -e .
