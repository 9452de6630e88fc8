"""Named shapes from map files: CalTopo and SARTopo exports, GeoJSON, KML, KMZ, GPX, shapefiles and GeoPackages."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import Transformer
from pyproj.exceptions import ProjError
from shapely.geometry.base import BaseGeometry

from manyseek.errors import InputError, unknown_name
from manyseek.tables import read_text
from manyseek.terrain.coordinates import crs_of
from manyseek.terrain.notes import counted, listed
from manyseek.terrain.offline import GDAL_OPTIONS

MAX_MAP_MB = 200
POINT, LINE, POLYGON = "point", "line", "polygon"

_JSON = (".json", ".geojson")
_SUFFIXES = (*_JSON, ".kml", ".kmz", ".gpx", ".shp", ".zip", ".gpkg")
_NAME_FIELDS = ("title", "name", "label", "segment")
_MOST_CHOICES_LISTED = 40


@dataclass(frozen=True)
class Feature:
    """A valid geometry of one kind, in longitude and latitude."""

    name: str
    folder: str
    geometry: BaseGeometry
    repaired: bool = False

    @property
    def kind(self) -> str:
        return (POINT, LINE, POLYGON)[shapely.get_dimensions(self.geometry)]

    def is_called(self, name: str) -> bool:
        return plain_name(name) in (plain_name(self.name), plain_name(self.folder))

    def filled(self, gap_share: float = 0.0) -> "Feature":
        """A line that ends within `gap_share` of its length from its start becomes a polygon, as GPX has none."""
        if self.kind != LINE:
            return self
        lines = [shapely.get_coordinates(line) for line in shapely.get_parts(self.geometry)]
        gap = gap_share * self.geometry.length
        if not all(len(line) >= 4 and np.hypot(*(line[0] - line[-1])) <= gap for line in lines):
            return self
        inside = shapely.union_all([_valid(shapely.Polygon(line)) for line in lines])
        return self if inside.is_empty else replace(self, geometry=inside)


@dataclass(frozen=True)
class MapFile:
    path: Path
    features: Sequence[Feature]
    shapeless: int  # entries with nothing to draw, such as folders and base layers

    def named(self, names: Sequence[str]) -> list[Feature]:
        """The features with these names or in these folders, or all of them if no name is given."""
        choices = {name for feature in self.features for name in (feature.name, feature.folder) if name}
        for name in names:
            if not any(feature.is_called(name) for feature in self.features):
                error = str(unknown_name("name", name, choices))
                short = error if len(choices) <= _MOST_CHOICES_LISTED else error.partition(" Choose from")[0]
                raise InputError(f"{self.path}: {short}")
        return [feature for feature in self.features if not names or any(map(feature.is_called, names))]

    def taken(self, used: Sequence[Feature], purpose: str) -> str:
        names = listed(feature.name for feature in used if feature.name)
        text = f"{self.path.name}: read {tally(used)}{f' ({names})' if names else ''} as {purpose}."
        repaired = listed(feature.name for feature in used if feature.repaired)
        return text + (f" Repaired where the outline crosses itself: {repaired}." if repaired else "")

    def skipped(self, used: Sequence[Feature]) -> str:
        taken = set(map(id, used))
        others = [feature for feature in self.features if id(feature) not in taken]
        text = f" Skipped {tally(others)}, as not chosen or not outlines." if others else ""
        return text + (f" Skipped {counted(self.shapeless, 'item')} with no usable shape." if self.shapeless else "")


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    return " ".join(name.casefold().split())


def tally(features: Sequence[Feature]) -> str:
    kinds = [feature.kind for feature in features]
    return (
        ", ".join(counted(kinds.count(kind), kind) for kind in (POLYGON, LINE, POINT) if kind in kinds) or "no shapes"
    )


def read_map(path: Path, crs: str | None = None, crs_setting: str = "crs") -> MapFile:
    """Every layer of a file. `crs` replaces its own coordinate system, and heights are dropped."""
    entries: list[list[Feature]] = []
    try:
        with _quiet_and_offline():
            for source in _sources(path):
                layers = [name for name, _ in pyogrio.list_layers(source)]
                is_gpx = "track_points" in layers and "route_points" in layers
                for index, layer in enumerate(layers):
                    if is_gpx and layer.endswith("_points"):
                        continue
                    own_crs, geometries, fields = _read_layer(source, index)
                    if is_gpx and layer == "tracks":
                        geometries = _gpx_tracks(source, len(geometries))
                    geometries = _in_degrees(geometries, path, crs or own_crs, crs_setting)
                    entries += _features(geometries, fields, layer if len(layers) > 1 else "")
    except (DataSourceError, DataLayerError, zipfile.BadZipFile, shapely.errors.ShapelyError, ProjError) as error:
        cause = re.sub(r"'/vsimem/\S+' ", "", str(error).split(";")[0])[:200]
        raise InputError(f"{path}: the map cannot be read ({cause}). Export it again.") from None
    return MapFile(path, [feature for entry in entries for feature in entry], entries.count([]))


def _read_layer(source: str | bytes, layer: int | str) -> tuple[str | None, Any, dict[str, Any]]:
    meta, _, shapes, columns = pyogrio.raw.read(source, layer=layer, force_2d=True, datetime_as_string=True)
    if shapes is None:
        return None, np.empty(0, object), {}
    fields = {name.casefold(): values for name, values in zip(meta["fields"], columns, strict=True)}
    return meta["crs"], shapely.from_wkb(shapes, on_invalid="fix"), fields


def _gpx_tracks(source: str | bytes, count: int) -> Any:
    """Joined from their points, since one segment of a single point makes a whole track unreadable as a line."""
    _, points, fields = _read_layer(source, "track_points")
    starts = np.flatnonzero(fields["track_seg_point_id"] == 0)
    tracks: list[list[Any]] = [[] for _ in range(count)]
    for start, segment in zip(starts, np.split(shapely.get_coordinates(points), starts[1:]), strict=False):
        if len(segment) > 1:
            tracks[fields["track_fid"][start]].append(segment)
    return np.array([shapely.MultiLineString(segments) for segments in tracks], object)


def _sources(path: Path) -> list[str | bytes]:
    suffix = path.suffix.lower()
    if suffix in (".dbf", ".shx", ".prj") or path.is_dir():
        raise InputError(f"{path}: give the map file itself. For a shapefile, that is the one that ends in .shp.")
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    if suffix not in _SUFFIXES:
        raise InputError(f"{path}: a map file's name must end in one of {', '.join(_SUFFIXES)}.")
    if suffix in _JSON:
        return [read_text(path, MAX_MAP_MB).strip().encode() or b" "]
    members = []
    if suffix in (".zip", ".kmz"):
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.filename.startswith("__MACOSX")]
    if max(path.stat().st_size, sum(member.file_size for member in members)) > MAX_MAP_MB * 1e6:
        raise InputError(f"{path}: the map is larger than the limit of {MAX_MAP_MB} MB. Export the part you need.")
    if suffix == ".shp" and not any(path.with_suffix(index).exists() for index in (".shx", ".SHX")):
        raise InputError(f"{path}: a shapefile needs its .shx, .dbf and .prj files beside it.")
    if suffix != ".zip":
        return [str(path.absolute())]
    inside = [m.filename for m in members if m.filename.lower().endswith((".shp", ".gpkg", ".kml", ".gpx", ".geojson"))]
    if not inside:
        raise InputError(f"{path}: the archive holds no shapefile or other map.")
    return [f"/vsizip/{path.absolute()}/{name}" for name in inside]


@contextmanager
def _quiet_and_offline() -> Iterator[None]:
    before = {name: pyogrio.get_gdal_config_option(name) for name in GDAL_OPTIONS}
    pyogrio.set_gdal_config_options(GDAL_OPTIONS)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        pyogrio.set_gdal_config_options(before)


def _in_degrees(geometries: Any, path: Path, crs: str | None, crs_setting: str) -> Any:
    if not len(shapely.get_coordinates(geometries)):
        return geometries
    system = crs_of(path, crs, shapely.total_bounds(geometries), crs_setting)
    to_degrees = Transformer.from_crs(system.to_2d(), "EPSG:4326", always_xy=True)

    def convert(x: Any, y: Any) -> tuple[Any, Any]:
        lon, lat = to_degrees.transform(x, y, errcheck=True)
        unbroken = lon + 360 * np.round((lon[0] - lon) / 360)  # for a map that lies across the date line
        return unbroken if np.ptp(unbroken) < 90 else lon, lat

    return shapely.transform(geometries, convert, interleaved=False)


def _features(geometries: Any, fields: dict[str, Any], layer: str) -> list[list[Feature]]:
    """For each entry of a layer, a feature for each kind of shape that it has."""

    def column(*choices: str) -> list[str]:
        rows = zip(*(fields[name] for name in choices if name in fields), [None] * len(geometries), strict=True)
        return [next(filter(None, map(_text, row)), "") for row in rows]

    names = column(*_NAME_FIELDS, *(field for field in fields if field.endswith(("name", "nam"))), "number", "letter")
    titles = {key: name for key, name in zip(column("id"), names, strict=True) if key}  # CalTopo's folders are entries
    return [
        [Feature(name, titles.get(folder, layer), *part) for part in _by_kind(geometry)]
        for geometry, name, folder in zip(geometries, names, column("folderid"), strict=True)
    ]


def _text(value: Any) -> str:
    if isinstance(value, float):  # a column of whole numbers with a gap is read as floats
        return "" if np.isnan(value) else f"{value:.15g}"
    return "" if value is None else str(value).strip()


def _by_kind(geometry: BaseGeometry | None) -> list[tuple[BaseGeometry, bool]]:
    """The valid points, lines and polygons of a geometry, and whether each needed repair."""
    if geometry is None or geometry.is_empty:
        return []
    if geometry.geom_type != "GeometryCollection" and geometry.is_valid:
        return [(geometry, False)]
    parts = shapely.get_parts(shapely.get_parts(geometry))
    dimensions = shapely.get_dimensions(parts)
    kinds = [(parts[dimensions == kind], kind == 2) for kind in np.unique(dimensions)]
    joined = [
        (shapely.union_all(_valid(same)), is_area and not shapely.is_valid(same).all()) for same, is_area in kinds
    ]
    return [(shape, repaired) for shape, repaired in joined if not shape.is_empty]


def _valid(geometry: Any) -> Any:
    """Keeps all that an outline encloses, even where it loops over itself."""
    return shapely.make_valid(geometry, method="structure", keep_collapsed=False)
