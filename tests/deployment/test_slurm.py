import re

import pandas as pd
import pytest
from slurm import one_node_slurm, output, wait_for
from workspace import Workspace

BLOCK = {"datasets": ["adult"], "ranges": ["low"], "bag_sizes": [8, 128], "seeds": [0, 1]}
# With no accounting database, sacct hangs.
NO_ACCOUNTING = ["--slurm-status-command", "squeue", "--slurm-no-account"]
QUICK = ["--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"]


@pytest.mark.slurm
def test_slurm_gives_the_local_table_although_a_job_is_cancelled(tmp_path_factory):
    local = Workspace(tmp_path_factory.mktemp("local"), {"table_s1": BLOCK})
    cluster = Workspace(tmp_path_factory.mktemp("cluster"), {"table_s1": BLOCK})
    log = cluster.folder / "snakemake.log"

    def midway():
        """A running job that has begun to write."""
        assert run.poll() is None, log.read_text()
        for job in output(
            "squeue", "--noheader", "--states=RUNNING", "--format=%i %k"
        ).splitlines():
            for draft in cluster.folder.glob("results/trials/adult/low/*/*/alter_svm/.partial-*"):
                if f"_{draft.parts[-4].replace('x', '_')}_5_alter_svm" in job:
                    return job.split()[0]
        return None

    with one_node_slurm(), log.open("w") as file:
        profile = ["--profile", "workflow/profiles/slurm"]
        run = cluster.start(*profile, *NO_ACCOUNTING, *QUICK, stdout=file)
        try:
            cancelled = wait_for(midway, "a job to cancel", seconds=300)
            output("scancel", cancelled)
            assert run.wait(900) == 0, log.read_text()
        finally:
            run.kill()
        listing = output("squeue", "--noheader", "--states=all", "--format=%i|%T|%m|%l|%k")
    print(listing)

    jobs = pd.DataFrame(
        [line.split("|") for line in listing.splitlines()],
        columns=["id", "state", "memory", "time", "name"],
    ).set_index("id")
    assert jobs["name"].str.startswith("rule_trials").all()  # the rest stayed on this node
    assert jobs["state"].value_counts().to_dict() == {"COMPLETED": 6, "CANCELLED": 1}
    first = jobs.loc[cancelled]
    (retry,) = jobs[jobs["name"] == first["name"]].drop(cancelled).itertuples()
    for asked, asked_again in [(first["memory"], retry.memory), (first["time"], retry.time)]:
        assert int(re.match(r"\d+", asked_again)[0]) == 2 * int(re.match(r"\d+", asked)[0])

    local.run("--cores", "2")
    expected, found = (space.trials().drop(columns="cpu_seconds") for space in (local, cluster))
    assert len(found) == 12
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
