"""Scale images of more than 8 bits to uint8. Their files do not say which value is white, so it is inferred."""

from collections.abc import Iterable

import numpy as np

from fsl.errors import FslError

DEPTHS = (8, 10, 12, 14)  # the bit depths that cameras store in 16-bit files
FULL = 65535


def by_own_range(values: np.ndarray) -> np.ndarray:
    """Convert to uint8, using the narrowest standard range that holds this image's values."""
    sixteen, values = _sixteen(values), _clean(values)
    white = max(values.max(), FULL)
    if values.max() <= 255 and not sixteen:
        white = 1 if values.max() <= 1 else 255
    elif not _widened(values):
        for bits in DEPTHS:
            if values.max() < 2**bits:
                return (values // 2 ** (bits - 8)).astype(np.uint8)
    return (values * (255 / white)).round().astype(np.uint8)


def brightest(values: np.ndarray) -> float | None:
    """Return the largest value, ignoring hot pixels. None for an 8-bit image saved in 16 bits, whose scale is known."""
    if _widened(values := _clean(values)):
        return None
    top = np.percentile(values, 99.5, method="lower")
    if min(values.shape[:2]) > 2:  # A small bright subject fills 3 × 3 pixels, but a defect does not.
        rows = np.minimum.reduce([values[:-2], values[1:-1], values[2:]])
        top = max(top, np.minimum.reduce([rows[:, :-2], rows[:, 1:-1], rows[:, 2:]]).max())
    return float(top)


def shared_white(tops: Iterable[float], *, floats: bool) -> float | None:
    """Return the top of the narrowest standard range that holds all these images' brightest values."""
    if (top := max(tops, default=None)) is None:
        return None
    return next((white for white in [1] * floats + [2**bits - 1 for bits in DEPTHS] if top <= white), max(top, FULL))


def by_shared_range(values: np.ndarray, white: float | None, name: str) -> np.ndarray:
    """Convert to uint8 on the scale of the fitted images. `white` is None if none of those had this pixel type."""
    clean = _clean(values)
    if _widened(clean):
        white = FULL
    elif white is None:
        white = shared_white([brightest(values) or 0], floats=values.dtype.kind == "f")
        if white is None or (white < FULL and (white > 255 or _sixteen(values))):
            raise FslError(
                f"{name} has more than 8 bits, and no fitted photo shows which value is white. "
                "Save it in 8 bits, or fit again with it among the photos."
            )
    elif (clean > 2 * white).mean() > 0.01:
        raise FslError(
            f"{name} has values up to {clean.max():g}, where white in the fitted photos is {white:g}. "
            "Save it on their scale, or fit again with it among the photos."
        )
    steps = clean * (255 / white) + 0.5 if white in (1, FULL) else clean * (256 / (white + 1))
    return steps.clip(0, 255).astype(np.uint8)


def _sixteen(values: np.ndarray) -> bool:
    return values.dtype.kind == "u" and values.itemsize == 2


def _clean(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values.astype(np.float64)).clip(0)


def _widened(values: np.ndarray) -> bool:
    """Whether this is an 8-bit image scaled to 16 bits. Its values are then all multiples of 257."""
    return not (values % 257).any()
