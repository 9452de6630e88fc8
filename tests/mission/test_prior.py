import numpy as np
import pytest
from map_files import CENTER, places_of, position, write_map, write_mission, write_raster
from shapely import LineString, box

from manyseek.errors import InputError
from manyseek.mission.file import load_mission

HALVES = {"West": box(-400, -400, 0, 400), "East": box(0, -400, 400, 400)}
TRAIL = '[[prior.near]]\nfile = "trail.json"\nwithin_m = 40\nweight = 4'


def chances(mission):
    return mission.target_share.reshape(mission.grid.shape) * (1 - mission.search.outside_share)


def with_segments(folder, prior, shapes=HALVES, names=""):
    write_map(folder / "map.json", shapes)
    return load_mission(write_mission(folder, f"[prior]\n{prior}", area=f'file = "map.json"\n{names}'))


@pytest.mark.parametrize("detail", ["", TRAIL])
@pytest.mark.parametrize("rings", ["[80, 200, 300, 390]", "{ 95 = 390, 25 = 80, 50 = 200, 75 = 300 }"])
def test_rings_hold_the_shares_that_they_are_said_to(tmp_path, rings, detail):
    write_map(tmp_path / "trail.json", {"Trail": LineString([(-500, 30), (500, 60)])})
    prior = f'[prior]\nlast_seen = "{position(7, -4)}"\nrings_m = {rings}\n{detail}'
    mission = load_mission(write_mission(tmp_path, prior, terrain="cell_m = 10"))
    east_m, north_m = places_of(mission.grid)
    away_m = np.hypot(east_m - 7, north_m + 4)
    held = [chances(mission)[away_m <= radius_m].sum() for radius_m in (80, 200, 300, 390)]
    assert held == pytest.approx([0.25, 0.5, 0.75, 0.95], abs=0.01)


def test_what_the_rings_put_beyond_the_area_is_the_chance_of_being_outside(tmp_path):
    prior = f'[prior]\nlast_seen = "{position(400, 0)}"\nrings_m = [50, 100, 150, 200]'
    assert load_mission(write_mission(tmp_path, prior)).search.outside_share == pytest.approx(0.5, abs=0.02)
    assert load_mission(write_mission(tmp_path, f"{prior}\n[search]\noutside_share = 0")).search.outside_share == 0


@pytest.mark.parametrize(
    ("prior", "cause"),
    [
        (f'last_seen = "{CENTER}"\nrings_m = [0.4, 0.9, 2.1]', "not kilometres"),
        (f'last_seen = "{CENTER}"\nrings_m = [300, 200, 900]', "wider"),
        (f'last_seen = "{CENTER}"\nrings_m = [300]', "list the 25, 50, 75"),
        ("rings_m = [100, 200, 300]", "needs last_seen"),
        ('last_seen = "46.9, 114"', "Check the position"),
        ('last_seen = "0, -24"', "Check the position"),
        ("segments = { West = 0.5 }", "name a map file"),
    ],
)
def test_a_prior_that_makes_no_sense(tmp_path, prior, cause):
    with pytest.raises(InputError, match=cause):
        load_mission(write_mission(tmp_path, f"[prior]\n{prior}"))


@pytest.mark.parametrize(
    "prior",
    [
        "segments = { West = 0.6, East = 0.3 }",
        'segments = { west = "60%", EAST = "30 %" }',
        "segments = { West = 60, East = 30, ROW = 10 }",
        "segments = { West = 0.6 }\n[search]\noutside_share = 0.1",
        f'segments = {{ West = 0.6, East = 0.3 }}\nlast_seen = "{position(300, 0)}"',
        'segments_file = "poa.csv"',
    ],
)
def test_segments_hold_their_probabilities(tmp_path, prior):
    (tmp_path / "poa.csv").write_text("Day 1\nRegion;POA (%)\nWest;60,0\nEast;30\nRest of world;10\nTotal;100\n")
    mission = with_segments(tmp_path, prior)
    assert [chances(mission)[:, :20].sum(), chances(mission)[:, 20:].sum()] == pytest.approx([0.6, 0.3])
    assert [(name, round(outline.centroid.x)) for name, outline in mission.segments] == [("West", 200), ("East", 600)]


def test_segments_within_a_larger_area_leave_it_the_rest(tmp_path):
    shapes = {"All": box(-400, -400, 400, 400), "Gully": box(-400, -400, -200, 900)}
    mission = with_segments(tmp_path, "segments = { Gully = 0.7 }", shapes, 'names = "All"')
    assert chances(mission)[:, :10].sum() == pytest.approx(0.7) and mission.search.outside_share == 0
    assert mission.segments[0].outline.area == pytest.approx(200 * 800, rel=1e-3)


@pytest.mark.parametrize(
    ("prior", "cause"),
    [
        ("segments = { West = 6, East = 3 }", "add up to 9"),
        ("segments = { West = 0.6, East = 0.3 }\n[search]\noutside_share = 0.4", "add up to 130%"),
        ("segments = { West = 0.3, East = 0.3, ROW = 0.1 }", "add up to 70%"),
        ('segments = { West = "0.6%", East = "0.4%" }', "only 1.0%"),
        ("segments = { West = 0.5, WEST = 0.5 }", "twice"),
        ("segments = { Westt = 0.6 }", "Did you mean 'West'"),
        ("segments = { West = 0 }", "above zero"),
        ('segments = { West = "most%" }', "segments.West"),
    ],
)
def test_probabilities_that_do_not_add_up(tmp_path, prior, cause):
    with pytest.raises(InputError, match=cause):
        with_segments(tmp_path, prior)


def test_ground_near_a_trail_weighs_more(tmp_path):
    write_map(
        tmp_path / "trail.json",
        {"Trail": LineString([(-900, 0), (900, 0)]), "Beyond": LineString([(0, 420), (0, 900)])},
    )
    weights = chances(load_mission(write_mission(tmp_path, TRAIL)))
    np.testing.assert_allclose(weights[:, 5] / weights.min(), [1] * 18 + [4] * 4 + [1] * 18)
    assert weights[39, 20] == pytest.approx(4 * weights.min())


def test_a_raster_prior_keeps_its_place_and_some_weight_stays_everywhere(tmp_path):
    write_raster(
        tmp_path / "p.tif",
        lambda east_m, north_m: np.maximum(north_m + 200, 0),
        crs="EPSG:4326",
        pixel=0.0001,
        pixels=150,
    )
    mission = load_mission(write_mission(tmp_path, '[prior]\nraster = "p.tif"'))
    expected = np.maximum(places_of(mission.grid)[1] + 200, 0)
    np.testing.assert_allclose(chances(mission) * expected.sum(), expected, atol=3)
    assert mission.expected_targets.min() > 0
