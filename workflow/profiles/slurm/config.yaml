# snakemake --profile workflow/profiles/slurm        See docs/guides/cluster.md.
executor: slurm
jobs: 100  # in the queue at once
local-cores: 2  # for downloads and summaries, which stay on the submitting node
retries: 2  # each retry asks for more memory and time
latency-wait: 60  # seconds for a new file to show on a shared file system
keep-going: true

# Where your cluster needs them:
# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition
