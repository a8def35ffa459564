# Jobs share one process, so the libraries load once.
force-use-threads: true
# The default rate limiter holds the exit for a second, and the default scheduler starts a solver.
max-jobs-per-timespan: 100/0s
scheduler: greedy
# Receipts decide what is current, and a system lock guards the project. Both survive `kill -9`.
rerun-triggers: mtime
drop-metadata: true
rerun-incomplete: true
nolock: true
cores: all
