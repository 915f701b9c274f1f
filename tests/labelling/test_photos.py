import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fsl import FslError, ImageLabeller
from fsl.data.images.decode import CROPPED, Framing, decode, preview
from fsl.labelling import image
from fsl.labelling.photos import fit_framing
from tests.labelling.made import write_backbone

GREY = np.random.default_rng(0).integers(100, 256, (16, 16)).astype(np.uint16)


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return write_backbone(tmp_path_factory.mktemp("backbone"))


def wide(count):
    """Grey photos, reddish and bluish in turn at their left end."""
    photos = np.full((count, 20, 60, 3), 128, np.uint8)
    for i, photo in enumerate(photos):
        photo[:, :15] = np.array([(200, 40, 40), (40, 40, 200)][i % 2]) + i
    return list(photos)


def test_the_model_sees_the_ends_of_a_wide_photo(backbone):
    ImageLabeller(backbone, size=28).fit(wide(6), ["red", "blue"] * 3).save("a.fsl")
    assert ImageLabeller.load("a.fsl").predict(wide(10)[6:]).tolist() == ["red", "blue"] * 2
    assert preview(wide(1)[0], 30, "")[0, 0].tolist() == [200, 40, 40]


def test_a_labeller_saved_in_format_1_still_crops(backbone, monkeypatch):
    photos = [np.roll(photo, 20, axis=1) for photo in wide(6)]
    monkeypatch.setattr(image, "fit_framing", lambda photos: CROPPED)
    labeller = ImageLabeller(backbone, size=28).fit(photos, ["red", "blue"] * 3)
    labeller.save("a.fsl")
    arrays = dict(np.load("a.fsl"))
    state = json.loads(arrays["state"].tobytes())
    state["model"]["bend"] = state["model"].pop("platt")
    del state["own"]["framing"], state["own"]["image_text"], state["seen"], state["metadata"]
    with Path("a.fsl").open("wb") as file:
        np.savez(file, **arrays | {"format": 1, "state": np.frombuffer(json.dumps(state).encode(), np.uint8)})
    labeller._inductive = replace(labeller._model, ceiling=1), None
    centres = [photo[:, 20:40] for photo in photos]
    assert ImageLabeller.load("a.fsl").predict_proba(photos) == pytest.approx(labeller.predict_proba(centres), abs=0.02)


@pytest.mark.parametrize("factor", [1, 4, 16, 64, 257])
def test_deep_photos_share_a_scale_that_a_hot_pixel_does_not_move(factor):
    dim, hot = GREY // 5 * factor, GREY * factor
    hot[3, 3] = 65535
    for name, values in (("dim.png", dim), ("hot.tif", hot)):
        Image.fromarray(values).save(name)
    framing = fit_framing(["dim.png", "hot.tif", b"broken"])
    assert np.array_equal(decode(dim, 16, "", framing)[..., 0], GREY // 5)
    assert np.array_equal(decode(hot, 16, "", framing)[..., 0], np.where(hot == 65535, 255, GREY))


def test_a_small_bright_subject_sets_the_scale_and_floats_have_their_own():
    spot = np.full((100, 100), 90, np.uint16)
    spot[:3, :3] = 4000
    assert fit_framing([spot, GREY / 255]) == Framing(white=4095, float_white=1)


def test_a_saved_labeller_keeps_the_scale(backbone):
    photos = [(GREY - i) * factor for i in range(3) for factor in (3, 15)]
    ImageLabeller(backbone, size=28).fit(photos, ["dim", "bright"] * 3).save("a.fsl")
    labeller = ImageLabeller.load("a.fsl")
    assert labeller.framing_.white == 4095
    assert labeller.predict([GREY.T * 3, GREY * 200]).tolist() == ["dim", None]
    assert "white in the fitted photos is 4095" in labeller.skipped_[1]


def test_a_deep_photo_after_a_fit_in_8_bits_is_read_only_if_its_scale_is_unambiguous():
    for factor in (256, 257):
        assert np.abs(decode(GREY * factor, 16, "", Framing())[..., 0] - GREY.astype(int)).max() <= 1
    with pytest.raises(FslError, match=r"a\.tif has more than 8 bits"):
        decode(GREY * 16, 16, "a.tif", Framing())
