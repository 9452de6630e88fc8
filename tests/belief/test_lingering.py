"""Leads that stay unsettled, and what they do to the stated chance."""

import numpy as np
import pytest
from scipy import integrate, stats

from manyseek.belief.belief import Belief
from manyseek.belief.leads import open_leads
from manyseek.belief.lingering import lingering
from manyseek.mission.mission import Mission, Search
from manyseek.platforms.drone import Drone
from manyseek.report import write_report
from manyseek.report.assumptions import assumptions
from manyseek.report.summary import summary_text
from manyseek.runs.run import RobotRun, Run
from manyseek.sensing.observations import GroundDetection, Observation, Picture, Verdict
from manyseek.sensing.pose import Pose
from manyseek.sim.scenario import Scenario
from manyseek.sim.simulator import Simulation
from manyseek.targets.person import STILL
from manyseek.terrain.grid import Grid
from manyseek.terrain.terrain import Terrain

LEAD = 310.0, 290.0


def field(expected=1, side_m=600, **drone):
    grid = Grid(side_m // 20, side_m // 20, 20.0)
    terrain = Terrain.from_elevation(grid, canopy=np.zeros(grid.shape))
    search = Search(expected_targets=expected, time_limit_min=20)
    return Mission(terrain, [Drone(name="drone", **drone)], (10.0, 10.0), search=search, target=STILL)


def flown(waited_s, seen=LEAD, height_m=80):
    """The whole field, then five frames of one thing, and a frame far from it so much later."""
    lanes = [(x_m, y_m, 80, ()) for x_m in range(50, 600, 100) for y_m in range(0, 640, 40)]
    views = [(seen[0] - 10, seen[1], height_m, (GroundDetection(*seen, 3.3),))] * 5
    pictures = [Picture("down", Pose(x, y, z, 0, -90), 4.0, found) for x, y, z, found in [*lanes, *views, lanes[0]]]
    times_s = [*range(len(pictures) - 1), len(lanes) + waited_s]
    return [Observation("drone", 0, n, float(t), p) for n, (t, p) in enumerate(zip(times_s, pictures, strict=True))]


@pytest.mark.parametrize("lookalikes", [0, 40])
def test_a_team_that_can_settle_nothing_does_not_claim_to_have_searched_however_few_the_lookalikes(lookalikes):
    mission = field(20, 1000, min_height_agl_m=70)
    simulation = Simulation(mission, Scenario(targets=20, lookalikes=lookalikes), "sweep,height_agl_m=70", 0)
    simulation.advance(1200)
    run = simulation.result()
    assert run.score()["found"] == 0
    assert run.belief().detection_chance_if_leads_are_false() > 0.45
    assert run.belief().detection_chance() < 0.2
    assert "No robot can get close enough" in summary_text(run)


def test_a_lingering_leads_chance_is_that_of_direct_integration_over_the_number_of_lookalikes():
    belief = Belief(field(), flown(400))
    cell, searched = belief.mission.grid.cell_at(*LEAD), 1 - belief.unseen
    # One thing was noticed, where `searched` targets and `ratio` times as many look-alikes were to be expected.
    prior = stats.gamma(0.5, scale=2 / 0.5).pdf
    target = integrate.quad(lambda ratio: prior(ratio) * np.exp(-ratio * searched), 0, 60)[0]
    lookalike = integrate.quad(lambda ratio: ratio * prior(ratio) * np.exp(-ratio * searched), 0, 60)[0]
    late = lingering(belief)
    assert belief.probability[cell] == pytest.approx(1 / 3, abs=0.01)
    assert late.chances[late.cells == cell] == pytest.approx(target / (target + lookalike), abs=0.01)


def test_a_lead_costs_little_while_it_is_fresh_and_nothing_once_it_is_rejected():
    mission = field()
    fresh, late = Belief(mission, flown(60)), Belief(mission, flown(400))
    if_false = late.detection_chance_if_leads_are_false()
    assert fresh.detection_chance() == pytest.approx(if_false - 0.1, abs=0.01)
    assert late.detection_chance() < if_false / 3
    assert "Unsettled" not in assumptions(fresh)
    assert f"if none is a target, it is {if_false:.0%}" in assumptions(late)
    late.add(Observation("person", 0, 0, 900.0, Verdict(*LEAD, confirmed=False)))
    assert late.detection_chance() == pytest.approx(if_false, abs=0.01)


def test_a_lingering_lead_lowers_only_its_own_segment():
    belief = Belief(field(), flown(400))
    west = np.broadcast_to(np.arange(30) < 10, (30, 30))
    assert belief.detection_chance(~west) < 0.1
    assert belief.detection_chance(west) == Belief(field(), flown(60)).detection_chance(west) > 0.6


def test_a_report_and_the_cells_beside_it_never_linger():
    on_a_border = 300.0, 290.0
    fresh, late = (Belief(field(), flown(waited_s, on_a_border, 40)) for waited_s in (60, 400))
    assert late.found
    assert late.detection_chance() == pytest.approx(fresh.detection_chance(), abs=1e-3)


def test_a_lead_that_robots_could_reach_is_handed_to_people_once_they_have_failed_to_settle_it():
    [fresh], [late] = (open_leads(Belief(field(), flown(waited_s))) for waited_s in (60, 400))
    assert not (fresh.needs_a_person or fresh.notes)
    assert late.needs_a_person
    assert late.notes == ("Seen 5 times. No close look has settled what it is, so a person must check it.",)


def test_the_page_says_that_a_person_must_check_such_a_lead(tmp_path):
    observations = flown(400)
    drone = RobotRun(np.empty((0, 4)), [(o.time_s, o) for o in observations], "battery", observations[-1].time_s)
    run = Run(field(), "seek", drone.ended_s, {"drone": drone}, observations, [])
    assert "Seen 5 times. No close look has settled" in write_report(run, tmp_path).read_text()
