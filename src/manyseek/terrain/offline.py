"""Keeps GDAL off the network. A map file can name other files, and those can be web addresses."""

GDAL_OPTIONS = {
    "CPL_VSIL_CURL_ALLOWED_FILENAME": "none",  # closes /vsicurl/, /vsis3/ and their kin
    "GDAL_HTTP_PROXY": "offline://offline",  # curl refuses this scheme before it opens a socket
    "GDAL_HTTPS_PROXY": "offline://offline",
}

# Their files describe a service, or list other files that may be remote.
REMOTE_RASTER_DRIVERS = frozenset(
    {"DAAS", "EEDAI", "GTI", "HTTP", "KMLSUPEROVERLAY", "MRF", "NGW", "OGCAPI", "PLMOSAIC"}
    | {"STACIT", "STACTA", "WCS", "WMS", "WMTS"}
)
