"""Hosts on a bridge, any of which can lose its packets to any other. Use it only `isolated`."""

import itertools
import subprocess
from collections.abc import Iterable
from ipaddress import IPv4Network
from pathlib import Path

import psutil

from sim.harness.machine import Machine
from sim.harness.server import ServerFault
from sim.scenarios.partitions.isolation import NEW_PROCESSES

SUBNET = IPv4Network("10.87.0.0/24")
OUTSIDE = "outside"  # the scenario itself: the shop, the users and their webhooks
OWN_FOLDER = "/run/host"  # a different one on each host

Flow = tuple[str, str]  # a sender and a receiver

_NOBODY = "02:00:00:00:00:ff"
# The shell stays, as the host's first process, to collect orphans.
_BOOT = f'mount --bind "$0" {OWN_FOLDER} && echo up && {{ sleep infinity & wait; }}'


class Network:
    def __init__(self, hosts: Iterable[str], folder: Path) -> None:
        self._numbers = {name: number for number, name in enumerate([OUTSIDE, *hosts], 1)}
        self.names = list(self._numbers)
        self._dropped: set[Flow] = set()
        self._booted: list[subprocess.Popen[bytes]] = []
        Path(OWN_FOLDER).mkdir()
        _ip(OUTSIDE, f"link add name eth0 address {self._mac(OUTSIDE)} type bridge")
        self._configure(OUTSIDE)
        self.machines = {name: self._add(name, folder / name) for name in self.names[1:]}
        self._address_frames(itertools.permutations(self.names, 2))

    def address(self, name: str) -> str:
        return str(SUBNET[self._numbers[name]])

    def drop_only(self, flows: Iterable[Flow]) -> None:
        """From now on these vanish, with no error to their sender, and all others arrive."""
        before, self._dropped = self._dropped, set(flows)
        self._address_frames(before ^ self._dropped)

    def is_reachable(self, name: str) -> bool:
        return not {(OUTSIDE, name), (name, OUTSIDE)} & self._dropped

    def _address_frames(self, flows: Iterable[Flow]) -> None:
        """Neighbours are fixed, so that no failing ARP gives a cut away."""
        for sender, own in itertools.groupby(sorted(flows), key=lambda flow: flow[0]):
            _ip(sender, *map(self._neighbour, own))

    def _neighbour(self, flow: Flow) -> str:
        mac = _NOBODY if flow in self._dropped else self._mac(flow[1])
        return f"neigh replace {self.address(flow[1])} lladdr {mac} dev eth0 nud permanent"

    def _mac(self, name: str) -> str:
        return f"02:00:00:00:00:{self._numbers[name]:02x}"

    def _configure(self, name: str) -> None:
        address = f"address add {self.address(name)}/{SUBNET.prefixlen} dev eth0"
        _ip(name, address, "link set eth0 up", "link set lo up")

    def _add(self, name: str, folder: Path) -> Machine:
        """A host sees only its own processes, since Ray finds its node by looking through them."""
        _ip(OUTSIDE, f"netns add {name}")
        peer = f"peer name eth0 address {self._mac(name)} netns {name}"
        _ip(OUTSIDE, f"link add name {name} type veth {peer}", f"link set {name} master eth0 up")
        self._configure(name)
        folder.mkdir(parents=True)
        boot = [
            "ip",
            "netns",
            "exec",
            name,
            "unshare",
            *NEW_PROCESSES,
            "sh",
            "-c",
            _BOOT,
            str(folder),
        ]
        booted = subprocess.Popen(boot, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        self._booted.append(booted)
        if not (booted.stdout and booted.stdout.readline()):
            raise ServerFault(f"the host {name} could not be made")
        (first,) = psutil.Process(booted.pid).children()
        enter = ("nsenter", f"--target={first.pid}", "--net", "--mount", "--pid", "--wd")
        return Machine(self.address(name), enter)


def _ip(host: str, *commands: str) -> None:
    where = [] if host == OUTSIDE else ["-netns", host]
    subprocess.run(["ip", *where, "-batch", "-"], input="\n".join(commands), text=True, check=True)
