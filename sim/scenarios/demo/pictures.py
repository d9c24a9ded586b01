"""Draws a product as a few rounded boxes, so that the demo needs no picture files."""

import math
from functools import cache
from io import BytesIO

from PIL import Image

Shape = tuple[int, int, int, int, int]  # left, top, right, bottom and corner, in hundredths

_SIZE = 160


@cache
def png(colour: tuple[int, int, int], shapes: tuple[Shape, ...]) -> bytes:
    """Where two shapes overlap they cut each other out."""
    rows = bytearray()
    for y in range(_SIZE):
        for x in range(_SIZE):
            ink = 0.0
            for shape in shapes:
                ink = abs(ink - _cover(shape, x * 100 / _SIZE, y * 100 / _SIZE))
            rows.extend(round(255 - (255 - part) * (0.12 + 0.88 * ink)) for part in colour)
    Image.frombytes("RGB", (_SIZE, _SIZE), bytes(rows)).save(file := BytesIO(), "PNG")
    return file.getvalue()


def _cover(shape: Shape, x: float, y: float) -> float:
    left, top, right, bottom, corner = shape
    across = max(left + corner - x, x - right + corner, 0)
    down = max(top + corner - y, y - bottom + corner, 0)
    return min(max((corner - math.hypot(across, down)) * _SIZE / 100 + 0.5, 0), 1)
