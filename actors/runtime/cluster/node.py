"""Runs Ray's own command line under the safe start-up, for the nodes of a cluster."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from platformdirs import user_state_path

from actors.runtime.cluster.restarting import keep_running
from actors.runtime.environment import cluster_token, ray_environment
from lowtide.errors import UserError

HEAD_PORT = 6380  # Ray's own choice is Redis's port

# What `ray up` leaves in the real HOME for the head, which starts the workers.
_LAUNCHER_FILES = (".ray", ".ssh", "ray_bootstrap_key.pem")

TIMINGS = {
    # Ray takes 15 s or more to give a node up, and its actors stand still until then.
    "RAY_health_check_period_ms": "500",
    "RAY_health_check_timeout_ms": "1500",
    "RAY_health_check_failure_threshold": "4",
    # A node would end after a minute without the head, though its actors work on without one.
    "RAY_gcs_rpc_server_reconnect_timeout_s": str(7 * 24 * 3600),
    # After a long cut TCP resends only every two minutes, while a new connection works at once.
    "RAY_grpc_client_keepalive_time_ms": "10000",
    "RAY_grpc_client_keepalive_timeout_ms": "10000",
}
"""For every process of a cluster, gateways too. The operator's own values win."""


def become_ray_command(arguments: Sequence[str], *, one_machine: bool, restart: bool) -> NoReturn:
    if restart and list(arguments[:1]) != ["start"]:
        raise UserError("--restart goes only with `start`")
    home = user_state_path("lowtide") / "ray"
    safe = cluster_token() | ray_environment(home, one_machine=one_machine)
    (Path.home() / ".ray").mkdir(mode=0o700, exist_ok=True)  # where a new token is written
    for name in _LAUNCHER_FILES:
        if (Path.home() / name).exists() and not (home / name).is_symlink():
            (home / name).symlink_to(Path.home() / name)
    command = [sys.executable, "-P", "-m", "ray.scripts.scripts", *_with_defaults(arguments)]
    environment = TIMINGS | dict(os.environ) | safe
    if restart:
        sys.exit(keep_running([*command, "--block"], environment))
    os.execve(sys.executable, command, environment)


def _with_defaults(arguments: Sequence[str]) -> list[str]:
    """Of an option that is given twice Ray takes the last, so the operator's own wins."""
    if "--head" not in arguments or arguments[0] != "start":
        return list(arguments)
    return ["start", f"--port={HEAD_PORT}", *arguments[1:]]
