"""Detects faces. A small vision model describes a face even in a frame that has none, so it receives only crops."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np
from PIL.Image import Image
from skimage.data import lbp_frontal_face_cascade_filename
from skimage.feature import Cascade

# With the default min_neighbor_number of 4, the detector finds faces in grass and brick.
DETECTION_OPTIONS = {"scale_factor": 1.1, "step_ratio": 1, "min_size": (24, 24), "min_neighbor_number": 10}
MARGIN_RATIO = 0.25  # of the face's width, to include the brow and chin


@cache
def load_face_detector() -> Any:
    """Load scikit-image's frontal face cascade."""
    return Cascade(lbp_frontal_face_cascade_filename())


def crop_faces(images: Iterable[Image]) -> Iterator[Image]:
    """Yield a square crop of the largest face in each of `images` that has one."""
    for image in images:
        max_size = (image.height, image.width)
        faces = load_face_detector().detect_multi_scale(np.asarray(image), max_size=max_size, **DETECTION_OPTIONS)
        if not faces:
            continue
        largest_face = max(faces, key=lambda face: face["width"])
        left, top, side = largest_face["c"], largest_face["r"], largest_face["width"]
        margin = MARGIN_RATIO * side
        yield image.crop((left - margin, top - margin, left + side + margin, top + side + margin))
