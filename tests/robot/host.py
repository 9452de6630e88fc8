"""A peer for test_network.py. Each line in is a number of looks to make, and each line out is its state."""

import dataclasses
import hashlib
import json
import select
import sys
import time
from collections import Counter

from fleet import looks
from missions import small_mission

from manyseek.mission.mission import Radio
from manyseek.robot import keys
from manyseek.robot.link import Link
from manyseek.robot.station import Station
from manyseek.runs.store import Store

name, key_folder, listen, *peers = sys.argv[1:]
keys.check_keys = lambda folder: None  # so that a stranger gets as far as the handshake
mission = dataclasses.replace(small_mission(), radio=Radio(status_period_s=0.25, repair_kbps=500))
with Link(listen, peers, key_folder) as link, Store(":memory:", mission.grid, name) as store:
    station, longest_send_s = Station(mission, link, store), 0.0
    while True:
        station.step(0.02)
        if not select.select([sys.stdin], [], [], 0)[0]:
            continue
        if not (line := sys.stdin.readline().strip()):
            break
        if line == "flood":  # more than any buffer on the way to a frozen peer holds
            for _ in range(400):
                began_s = time.monotonic()
                link.send(bytes(50_000))
                longest_send_s = max(longest_send_s, time.monotonic() - began_s)
                time.sleep(0.002)
        elif count := int(line):
            for look in looks(mission, count, seed=[ord(name), len(station.peer.log)]):
                station.publish(look)
        state = {
            "held": Counter(observation.author for observation in station.peer.log),
            "belief": hashlib.sha256(station.peer.belief.probability.tobytes()).hexdigest(),
            "in_touch": sorted(station.peer.in_touch(station.clock.now_s())),
            "connections": link.connections,
            "longest_send_s": longest_send_s,
        }
        print(json.dumps(state), flush=True)
