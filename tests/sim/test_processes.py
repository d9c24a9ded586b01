import subprocess
import sys

from sim.harness.processes import ProcessTree

PARENT = """
import subprocess, sys
child = "print(flush=True); import time; time.sleep(60)"
subprocess.run(["ray::Shard.run", "-c", child], executable=sys.executable)
"""


async def test_an_orphan_is_known_by_role_then_reported_and_killed():
    tree = ProcessTree()
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE) as parent:
        tree.follow(parent.pid)
        parent.stdout.readline()
        assert tree.usage().memory_bytes.keys() == {"gateway", "shard"}
        parent.kill()
    (orphan,) = tree.living()

    usage = tree.usage()
    assert usage.memory_bytes.keys() == {"shard"}
    assert usage.cpu_s.keys() == {"gateway", "shard"}
    (name,) = await tree.sweep(patience_s=0.1)
    assert str(orphan.pid) in name
    assert await tree.sweep(patience_s=10) == []
