"""One member of the network: it holds a log and a belief, and trades observations with the others."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence

from manyseek.agent import wire
from manyseek.agent.events import Broadcast, Command, Keep
from manyseek.agent.log import Log
from manyseek.belief.belief import Belief
from manyseek.mission.mission import Mission
from manyseek.mission.route import Waypoint
from manyseek.policies.policy import Teammate
from manyseek.sensing.observations import Content, Look, Observation, Order, RegionReading
from manyseek.sensing.pose import Pose
from manyseek.sensing.sensors import RegionSensor

_BATCH_BYTES = 1000  # long messages seldom cross a poor radio
_IN_TOUCH_PERIODS = 4  # a peer heard within this many status periods is worth asking


class Peer:
    """A robot's Agent has one, and an operator's station is one. Nobody leads and nobody waits."""

    def __init__(self, mission: Mission, name: str, boot: int = 0, held: Iterable[Observation] = ()) -> None:
        self.mission = mission
        self.name = name
        self.boot = boot
        self.log = Log()
        self.belief = Belief(mission)
        self.teammates: dict[str, Teammate] = {}
        self.dropped: Counter[wire.DropReason] = Counter()
        self._latest_order: Observation | None = None
        self._statuses: dict[str, tuple[float, wire.Status]] = {}
        self._asked_s: dict[str, float] = {}
        self._repair_free_s = -float("inf")  # when the repair budget is whole again
        for observation in held:
            self.take(observation)

    @property
    def recalled(self) -> bool:
        return self._latest_order is not None and self._latest_order.content == Order("recall")

    def take(self, observation: Observation) -> bool:
        """Add an observation to the log and the belief. False if it was held already."""
        if observation in self.log:
            return False
        self._check(observation.content)
        try:
            self.belief.add(observation)
        except (ValueError, zlib.error) as error:
            raise wire.Dropped("malformed") from error
        self.log.add(observation)
        latest = self._latest_order
        if isinstance(observation.content, Order) and (latest is None or observation.order > latest.order):
            self._latest_order = observation
        return True

    def publish(self, time_s: float, content: Content) -> list[Command]:
        """Make an observation of one's own."""
        observation = Observation(self.name, self.boot, self.log.next_sequence(self.name, self.boot), time_s, content)
        self.take(observation)
        return [Keep(observation), self._broadcast(wire.Observations([observation]))]

    def status(
        self, time_s: float, pose: Pose | None = None, intent: Sequence[Waypoint] = (), active: bool = False
    ) -> Broadcast:
        """Send this every `radio.status_period_s`: it is also what gets gaps filled."""
        asks = self._choose_helper(time_s) if self.mission.radio.repair_kbps else None
        holdings = self.log.holdings() if self.mission.radio.repair_kbps else []
        return self._broadcast(wire.Status(pose, list(intent[: wire.MAX_INTENT_WAYPOINTS]), active, holdings, asks))

    def receive(self, time_s: float, data: bytes) -> list[Command]:
        """Bad messages are counted in `dropped` and change nothing else."""
        commands: list[Command] = []
        try:
            message = wire.decode(data, self.mission.identity)
            if isinstance(message.body, wire.Observations):
                for observation in message.body.items:
                    if self.take(observation):
                        commands.append(Keep(observation))
            elif message.sender != self.name:
                commands += self._hear_status(time_s, message.sender, message.body)
        except wire.Dropped as dropped:
            self.dropped[dropped.reason] += 1
        return commands

    def _hear_status(self, time_s: float, sender: str, status: wire.Status) -> list[Command]:
        if status.pose is not None and sender in self.mission.motions:
            grid = self.mission.grid
            for waypoint in status.intent:
                on_map = grid.contains(waypoint.x_m, waypoint.y_m)
                if not on_map or (waypoint.rectangle and not waypoint.rectangle.fits(grid)):
                    raise wire.Dropped("out of range")
            robot = self.mission.robot(sender)
            self.teammates[sender] = Teammate(robot, time_s, status.pose, status.intent, status.active)
        self._statuses[sender] = time_s, status
        return self._repair(time_s, status) if status.asks == self.name else []

    def _choose_helper(self, time_s: float) -> str | None:
        """Of the peers in touch that hold something new, the one asked longest ago."""
        since_s = time_s - _IN_TOUCH_PERIODS * self.mission.radio.status_period_s
        in_touch = [name for name, (heard_s, _) in self._statuses.items() if heard_s >= since_s]
        for name in sorted(in_touch, key=lambda name: self._asked_s.get(name, -1.0)):
            if self.log.lacks_any_of(self._statuses[name][1].holdings):
                self._asked_s[name] = time_s
                return name
        return None

    def _repair(self, time_s: float, status: wire.Status) -> list[Command]:
        """Send what the asker lacks, until one status period's worth of budget is spent."""
        radio = self.mission.radio
        self._repair_free_s = max(self._repair_free_s, time_s)
        batches: list[list[Observation]] = []
        batch_bytes = _BATCH_BYTES
        for observation in self.log.missing_from(status.holdings) if radio.repair_kbps else ():
            if self._repair_free_s >= time_s + radio.status_period_s:
                break
            size = len(wire.encode(observation))
            if batch_bytes + size > _BATCH_BYTES:
                batches.append([])
                batch_bytes = 0
            batches[-1].append(observation)
            batch_bytes += size
            self._repair_free_s += size * 8 / (1000 * radio.repair_kbps)
        return [self._broadcast(wire.Observations(batch)) for batch in batches]

    def _check(self, content: Content) -> None:
        grid, sensors = self.mission.grid, self.mission.sensors
        if isinstance(content, Look):
            usable = content.sensor in sensors and content.window.fits(grid)
        elif isinstance(content, RegionReading):
            usable = isinstance(sensors.get(content.sensor), RegionSensor) and content.rectangle.fits(grid)
        else:
            usable = isinstance(content, Order) or grid.contains(content.x_m, content.y_m)
        if not usable:
            raise wire.Dropped("out of range")

    def _broadcast(self, body: wire.Observations | wire.Status) -> Broadcast:
        return Broadcast(wire.encode(wire.Message(wire.WIRE_VERSION, self.mission.identity, self.name, body)))
