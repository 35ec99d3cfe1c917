"""Two Slurm nodes on loopback that enforce memory requests, from Debian's slurm-wlm and munge."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

# Job steps drop SLURM_CONF, so the configuration must be at the default path.
CONFIGURATION = Path("/etc/slurm/slurm.conf")
NODES = ("node1", "node2")
TEMPLATE = """\
ClusterName=bagwise
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MinJobAge=900
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
NodeName=DEFAULT CPUs=1 RealMemory=8000 State=UNKNOWN
NodeName=node1 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]}
NodeName=node2 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]}
PartitionName=test Nodes=ALL Default=YES State=UP
"""


def output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def wait_for(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.4)
    return result


@contextmanager
def two_node_slurm():
    if CONFIGURATION.exists() or "SLURM_CONF" in os.environ or "SLURM_CONF_SERVER" in os.environ:
        pytest.fail("Slurm is configured here already. This test runs only where it is not.")
    if os.geteuid() != 0 or not all(map(shutil.which, ["slurmctld", "slurmd", "munged"])):
        pytest.fail("This test needs root, and Debian's packages slurm-wlm and munge.")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)

        def start(*command):
            daemon = subprocess.Popen(command)
            stack.callback(daemon.wait, 60)
            stack.callback(daemon.terminate)

        subprocess.run(["mungekey", "--create", f"--keyfile={folder}/munge.key"], check=True)
        files = {"key-file": "key", "socket": "socket", "pid-file": "pid", "seed-file": "seed"}
        start("munged", "--foreground", *(f"--{k}={folder}/munge.{v}" for k, v in files.items()))
        wait_for((folder / "munge.socket").exists, "munge")

        host = socket.gethostname().partition(".")[0]
        with CONFIGURATION.open("x") as file:
            stack.callback(CONFIGURATION.unlink)
            file.write(TEMPLATE.format(host=host, folder=folder, ports=free_ports()))
        start("slurmctld", "-D")
        for node in NODES:
            (folder / node).mkdir()
            start("slurmd", "-D", "-N", node)
        wait_for(lambda: output("sinfo", "--noheader", "--format=%D %t") == "2 idle", "the nodes")
        stack.callback(wait_for, lambda: not output("squeue", "--noheader"), "the jobs to end")
        stack.callback(output, "scancel", "--partition=test")
        yield


def free_ports():
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        return [server.getsockname()[1] for server in servers]


def megabytes_by_job():
    """The peaks of resident memory of each running job's processes, summed."""
    used = Counter()
    for step in psutil.process_iter(["name"]):
        with suppress(psutil.NoSuchProcess, OSError):
            if step.info["name"] == "slurmstepd":
                for job in re.findall(r"\[(\d+)\.", " ".join(step.cmdline())):
                    for child in step.children(recursive=True):
                        status = Path(f"/proc/{child.pid}/status").read_text()
                        used[job] += sum(map(int, re.findall(r"VmHWM:\s*(\d+)", status))) / 1024
    return used
