import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyseek.errors import InputError
from manyseek.terrain.coordinates import distance_m, parse_position

WASHINGTON_MONUMENT = 38.889467, -77.035240


@pytest.mark.parametrize(
    "text",
    [
        "38.889467,-77.035240",
        " (38.889467  −77.03524) ",
        "38,889467; -77,03524",
        "38,889467, -77,03524",
        "38.889467° N, 77.03524° W",
        "77.03524w 38.889467n",
        "N38 53.368 W077 02.114",
        "38°53.368', -77°02.114'",
        "38 53.368 -77 02.114",
        "38°53′22.08″N 77°2′6.86″W",
        "N38-53-22.08 W77-02-06.86",
        "18S 323480 4306481",
        "18 N 0323480mE 4306481mN",
        "18S UJ 23480 06481",
        "18suj2348006481",
    ],
)
def test_one_place_in_every_spelling(text):
    assert distance_m(parse_position(text), WASHINGTON_MONUMENT) < 5


@pytest.mark.parametrize("text", ["17M 713000 9559000", "17S 713000 9559000", "S3 59.26 W79 04.89", "-3.9877 -79.0815"])
def test_the_southern_hemisphere(text):
    assert distance_m(parse_position(text), (-3.9877, -79.0815)) < 30


def test_the_sign_survives_zero_degrees():
    assert parse_position("-0 30, -0 15") == (-0.5, -0.25)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("-114.03, 46.94", "latitude must come first"),
        ("726031, 5202917", "UTM needs its zone"),
        ("46 75 N 114 02 W", "below 60"),
        ("46.5 30 N 114 02 W", "only the last"),
        ("-46.9 N, 114 W", "contradicts"),
        ("46.9 N 114 N", "latitude and a longitude"),
        ("46.9", "latitude and a longitude"),
        ("11U 726031 4202917", "band U"),
        ("18S UJ 234 06481", "as many digits"),
        ("18S AA 23480 06481", "no such grid square"),
        ("the old barn", "characters"),
    ],
)
def test_a_doubtful_position_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_position(text)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text("0123456789 .,-+NSEWT°'", max_size=24))
def test_any_text_is_a_place_on_earth_or_a_clear_error(text):
    with contextlib.suppress(InputError):
        lat, lon = parse_position(text)
        assert abs(lat) <= 90 and abs(lon) <= 180
