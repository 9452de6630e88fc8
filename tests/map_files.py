"""Small map files for tests. Places are metres east and north of one point, by a projection of the tests' own."""

import json
from functools import cache

import numpy as np
import rasterio
import shapely
from pyproj import Transformer

LAT, LON = 46.9, -114.0
CENTER = f"{LAT}, {LON}"
LOCAL = f"+proj=aeqd +lat_0={LAT} +lon_0={LON} +datum=WGS84"
UTM = "EPSG:32611"  # its north is 2° off true north here


@cache
def local_to(crs):
    return Transformer.from_crs(LOCAL, crs, always_xy=True)


_TO_DEGREES = local_to("EPSG:4326")


def position(east_m, north_m):
    lon, lat = _TO_DEGREES.transform(east_m, north_m)
    return f"{lat:.7f}, {lon:.7f}"


def in_degrees(shape):
    return shapely.transform(shape, _TO_DEGREES.transform, interleaved=False)


def places_of(grid):
    """Metres east and north of each cell's centre, shaped like the grid."""
    lat, lon = grid.to_lat_lon(*grid.center_of(np.arange(grid.size).reshape(grid.shape)))
    return _TO_DEGREES.transform(lon, lat, direction="INVERSE")


def ramp(east_m, north_m):
    return 1000 + 0.05 * east_m + 0.1 * north_m


def write_raster(path, *bands, crs=UTM, pixel=10.0, pixels=120, middle=(0, 0), declared=True, **settings):
    """Each band is a function of place. `pixel` is in the units of `crs`; `settings` are set on the dataset."""
    bands = bands or (ramp,)
    to_map = local_to(crs)
    x, y = to_map.transform(*middle)
    transform = rasterio.Affine(pixel, 0, x - pixel * pixels / 2, 0, -pixel, y + pixel * pixels / 2)
    steps = pixel * (np.arange(pixels) + 0.5)
    places = to_map.transform(*np.meshgrid(transform.c + steps, transform.f - steps), direction="INVERSE")
    profile = {"width": pixels, "height": pixels, "count": len(bands), "dtype": settings.pop("dtype", "float32")}
    with rasterio.open(path, "w", "GTiff", crs=crs if declared else None, transform=transform, **profile) as file:
        file.write(np.array([band(*places) for band in bands]).astype(profile["dtype"]))
        for name, value in settings.items():
            setattr(file, name, value)
    return path


def write_map(path, shapes):
    """GeoJSON from shapes in metres, by name."""
    features = [
        {"type": "Feature", "properties": {"title": name}, "geometry": in_degrees(shape).__geo_interface__}
        for name, shape in shapes.items()
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def write_mission(folder, tables="", terrain="", area=f'center = "{CENTER}"\nsize_m = 800', start=(-350, -350)):
    """A mission over `dem.tif`, which is the ramp unless the test has written its own."""
    if not (folder / "dem.tif").exists():
        write_raster(folder / "dem.tif")
    elevation = "" if "elevation" in terrain else 'elevation = "dem.tif"'
    team = "" if "[[team]]" in tables else "[[team]]"
    head = f'version = 1\nstart = "{position(*start)}"'
    text = f"{head}\n[terrain]\n{elevation}\n{terrain}\n[area]\n{area}\n{team}\n{tables}\n"
    (folder / "mission.toml").write_text(text, encoding="utf-8")
    return folder / "mission.toml"
