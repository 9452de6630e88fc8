"""Object detectors: any function from an image to boxes, scores and labels."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manyseek.errors import InputError, unknown_name
from manyseek.extras import require, users_object
from manyseek.terrain.grid import Floats

DEFAULT_DETECTOR = "facebook/detr-resnet-50"

Pixels = NDArray[np.uint8]  # (height, width, 3): red, green and blue, top row first

# It gives (boxes in pixels, scores, labels) or a `supervision.Detections`, and may list its `labels` in an attribute.
ObjectDetector = Callable[[Pixels], Any]


def load_detector(detector: str | ObjectDetector | None, target_labels: Sequence[str]) -> ObjectDetector:
    """From a Hugging Face model's name or folder, `module:function`, or the function itself."""
    loaded = detector if callable(detector) else _by_name(detector or DEFAULT_DETECTOR)
    # A label that the detector never gives would clear the whole map.
    if known := {str(label).casefold() for label in getattr(loaded, "labels", ())}:
        for label in target_labels:
            if label.casefold() not in known:
                raise unknown_name("target label", label, known)
    return loaded


def _by_name(name: str) -> ObjectDetector:
    if ":" in name and not Path(name).exists():
        function = users_object("detector", name)
        if not callable(function):
            raise InputError(f"The detector {name!r} is not a function.")
        return function
    require("A Hugging Face detector", "torch", "torchvision", "timm", "transformers")
    from manyseek.vision.hugging_face import HuggingFaceDetector

    return HuggingFaceDetector(name)


def detect_targets(detector: ObjectDetector, image: Pixels, target_labels: Sequence[str]) -> tuple[Floats, Floats]:
    """The targets' boxes, as shares of the picture (left, top, right, bottom), and their scores from 0 to 1."""
    result = detector(image)
    try:
        if hasattr(result, "xyxy"):
            result = result.xyxy, result.confidence, result.data["class_name"] if len(result.xyxy) else ()
        boxes, scores, labels = result
        boxes, scores = np.asarray(boxes, float).reshape(len(labels), 4), np.asarray(scores, float).reshape(len(labels))
    except (TypeError, ValueError, KeyError) as error:
        raise InputError(f"A detector must give boxes (n x 4), n scores and n labels: {error}.") from error
    if not all(isinstance(label, str) for label in labels):
        raise InputError('A detector\'s labels must be names such as "person", not class numbers.')
    if not ((scores >= 0) & (scores <= 1)).all():
        raise InputError("A detector's scores must lie between 0 and 1.")
    if not (np.isfinite(boxes).all() and (boxes[:, 2:] >= boxes[:, :2]).all()) or (len(boxes) and boxes.max() <= 1):
        raise InputError("A detector's boxes must be left, top, right and bottom, in pixels.")
    wanted = {label.casefold() for label in target_labels}
    kept = np.array([label.casefold() in wanted for label in labels], bool)
    return boxes[kept] / (image.shape[1::-1] * 2), scores[kept]
