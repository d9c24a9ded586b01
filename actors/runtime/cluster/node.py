"""Runs Ray's own command line under the safe start-up, for the nodes of a cluster."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from platformdirs import user_state_path

from actors.runtime.environment import cluster_token, ray_environment

HEAD_PORT = 6380  # Ray's own choice is Redis's port

# What `ray up` leaves in the real HOME for the head, which starts the workers.
_LAUNCHER_FILES = (".ray", ".ssh", "ray_bootstrap_key.pem")

# Ray takes 15 s or more to give a node up, and its actors stand still until then.
_HEALTH_CHECKS = {
    "RAY_health_check_period_ms": "500",
    "RAY_health_check_timeout_ms": "1500",
    "RAY_health_check_failure_threshold": "4",
}


def become_ray_command(arguments: Sequence[str], *, one_machine: bool) -> NoReturn:
    home = user_state_path("lowtide") / "ray"
    safe = cluster_token() | ray_environment(home, one_machine=one_machine)
    (Path.home() / ".ray").mkdir(mode=0o700, exist_ok=True)  # where a new token is written
    for name in _LAUNCHER_FILES:
        if (Path.home() / name).exists() and not (home / name).is_symlink():
            (home / name).symlink_to(Path.home() / name)
    command = [sys.executable, "-P", "-m", "ray.scripts.scripts", *_with_defaults(arguments)]
    os.execve(sys.executable, command, _HEALTH_CHECKS | dict(os.environ) | safe)


def _with_defaults(arguments: Sequence[str]) -> list[str]:
    """Of an option that is given twice Ray takes the last, so the operator's own wins."""
    if "--head" not in arguments or arguments[0] != "start":
        return list(arguments)
    return ["start", f"--port={HEAD_PORT}", *arguments[1:]]
