"""Serve a review's photos as JPEGs, in three sizes."""

import io
from pathlib import Path

from PIL import Image

from fsl.app.predict.session import Session
from fsl.data.images.decode import preview
from fsl.errors import FslError

SIZES = {"small": 320, "large": 1280, "full": 65_500}  # the longest side, in pixels. The last is JPEG's limit.


def _stamp(photo: Path) -> tuple[int, int] | None:
    return ((stat := photo.stat()).st_size, stat.st_mtime_ns) if photo.exists() else None


class Photos:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._stamps = [_stamp(photo) for photo in session.items.photos]

    def jpeg(self, item: int, size: str) -> bytes | None:
        """Return the encoded photo, or None if the item has none."""
        session = self._session
        if item >= len(session.ids) or not (path := session.describe(item).get("photo")):
            return None
        # If the file was replaced, an answer about the new photo would be stored for the old one.
        if self._stamps and _stamp(path) != self._stamps[item]:
            raise FslError(f"{session.ids[item]} was changed or moved after the review began. Start it again.")
        image = Image.fromarray(preview(path, SIZES[size], str(path), session.framing))
        image.save(file := io.BytesIO(), "jpeg", quality=95 if size == "full" else 90, subsampling=0)
        return file.getvalue()
