"""Keeps Ray to itself. Every way of starting Ray goes through here, before Ray is imported.

By default Ray listens on every interface, reports usage, and asks cloud metadata addresses about
the machine at each start. The last has no switch: only a file in HOME turns it off.
"""

import os
import site
from pathlib import Path


def ray_environment(home: Path, *, one_machine: bool) -> dict[str, str]:
    """Makes a private HOME for Ray's processes, and returns the variables that they need."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    variables = {
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),  # packages installed under the real HOME
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # which takes a plain SIGTERM for a crash
        "RAY_worker_niceness": "0",  # at Ray's 15, any busy program makes actors miss their tokens
        # Larger arguments go to the object store, where a restarting actor may not find its
        # settings. Those of 2,000 shops are over Ray's usual 100 KB.
        "RAY_max_direct_call_object_size": str(10 * 1024 * 1024),
        "RAY_AUTH_MODE": "token",
    }
    if one_machine:
        variables["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    return variables


def confine_ray(home: Path, *, one_machine: bool) -> None:
    os.environ.update(ray_environment(home, one_machine=one_machine))


def cluster_token() -> dict[str, str]:
    """The variable that gives the operator's token, if any. Ask before HOME is replaced."""
    if token := os.environ.get("RAY_AUTH_TOKEN"):
        return {"RAY_AUTH_TOKEN": token}
    file = Path(os.environ.get("RAY_AUTH_TOKEN_PATH") or "~/.ray/auth_token").expanduser()
    return {"RAY_AUTH_TOKEN_PATH": str(file.absolute())} if file.is_file() else {}
