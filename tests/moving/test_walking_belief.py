"""The belief about targets that move."""

import copy
import dataclasses
import math
from datetime import UTC, datetime

import numpy as np
import pytest
from msgspec.structs import replace
from walking import frame, lanes, state, walking_mission, watched

from manyseek.agent.peer import Peer
from manyseek.agent.reports import new_reports
from manyseek.belief.belief import Belief
from manyseek.belief.leads import open_leads
from manyseek.runs.finds import finds
from manyseek.sensing.observations import Observation, Sighting, Stamp, Verdict, Withdrawal
from manyseek.sim.scenario import Scenario
from manyseek.sim.world import World
from manyseek.targets.intruder import Intruder
from manyseek.targets.person import STILL

MISSION = walking_mission()
START = 300.0, 400.0


def said(time_s, content):
    return Observation("people", 0, round(time_s), float(time_s), content)


def reports_of(observations, mission=MISSION):
    peer, reports = Peer(mission, "station"), []
    for observation in observations:
        peer.take(observation)
        reports += new_reports(peer, observation.time_s, reports)
    return peer.belief, reports


def test_the_chance_if_still_is_that_of_a_mission_whose_targets_are_still():
    looks = lanes([300, 400, 500], 1000)
    mixed, still = Belief(MISSION, looks), Belief(dataclasses.replace(MISSION, target=STILL), looks)
    assert mixed.detection_chance_if_still() == still.detection_chance() > mixed.detection_chance_if_walking() > 0.15
    assert mixed.detection_chance() == pytest.approx(
        (still.detection_chance() + mixed.detection_chance_if_walking()) / 2
    )
    assert still.detection_chance_if_walking() is None and not still.walking_at(1e4).any()


def test_searched_ground_fills_again_and_no_walker_is_lost():
    belief, strip = Belief(MISSION, lanes([500] * 2, 1000)), np.tile(np.abs(np.arange(50) - 24.5) < 2, (50, 1))
    before = belief.probability[strip.ravel()].sum(), belief.detection_chance_if_walking(strip), belief.remaining
    chance, foreseen = belief.detection_chance(), belief.walking_at(3000)
    belief.advance(3000)
    assert belief.probability[strip.ravel()].sum() > 1.25 * before[0]
    assert belief.detection_chance_if_walking(strip) < 0.25 and before[1] > 0.55
    assert (belief.remaining, belief.detection_chance()) == (before[2], chance)
    assert np.array_equal(foreseen, belief.walking_at(3000))
    assert belief.unreported().sum() == pytest.approx(belief.remaining, rel=0.02)
    assert belief.block_remaining.sum() == pytest.approx(belief.remaining, rel=0.02)


def share_of_true_walkers_noticed(mission, looks, count=400):
    world = World(mission, Scenario(targets=count, false_alarm_scale=0), np.random.default_rng(1))
    model = mission.sensors["down"].detector.changed(position_error_m=0.5, aim_error_deg=0)
    noticed, rng = set(), np.random.default_rng(2)
    for look in looks:
        world.advance(look.time_s)
        picture = world.photograph("down", mission.sensors["down"], model, look.content.pose, rng)
        places = np.array(world.truth.places_at(look.time_s))
        noticed |= {np.hypot(*(places - (each.x_m, each.y_m)).T).argmin() for each in picture.detections}
    return len(noticed) / count


@pytest.mark.slow
@pytest.mark.parametrize("cover", [0, 0.5])
def test_the_chance_if_walking_is_the_share_of_true_walkers_that_the_same_flight_notices(cover):
    mission = walking_mission(share=1, canopy=np.full((50, 50), cover))
    looks = lanes([60, 180, 300, 420, 540, 660, 780, 900], 1000)
    true_share = share_of_true_walkers_noticed(mission, looks)
    assert Belief(mission, looks).detection_chance_if_walking() == pytest.approx(true_share, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("slope", [0.5, 1.2])
def test_walkers_whom_a_slope_slows_or_strands_do_not_come_out_of_cover_any_sooner(slope):
    elevation_m = np.broadcast_to(slope * np.maximum(np.arange(10, 600, 20.0) - 60, 0), (30, 30))
    mission = walking_mission(30, share=1, elevation_m=elevation_m, canopy=np.full((30, 30), 0.8))
    level = (look.content.pose for look in lanes([60, 180, 300, 420, 540] * 4, 600))
    looks = [frame(4 * n, p.x_m, p.y_m, height_m=60 + slope * (p.x_m - 60)) for n, p in enumerate(level)]
    true_share = share_of_true_walkers_noticed(mission, looks, 880)
    assert Belief(mission, looks).detection_chance_if_walking() == pytest.approx(true_share, abs=0.05)


def test_a_lead_that_lingers_may_be_a_walker_who_has_stopped():
    searched, stays = lanes([60, 180, 300, 420], 1000), watched(START, 0, 420, 440, speed_mps=0)
    fresh, late = (Belief(MISSION, [*searched, *stays, frame(time_s, 60, 0)]) for time_s in (444, 800))
    assert late.detection_chance_if_walking() < 0.6 * fresh.detection_chance_if_walking()
    assert late.detection_chance_if_leads_are_false() >= fresh.detection_chance()


def test_someone_who_walks_past_is_one_find_with_a_heading_and_one_report():
    belief, reports = reports_of(watched(START, 60, 0, 400))
    [track], [find], [report] = belief.tracks, finds(belief, reports), reports
    assert report.time_s < 40 and track.is_find and track.moves > 0.99 and not belief.leads
    assert track.heading_deg == pytest.approx(60, abs=20) and track.speed_mps == pytest.approx(0.9)
    truth = np.add(START, 0.9 * 460 * np.array([math.sin(math.pi / 3), 0.5]))
    assert math.dist(track.at(460).place, truth) < 25 and track.at(400).radius_m < 25 < track.at(460).radius_m < 80
    assert (find.place.name, find.first, find.status) == (track.name, report, "reported")
    belief.advance(460)
    assert belief.found == {MISSION.grid.cell_at(*track.at(460).place)}


def test_two_who_walk_together_are_two_finds():
    pairs = zip(watched(START, 90, 0, 200), watched((300, 425), 90, 0, 200, seed=1), strict=True)
    both = [
        replace(a, content=replace(a.content, detections=a.content.detections + b.content.detections)) for a, b in pairs
    ]
    belief, reports = reports_of(both)
    assert [track.is_find for track in belief.tracks] == [True, True] and len(reports) == 2


def test_a_find_that_is_seen_again_on_its_way_is_not_new_but_one_far_off_is():
    first = watched(START, 90, 0, 60)
    assert len(reports_of(first + watched((435, 400), 90, 150, 210))[1]) == 1
    assert len(reports_of(first + watched((800, 800), 90, 150, 210))[1]) == 2


def test_a_find_that_rests_and_then_walks_off_stays_one_find_and_leaves_nothing_behind():
    resting = watched(START, 0, 0, 60, speed_mps=0, height_m=40)
    belief, [report] = reports_of(resting)
    [track] = belief.tracks
    assert 0.05 < track.moves < 0.3 and not track.has_moved
    belief, reports = reports_of(resting + watched(START, 0, 60, 300))
    assert reports == [report] and [each.name for each in belief.tracks] == [track.name]
    assert len(belief.found) == 1 and belief.probability[report.cell] < 0.01
    assert [(find.status, find.first) for find in finds(belief, reports)] == [("reported", report)]


@pytest.mark.parametrize("share", [1 / 3, 1])
def test_a_thing_that_never_moves_is_not_reported_from_afar_even_on_searched_ground(share):
    mission, searched = walking_mission(share=share), lanes([300], 1000)
    belief, reports = reports_of(searched + watched(START, 0, 400, 900, speed_mps=0), mission)
    assert not reports and belief.leads


def test_looking_where_a_find_has_not_gone_moves_it_elsewhere():
    seen = watched(START, 0, 0, 40, speed_mps=0)
    mission, looks = walking_mission(share=1), [frame(time_s, *START) for time_s in range(200, 240, 4)]

    def near(observations):
        where = Belief(mission, observations).tracks[0].at(240)
        return where.weights[np.abs(where.points - START).max(axis=1) < 50].sum()

    assert near(seen) > 0.5 and near(seen + looks) < 0.15


def test_a_person_who_reaches_a_find_ends_the_following():
    walk = watched(START, 90, 0, 100)
    belief, reports = reports_of(walk)
    belief.add(said(400, Verdict(620.0, 380.0, True, about=belief.tracks[0].name)))
    [track], [find] = belief.tracks, finds(belief, reports)
    assert track.reached and track.at(4000).place == (620, 380) and belief.found == {MISSION.grid.cell_at(620, 380)}
    assert (find.status, find.first) == ("confirmed", reports[0])


def test_a_lead_on_a_walker_moves_with_it():
    mission = walking_mission(share=1, expected=0.05)
    belief = Belief(dataclasses.replace(mission, search=mission.search.model_copy(update={"report_at": 0.999999})))
    belief.extend(watched(START, 90, 0, 20))
    belief.advance(70)
    [lead], [cell] = open_leads(belief), belief.leads
    assert lead.x_m > START[0] + 35 and lead.cell == cell and lead.notes[0].startswith("Moving.")


def test_a_sighting_spreads_from_its_own_time_and_leaves_the_chance_alone():
    now_s = datetime(2026, 5, 1, 12, tzinfo=UTC).timestamp()
    looks = lanes([900], 1000, now_s - 7200)

    def with_sighting(when):
        return Belief(MISSION, [*looks, said(now_s, Sighting(*START, stamp=Stamp("a", 1, when)))])

    fresh, old = with_sighting(""), with_sighting("2026-05-01T13:50:00+02:00")
    assert fresh.tracks[0].at(now_s).radius_m < 40 and 300 < old.tracks[0].at(now_s).radius_m < 600
    assert old.detection_chance_if_walking() == Belief(MISSION, looks).detection_chance_if_walking()
    old.add(said(now_s + 1, Withdrawal(stamp=Stamp("a", 2))))
    assert not old.tracks


def test_the_clock_and_a_gap_of_days_or_decades_do_not_matter():
    def chance(start_s, gap_s):
        looks = lanes([300, 400], 1000, start_s) + lanes([300, 400], 1000, start_s + gap_s)
        return Belief(MISSION, looks).detection_chance_if_walking()

    once = Belief(MISSION, lanes([300, 400], 1000)).detection_chance_if_walking()
    assert chance(1.8e9, 1000) == chance(0, 1000)
    for gap_s in 3 * 86400 + 5000, 1.8e9 + 3000:  # by then, the second flight meets others
        assert 1.65 * once < chance(0, gap_s) < 1.9 * once


def test_a_record_that_is_dated_ahead_of_the_clock_waits_for_its_time():
    walk, ahead = watched(START, 90, 0, 100), frame(1e6, *START, [START])
    expected, belief = Belief(MISSION, walk), Belief(MISSION, [ahead, *walk[:5]])
    assert belief.remaining and belief.time_s == 1e6  # as after a restart, before it has read its clock
    belief.set_clock(100)
    belief.extend(walk[5:])
    assert (belief.time_s, belief.tracks, belief.found) == (96, expected.tracks, expected.found)
    belief.set_clock(1e6)
    assert state(belief) == state(Belief(MISSION, [*walk, ahead]))


def test_a_find_that_stops_in_shelter_stays_a_find_there():
    hovering = [frame(time_s, 390, 400) for time_s in range(100, 220, 4)]
    [track] = Belief(MISSION, watched(START, 90, 0, 100) + hovering).tracks
    where = track.at(220)
    is_near = np.abs(where.points - (410, 400)).max(axis=1) < 40
    assert track.is_find and where.weights[is_near].sum() > 0.3 > where.weights[is_near] @ where.in_the_open[is_near]


def test_two_whose_paths_cross_keep_their_own_tracks():
    pairs = zip(watched(START, 60, 0, 200), watched((300, 490), 120, 0, 200, seed=1), strict=True)
    both = [
        replace(a, content=replace(a.content, detections=a.content.detections + b.content.detections))
        for a, b in pairs
        if not 88 < a.time_s < 112  # they meet unseen
    ]
    belief, reports = reports_of(both)
    turns = sorted((track.first_place[1] > 445, track.seen_place[1] > 445) for track in belief.tracks)
    assert len(reports) == 2 and turns == [(False, True), (True, False)]


def test_intruders_come_in_over_time_from_the_edge():
    belief = Belief(walking_mission(100, target=Intruder(arrivals_per_hour=6)), [frame(0, 1000, 1000)])
    assert belief.remaining < 0.06
    belief.advance(300)
    by_cell = belief.probability.reshape(100, 100)
    assert belief.remaining == pytest.approx(0.5, abs=0.07) and by_cell[30:70, 30:70].sum() < 0.002
    belief.advance(50 * 3600)
    assert 3.5 < belief.remaining < 6.5 and belief.detection_chance() == 0  # they stay for about 50 minutes


@pytest.mark.parametrize("target", [None, Intruder()], ids=["walkers", "intruders"])
def test_any_order_of_arrival_and_any_reading_meanwhile_give_the_same_belief(target):
    mission, rng = walking_mission(target=target), np.random.default_rng(0)
    records = watched(START, 0, 1, 40, 0, 40) + watched(START, 45, 41, 200) + watched((600, 200), 0, 2, 80, 0)
    records += [frame(3 + 4 * n, *place, [place + 20]) for n, place in enumerate(rng.uniform(100, 900, (60, 2)))]
    records += [said(50, Sighting(600.0, 230.0)), said(150, Verdict(600.0, 200.0, False))]
    expected = Belief(mission, sorted(records, key=lambda record: record.order))
    belief = Belief(mission)
    for count, index in enumerate(rng.permutation(len(records))):
        belief.add(records[index])
        if count % 3 == 0:
            state(belief)
        if count == 70:
            belief = copy.deepcopy(belief)
    assert expected.found and state(belief) == state(expected)


def kalman_forecast(observations, time_s):
    """A textbook filter for nearly constant velocity, which is told which detections are the walker's."""
    rows = [(o.time_s, d.x_m, d.y_m) for o in observations for d in o.content.detections]
    mean, covariance, last_s = np.array([rows[0][1:], (0, 0)]), np.diag([1e4, 0.4]), rows[0][0]
    for seen_s, *place in rows:
        step_s, last_s = seen_s - last_s, seen_s
        move, noise = np.array([[1, step_s], [0, 1]]), [[step_s**3 / 3, step_s**2 / 2], [step_s**2 / 2, step_s]]
        mean, covariance = move @ mean, move @ covariance @ move.T + 0.004 * np.array(noise)
        gain = covariance[:, 0] / (covariance[0, 0] + 3.3**2)
        mean, covariance = mean + np.outer(gain, place - mean[0]), covariance - np.outer(gain, covariance[0])
    return mean[0] + (time_s - last_s) * mean[1]


@pytest.mark.slow
def test_forecasts_of_true_walkers_are_as_good_as_a_kalman_filters_and_their_regions_hold():
    mission, rows = walking_mission(100, share=1), []
    camera = mission.sensors["down"]
    for seed in range(150):
        rng, seen = np.random.default_rng(seed), []
        world = World(mission, Scenario(targets=1, false_alarm_scale=0), rng)
        for time_s in range(0, 100, 4):
            world.advance(time_s)
            above = frame(time_s, *world.truth.places_at(time_s)[0])
            picture = world.photograph("down", camera, camera.detector, above.content.pose, rng)
            seen.append(replace(above, content=picture))
        world.advance(200)
        for track in (track for track in Belief(mission, seen).tracks if track.is_find):
            [place], where = world.truth.places_at(200), track.at(200)
            rows.append((math.dist(where.place, place), math.dist(kalman_forecast(seen, 200), place), where.radius_m))
    ours_m, kalmans_m, radii_m = np.transpose(rows)
    assert len(rows) > 80 and ours_m.mean() < 1.05 * kalmans_m.mean()
    assert np.mean(ours_m <= radii_m) >= 0.9 and np.mean(ours_m <= radii_m / 2) < 0.9
