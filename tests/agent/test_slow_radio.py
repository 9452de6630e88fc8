"""Long messages seldom cross a slow radio, so a backlog must cross it in small ones."""

import numpy as np
from missions import small_mission

from manyseek.agent.peer import Peer
from manyseek.sensing.observations import Look
from manyseek.sensing.pose import Pose


def test_a_backlog_crosses_in_small_messages_that_stand_alone_and_are_safe_to_repeat():
    mission, rng = small_mission(), np.random.default_rng(0)
    holder, asker = Peer(mission, "drone-1"), Peer(mission, "drone-2")
    for time_s in range(60):
        pose = Pose(*rng.uniform(100, 500, 2).tolist(), 620.0, 0.0, -90.0)
        cells = mission.sensors["down"].footprint(mission.terrain, pose)
        holder.publish(float(time_s), Look.of(mission.grid, "down", pose, cells, rng.random(len(cells))))
    asker.receive(60.0, holder.status(60.0).data)
    messages = [command.data for command in holder.receive(60.0, asker.status(60.0).data)]

    assert len(messages) > 5 and max(map(len, messages)) < 1100
    assert all(Peer(mission, "drone-2").receive(61.0, message) for message in messages)
    for index in rng.permutation(3 * len(messages)):
        asker.receive(61.0, messages[index % len(messages)])
    assert len(asker.log) == 60 and np.array_equal(asker.belief.probability, holder.belief.probability)
