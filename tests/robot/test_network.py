"""Peers in network namespaces, over QUIC with mutual TLS, where the kernel drops a fifth of all packets."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from fleet import until

from manyseek.robot.keys import FLEET_FILE, make_keys

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
RULES = """
table ip radio {
    set unheard { type ipv4_addr; }
    chain input {
        type filter hook input priority 0;
        ip saddr @unheard drop
        numgen random mod 100 < 20 counter drop
    }
}
"""


def run(command, **options):
    return subprocess.run(command.split(), check=True, capture_output=True, text=True, **options).stdout


def address(name):
    return f"10.77.0.{ord(name)}"


class Network(ExitStack):
    """Hosts named by one letter each, on a bridge that leads nowhere else."""

    def __init__(self, folder):
        super().__init__()
        self.keys, self.processes = make_keys("abcd", folder / "keys"), {}
        self._prefix = f"manyseek-test-{os.getpid()}-"

    def build(self, names):
        self.names, hub = names, self._make_namespace("hub")
        run(f"ip -n {hub} link add name bridge0 up type bridge")
        for name in names:
            space = self._make_namespace(name)
            run(f"ip -n {hub} link add name to-{name} up master bridge0 type veth peer name radio netns {space}")
            run(f"ip -n {space} address add {address(name)}/24 dev radio")
            run(f"ip -n {space} link set radio up")
            self.nft(name, RULES)

    def _make_namespace(self, name):
        run(f"ip netns add {self._prefix}{name}")
        self.callback(run, f"ip netns delete {self._prefix}{name}")
        return self._prefix + name

    def nft(self, name, script):
        return run(f"ip netns exec {self._prefix}{name} nft -f -", input=script)

    def start(self, names):
        for name in names:
            peers = [address(other) for other in self.names if other != name]
            command = ["ip", "netns", "exec", self._prefix + name, sys.executable, HERE / "host.py"]
            process = subprocess.Popen(
                [*command, name, self.keys[name], address(name), *peers],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=os.environ | {"PYTHONPATH": str(HERE.parent)},
            )
            self.processes[name] = self.enter_context(process)
            self.callback(process.kill)

    def ask(self, name, looks=0):
        print(looks, file=self.processes[name].stdin, flush=True)
        return json.loads(self.processes[name].stdout.readline())

    def cut(self, one, other):
        for name, unheard in (one, other), (other, one):
            self.nft(name, f"add element ip radio unheard {{ {address(unheard)} }}")

    def heal(self):
        for name in self.names:
            self.nft(name, "flush set ip radio unheard")

    def wait_for_agreement(self, names, **held):
        until(lambda: all(self.ask(name)["held"] == held for name in names), 120)
        assert len({self.ask(name)["belief"] for name in names}) == 1


@pytest.fixture
def network(tmp_path):
    if not (shutil.which("ip") and shutil.which("nft")) or os.geteuid():
        pytest.skip("network namespaces need root, iproute2 and nftables")
    with Network(tmp_path) as network:
        yield network


def test_a_partition_heals(network):
    network.build("abc")
    network.start("abc")
    network.ask("a", 10)
    network.wait_for_agreement("abc", a=10)
    network.cut("a", "c")
    network.cut("b", "c")
    until(lambda: not network.ask("c")["connections"])  # long enough for QUIC to give up
    network.ask("a", 30)
    network.ask("c", 20)
    network.wait_for_agreement("ab", a=40)
    assert network.ask("c")["held"] == {"a": 10, "c": 20}
    network.heal()
    network.wait_for_agreement("abc", a=40, c=20)
    assert "counter packets 0 " not in network.nft("c", "list ruleset"), "packets were really lost"


def test_a_chain_relays_and_a_late_joiner_gets_a_dead_robots_observations(network):
    network.build("abcd")
    network.cut("a", "c")
    network.start("abc")
    network.ask("a", 40)
    network.ask("c", 25)
    network.wait_for_agreement("abc", a=40, c=25)
    assert "c" not in network.ask("a")["in_touch"] and network.ask("a")["connections"] <= 1
    network.processes["a"].kill()
    network.cut("b", "d")
    network.start("d")
    network.wait_for_agreement("cd", a=40, c=25)


def test_a_frozen_peer_stalls_nobody(network):
    network.build("abc")
    network.start("abc")
    until(lambda: network.ask("a")["in_touch"] == ["b", "c"], 120)
    network.processes["c"].send_signal(signal.SIGSTOP)
    assert network.ask("a", "flood")["longest_send_s"] < 2.5  # a send that waited for it would take 4 s or more
    network.ask("a", 30)
    network.ask("b", 30)
    network.wait_for_agreement("ab", a=30, b=30)
    network.processes["c"].send_signal(signal.SIGCONT)
    network.wait_for_agreement("abc", a=30, b=30)


def test_a_peer_without_the_fleets_certificate_gets_and_gives_nothing(network, tmp_path):
    network.build("abx")
    network.keys |= make_keys("x", tmp_path / "other fleet")
    shutil.copy(network.keys["a"] / FLEET_FILE, network.keys["x"])  # it trusts the fleet, so only the fleet can refuse
    network.start("abx")
    network.ask("x", 10)
    network.ask("a", 10)
    network.wait_for_agreement("ab", a=10)
    time.sleep(4)  # it dials, and is dialled, every second
    assert (network.ask("x")["held"], network.ask("x")["in_touch"]) == ({"x": 10}, [])
    assert [network.ask(name)["held"] for name in "ab"] == [{"a": 10}] * 2
