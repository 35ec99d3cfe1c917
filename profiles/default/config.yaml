# Snakemake reads this by itself. The cluster profile is workflow/profiles/slurm.
rerun-incomplete: true  # so that a killed run resumes with the same command
show-failed-logs: true
