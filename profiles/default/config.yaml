# Snakemake reads this by itself. The cluster profile is workflow/profiles/slurm.
rerun-incomplete: true  # so that a killed run resumes with the same command
show-failed-logs: true
scheduler: greedy  # the other starts a solver for every choice of a job
# On a cluster Snakemake wakes once a timespan for every job that has finished. At its default of
# one second, that takes a quarter of a core by the end of a study.
max-jobs-per-timespan: 500/5s
