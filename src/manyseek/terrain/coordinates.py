"""Positions as searchers type them (degrees in any spelling, UTM, USNG or MGRS), and the coordinates of files."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from pyproj import CRS, Geod, Proj, Transformer
from pyproj.exceptions import CRSError

from manyseek.errors import InputError

LatLon = tuple[float, float]

_EXAMPLES = """'46.9412, -114.0301', "N46 56.472 W114 01.806", '11T 726031 5202917' or '11T QN 26031 02917'"""
_UTM = re.compile(
    r"(?:UTM|ZONE)? ?(\d{1,2}) ?([C-HJ-NP-X])[ ,]+(\d{6,7}(?:\.\d+)?) ?M? ?E?[ ,]+(\d{1,8}(?:\.\d+)?) ?M? ?N?"
)
_MGRS = re.compile(r"(\d{1,2}[C-HJ-NP-X]) ?([A-HJ-NP-Z]{2}) ?(\d{3,5}) ?(\d{3,5})")
_BANDS = "CDEFGHJKLMNPQRSTUVWX"  # 8 degrees each, from 80 south
_NUMBER = r"[-+]?\d+(?:\.\d+)?"


def parse_position(text: str) -> LatLon:
    """(latitude, longitude) on WGS 84. Without N, S, E and W to say otherwise, latitude comes first."""
    typed = " ".join(text[:200].upper().replace("−", "-").replace("–", "-").split()).strip("()[] ")
    try:
        if found := _UTM.fullmatch(typed):
            return _from_utm(int(found[1]), found[2], float(found[3]), float(found[4]))
        return _from_mgrs(typed) if _MGRS.fullmatch(typed) else _from_degrees(typed)
    except ValueError as error:
        raise InputError(f"{text[:200]!r} is not a position: {error}. Write it like {_EXAMPLES}.") from None


def format_position(lat: float, lon: float) -> str:
    return f"{lat:.6f}, {lon:.6f}"


def distance_m(one: LatLon, other: LatLon) -> float:
    return Geod(ellps="WGS84").inv(*one[::-1], *other[::-1])[2]


def crs_of(path: Path, crs: str | None, bounds: Sequence[float], setting: str) -> CRS:
    """A file's coordinate system, checked against the bounds of its numbers. `setting` is where users give one."""
    west, south, east, north = bounds
    like_degrees = max(abs(west), abs(east)) <= 361 and max(abs(south), abs(north)) <= 91
    if crs is None:
        hint = "Its numbers look like degrees: if so, it is likely" if like_degrees else "For UTM zone 11 north it is"
        code = "EPSG:4326" if like_degrees else "EPSG:32611"
        raise InputError(f"{path}: the file has no coordinate system. Give it with {setting}. {hint} {code}.")
    try:
        system = CRS(crs)
    except CRSError:
        raise InputError(f"{path}: {crs[:80]!r} is not a coordinate system. Give one such as EPSG:32611.") from None
    if system.is_geographic and not like_degrees:
        raise InputError(
            f"{path}: ({west:.10g}, {south:.10g}) is not a longitude and a latitude, in that order. "
            f"If the file is projected, give its coordinate system with {setting}."
        )
    return system


@lru_cache(maxsize=32)
def degrees_to(crs: CRS) -> Transformer:
    """From longitude and latitude. Kept, because finding the way between two datums is slow."""
    return Transformer.from_crs("EPSG:4326", crs.to_2d(), always_xy=True)


def _from_degrees(typed: str) -> LatLon:
    if "." not in typed and (typed.count(",") > 1 or re.search(r"\d,\d.*[ ;/]", typed)):
        typed = re.sub(r"(\d+),(\d+)", r"\1.\2", typed)  # decimal commas
    typed = re.sub(r"""[°º˚'′’‘´"″”“:]|DEG""", " ", typed)
    if re.search("[NS]", typed):
        typed = re.sub(r"(?<=\d)-(?=\d)", " ", typed)  # N46-56-28
    if re.search(r"[^-+\d.,;/ NSEW]", typed):
        raise ValueError("it has characters that no position has")
    tokens = re.findall(rf"{_NUMBER}|[NSEW.]|[-+]", typed)
    letters = [index for index, token in enumerate(tokens) if token.isalpha()]
    if len(letters) == 2:
        middle = letters[1] if letters[0] == 0 else letters[0] + 1
    elif len(halves := re.split(r"[,;/]", typed)) == 2:
        middle = len(re.findall(rf"{_NUMBER}|[NSEW.]|[-+]", halves[0]))
    elif len(tokens) % 2 == 0 and not letters:
        middle = len(tokens) // 2
    else:
        raise ValueError("it needs a latitude and a longitude")
    first, second = tokens[:middle], tokens[middle:]
    if {"E", "W"} & set(first) or {"N", "S"} & set(second):
        first, second = second, first
    lat, lon = _angle(first, "NS"), _angle(second, "EW")
    if abs(lat) > 90 or abs(lon) > 180:
        swapped = abs(lon) <= 90 and abs(lat) <= 180
        raise ValueError("latitude must come first" if swapped else "it is out of range (UTM needs its zone)")
    return lat, lon


def _angle(tokens: list[str], hemispheres: str) -> float:
    """Degrees, minutes and seconds, with a sign or one of two hemisphere letters."""
    numbers = [token for token in tokens if token not in hemispheres]
    if not 1 <= len(numbers) <= 3 or not all(re.fullmatch(_NUMBER, number) for number in numbers):
        raise ValueError("it needs a latitude and a longitude")
    if any("." in number for number in numbers[:-1]) or any(n[0] in "+-" or float(n) >= 60 for n in numbers[1:]):
        raise ValueError("minutes and seconds must be below 60, and only the last number may have decimals")
    negative = numbers[0].startswith("-")
    if negative and hemispheres[0] in tokens:
        raise ValueError(f"the minus sign contradicts {hemispheres[0]}")
    degrees = sum(abs(float(number)) / 60**place for place, number in enumerate(numbers))
    return -degrees if negative or hemispheres[1] in tokens else degrees


def _from_utm(zone: int, letter: str, easting_m: float, northing_m: float) -> LatLon:
    """The letter is a latitude band. N and S mean the hemisphere where the northing does not fit that band."""
    if not (1 <= zone <= 60 and 100_000 <= easting_m <= 900_000 and northing_m <= 10_000_000):
        raise ValueError("the zone, easting or northing is out of range")
    lon, lat = Proj(proj="utm", zone=zone, south=letter < "N", ellps="WGS84")(easting_m, northing_m, inverse=True)
    band_south = -80 + 8 * _BANDS.index(letter)
    if letter == "N" or band_south - 0.5 <= lat <= band_south + (12.5 if letter == "X" else 8.5):
        return lat, lon
    if letter != "S":
        raise ValueError(f"that northing is not in latitude band {letter}")
    lon, lat = Proj(proj="utm", zone=zone, south=True, ellps="WGS84")(easting_m, northing_m, inverse=True)
    return lat, lon


def _from_mgrs(typed: str) -> LatLon:
    """The south-west corner of the square, as the grid reference defines it."""
    from mgrs import MGRS
    from mgrs.core import MGRSError

    if len({len(group) for group in re.findall(r" (\d+)(?= |$)", typed)}) > 1:
        raise ValueError("easting and northing need as many digits as each other")
    try:
        return MGRS().toLatLon(typed.replace(" ", ""))
    except MGRSError:
        raise ValueError("there is no such grid square") from None
