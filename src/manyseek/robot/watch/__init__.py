"""The live map: a station, shown in a browser on this computer."""
