"""Images with depth maps on disk, and which way up those maps are stored."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from manyseek.errors import InputError
from manyseek.terrain.grid import Floats
from manyseek.vision.detections import Pixels
from manyseek.vision.frame import check_depth

RowOrder = Literal["top-first", "bottom-first"]

_IMAGE_SUFFIXES, _DEPTH_SUFFIXES = (".png", ".jpg", ".jpeg"), (".pfm", ".npy")
_MOST_VOTES = 16
_EDGE_PX = 320  # edges are compared at this width, which forgives a slight misalignment
_CLEAR_MATCH, _CLEAR_LEAD = 0.12, 3.0  # the better way up must correlate this well, and this many times better


class Pair(NamedTuple):
    image: Path
    depth: Path

    def read(self, rows: RowOrder) -> tuple[Pixels, Floats]:
        """The image and its depth in metres, both top row first."""
        path = self.image
        try:
            image = np.array(Image.open(path).convert("RGB"))
            path = self.depth
            # Pillow takes a PFM to be stored bottom row first, as the standard says.
            stored = np.load(path) if path.suffix.lower() == ".npy" else np.asarray(Image.open(path))[::-1]
            stored = stored.squeeze()
            check_depth(stored, image)
        except (OSError, ValueError, EOFError, Image.DecompressionBombError) as error:
            raise InputError(f"Cannot read {path}: {error}") from error
        return image, stored if rows == "top-first" else stored[::-1]


def find_pairs(folder: Path) -> list[Pair]:
    """Each image, with the depth map that has the same name."""
    files = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    depths = {path.stem.casefold(): path for path in files if path.suffix.lower() in _DEPTH_SUFFIXES}
    images = [path for path in files if path.suffix.lower() in _IMAGE_SUFFIXES]
    pairs = [Pair(image, depths[image.stem.casefold()]) for image in images if image.stem.casefold() in depths]
    if not pairs:
        raise InputError(f"{folder} holds no image (.png, .jpg) with a depth map of the same name (.pfm, .npy).")
    return pairs


def row_order(pairs: Sequence[Pair]) -> RowOrder:
    """A PFM's header does not say, and AirSim's examples break the standard. Edges in depth are edges in colour too."""
    if all(pair.depth.suffix.lower() == ".npy" for pair in pairs):
        return "top-first"
    votes = {_vote(*pair.read("top-first")) for pair in pairs[:: -(-len(pairs) // _MOST_VOTES)]}
    clear = [vote for vote in votes if vote]
    if len(clear) != 1:
        cause = "are not all stored the same way up" if clear else "do not show which way up they are stored"
        raise InputError(
            f"The depth maps in {pairs[0].depth.parent} {cause}. Give --depth-rows bottom-first for standard PFM "
            "files, or --depth-rows top-first for those that viewers show upside down."
        )
    return clear[0]


def _vote(image: Pixels, depth_m: Floats) -> RowOrder | None:
    size = _EDGE_PX, max(round(_EDGE_PX * image.shape[0] / image.shape[1]), 2)

    def edges(layer: Floats) -> Floats:
        """Sharp ones alone: that the ground is grainier than the sky says nothing about where the edges lie."""
        small = np.asarray(Image.fromarray(layer.astype(np.float32)).resize(size, Image.Resampling.BOX))
        steepness = np.sqrt(np.hypot(*np.gradient(small)))
        sharp = steepness - ndimage.uniform_filter(steepness, 7)
        return sharp / (np.linalg.norm(sharp) + 1e-9)

    in_colour = edges(image.mean(axis=2))
    in_depth = edges(np.log(np.where(depth_m > 0, depth_m, np.inf).clip(max=1000)))
    as_stored, flipped = float((in_colour * in_depth).sum()), float((in_colour * in_depth[::-1]).sum())
    if max(as_stored, flipped) < max(_CLEAR_MATCH, _CLEAR_LEAD * min(as_stored, flipped)):
        return None
    return "top-first" if as_stored > flipped else "bottom-first"
