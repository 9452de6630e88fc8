"""Files that name a web address. The address is a listener of the test's own, which must hear nothing."""

import contextlib
import json
import select
import socket

import pytest
import rasterio.shutil
import shapely
from map_files import write_map, write_mission, write_raster

from manyseek.errors import InputError
from manyseek.mission.file import load_mission
from manyseek.terrain.maps import read_map


@pytest.fixture
def address(monkeypatch):
    monkeypatch.setenv("GDAL_HTTP_TIMEOUT", "1")  # so that a failure does not hang
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        assert not select.select([listener], [], [], 0)[0], "GDAL connected"


def mosaic_of(folder, source):
    rasterio.shutil.copy(write_raster(folder / "dem.tif"), folder / "all.vrt", driver="VRT")
    (folder / "all.vrt").write_text((folder / "all.vrt").read_text().replace(">dem.tif<", f">{source}<"))
    return write_mission(folder, terrain='elevation = "all.vrt"')


def test_a_local_mosaic_is_read(tmp_path):
    assert load_mission(mosaic_of(tmp_path, "dem.tif")).terrain.known.all()


@pytest.mark.parametrize("source", ["/vsicurl/{}/a.tif", "{}/a.tif", "all.vrt"])
def test_a_mosaic_of_remote_files_or_of_itself_is_refused(tmp_path, address, source):
    with pytest.raises(InputError, match="not a raster file on this computer"):
        load_mission(mosaic_of(tmp_path, source.format(address)))


@pytest.mark.parametrize("name", ["service.xml", "{}/a.tif", "/vsicurl/{}/a.tif"])
def test_a_service_or_an_address_is_refused(tmp_path, address, name):
    (tmp_path / "service.xml").write_text(f"<GDAL_WMTS><GetCapabilitiesUrl>{address}</GetCapabilitiesUrl></GDAL_WMTS>")
    with pytest.raises(InputError, match=r"offline|no such file"):
        load_mission(write_mission(tmp_path, terrain=f'elevation = "{name.format(address)}"'))


def test_a_map_that_links_to_its_coordinate_system_fetches_nothing(tmp_path, address):
    path = write_map(tmp_path / "map.json", {"A": shapely.box(0, 0, 9, 9)})
    link = {"crs": {"type": "link", "properties": {"href": f"{address}/crs", "type": "proj4"}}}
    path.write_text(json.dumps(link | json.loads(path.read_text())))
    with contextlib.suppress(InputError):
        assert len(read_map(path).features) == 1
