import signal
import subprocess
import sys

import pytest

PROGRAM = """
import os, time
from gaitlab.parallel import in_parallel
os.cpu_count = lambda: 2
for _ in in_parallel(time.sleep, [0, 60, 60, 60], ""):
    print("working", flush=True)
"""


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_workers_do_not_outlive_their_parent(how):
    with subprocess.Popen([sys.executable, "-c", PROGRAM], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"working\n"
        parent.send_signal(how)
        _, said = parent.communicate(timeout=45)  # the pipes stay open while any worker lives
    assert b"Traceback" not in said
