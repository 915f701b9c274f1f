import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fsl import api
from fsl.data.catalogue import load_source
from fsl.data.images.layouts import own_photos, read_index
from fsl.data.images.load import load_images
from fsl.errors import FslError
from tests.helpers import GRAPH, IMAGE, config_of, git_checksum

RNG = np.random.default_rng(0)
SETS = {
    split: {f"{split}{c}": RNG.integers(256, size=(3, 20, 20, 3), dtype=np.uint8) for c in range(2)}
    for split in ("train", "val", "test")
}
FOREIGN = ["data.size=20", "data.verify=false"]


def png(pixels):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "png")
    return buffer.getvalue()


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else pickle.dumps(content, 2))


def folders(root, split, classes):
    for name, images in classes.items():
        for i, image in enumerate(images):
            put(root / split / name / f"{i}.PNG", png(image))
        for junk in (".hidden.png", "notes.txt", "__MACOSX/0.png", ".thumbs/0.png"):
            put(root / split / name / junk, b"junk")


def ren(root, split, classes):
    rows = {name: [3 * c, 3 * c + 1, 3 * c + 2] for c, name in enumerate(classes)}
    content = {"image_data": np.concatenate(list(classes.values())), "class_dict": rows}
    put(root / f"mini-imagenet-cache-{split.replace('val', 'validation')}.pkl", content)


def egnn(root, split, classes):
    put(root / "compacted_datasets" / f"mini_imagenet_{split}.pickle", {k: list(v) for k, v in classes.items()})


def egnn_floats(root, split, classes):
    egnn(root, split, {name: images.astype(np.float32) + 0.3 for name, images in classes.items()})


def listed(root, split, classes):
    rows = [(f"{name}_{i}.png", name, image) for name, images in classes.items() for i, image in enumerate(images)]
    for filename, _, image in rows:
        put(root / "images" / filename, png(image))
    put(root / f"{split}.csv", "\n".join(["filename,label", *(f"{f},{name}" for f, name, _ in rows)]).encode())


def tiered(root, split, classes, prefix=""):
    buffers = [np.frombuffer(png(image), np.uint8)[:, None] for images in classes.values() for image in images]
    put(root / f"{prefix}{split}_images_png.pkl", buffers)
    put(root / f"{prefix}{split}_labels.pkl", {"label_specific": np.arange(6) // 3, "label_specific_str": [*classes]})


def lay_out(writer, root, **options):
    for split, classes in SETS.items():
        writer(root, split, classes, **options)


def load(name="mini_imagenet"):
    return load_source(config_of(f"data={name}", *FOREIGN).data)


@pytest.mark.parametrize("writer", [folders, ren, egnn, egnn_floats, listed, tiered])
def test_every_layout_gives_the_same_classes_and_pixels(writer, data_dir):
    lay_out(writer, data_dir / "mini_imagenet")
    dataset = load()
    assert dataset.split == {split: list(classes) for split, classes in SETS.items()}
    found = {name: dataset.inputs[items] for name, items in zip(dataset.class_names, dataset.members, strict=True)}
    assert all(np.array_equal(found[name], images) for classes in SETS.values() for name, images in classes.items())


def test_the_cache_follows_its_source(data_dir, monkeypatch):
    lay_out(folders, data_dir / "mini_imagenet")
    first = load().sha256
    with monkeypatch.context() as patch:
        patch.setattr("fsl.data.images.load.decode", None)
        assert load().sha256 == first
    put(data_dir / "mini_imagenet/train/train0/0.PNG", png(np.zeros((20, 20, 3), np.uint8)))
    changed = load()
    assert changed.sha256 != first
    assert changed.inputs[changed.members[changed.class_names.index("train0")][0]].max() == 0


def test_a_set_that_lacks_classes_does_not_pass_under_the_real_name(data_dir):
    lay_out(ren, data_dir / "mini_imagenet")
    with pytest.raises(FslError, match=r"has \[2, 2, 2\] train, val and test classes"):
        load_images(config_of("data=mini_imagenet").data)


def test_tiered_imagenet_from_download_to_results(server, data_dir):
    lay_out(tiered, server.root, prefix="tiered-imagenet-")
    files = {path.name: git_checksum(path) for path in server.root.iterdir()}
    data = {"url": server.url, "files": files, "class_counts": [2, 2, 2], "size": 20}
    results = api.run(*IMAGE, "+exp=trpn_tiered", "data=tiered_imagenet", "task.way=2", data=data)
    assert (results["data"], results["steps"], len(server.requests)) == ("tiered_imagenet", 6, 6)


def test_omniglot_from_its_archives_has_four_rotations_in_one_split(server, data_dir):
    image = SETS["train"]["train0"][0]
    for half, alphabet in (("images_background", "Greek"), ("images_evaluation", "Tengwar")):
        with zipfile.ZipFile(server.root / f"{half}.zip", "w") as archive:
            archive.writestr(f"{half}/{alphabet}/character01/1.png", png(image))
    dataset = load_images(config_of("data=omniglot", f"data.url={server.url}", *FOREIGN).data)
    assert dataset.class_names == ["Greek/character01"] * 4 + ["Tengwar/character01"] * 4
    assert dataset.labels.tolist() == list(range(8))
    assert np.array_equal(dataset.inputs[1], np.rot90(image))


def test_saved_features_train_a_head_with_no_backbone(data_dir):
    for split, classes in SETS.items():
        vectors = {name: list(RNG.normal(RNG.normal(size=640), 0.1, size=(3, 640))) for name in classes}
        put(data_dir / "mini_imagenet" / f"WRN_{split}.pickle", vectors)
    words = [*GRAPH, "task.per_step=3", "data=mini_wrn_features", "data.verify=false", "task.way=2"]
    assert api.run(*words, "method=nearest_mean")["test"]["accuracy"] == 1
    assert api.run(*words, "method=trpn_fast")["steps"] == 6


def test_class_numbers_that_start_again_in_each_split_are_different_classes(data_dir):
    for i, split in enumerate(SETS):
        put(data_dir / "mini_imagenet" / f"WRN_{split}.pickle", {c: [np.full(4, 10.0 * i + c)] for c in range(2)})
    dataset = load_source(config_of("data=mini_wrn_features", "data.verify=false").data)
    assert dataset.split == {"train": ["0", "1"], "val": ["val/0", "val/1"], "test": ["test/0", "test/1"]}
    assert dataset.inputs[dataset.members[dataset.class_names.index("test/1")]].tolist() == [[21] * 4]


def test_what_is_left_out_of_the_examples_is_named(capsys):
    for name in ("cat/1.png", "dog/1.HEIC", "dog/2.cr3", "dog/.DS_Store", "cat/notes.txt", "loose.png", "README"):
        put(Path("examples", name), b"")
    assert [entry.label for entry in own_photos(Path("examples")).entries()] == ["cat", "dog"]
    named = [line.rpartition(": ")[2] for line in capsys.readouterr().err.splitlines()]
    assert named == ["loose.png", "cat/notes.txt, dog/2.cr3"]
    Path("examples/owl").mkdir()
    with pytest.raises(FslError, match="owl holds no photo"):
        own_photos(Path("examples"))


def test_a_split_file_overrides_the_folders(data_dir):
    lay_out(folders, data_dir / "mini_imagenet")
    Path("s.json").write_text(json.dumps({"train": ["test0", "test1"], "val": ["val0", "val1"], "test": ["train0"]}))
    with pytest.raises(FslError, match="test split of mini_imagenet has only 1 classes"):
        api.run(*IMAGE, "data=mini_imagenet", *FOREIGN, "data.split=s.json", "task.way=2")


@pytest.mark.parametrize(
    "text",
    [
        "filename,label\na.jpg,007\nb.jpg,é\n",
        "\ufeff Label ;FILENAME\r\n\r\né;b.jpg\r\n;\r\n007;a.jpg",
        'Training images\n\nfilename\tlabel\tnote\n"a.jpg"\t"007"\tx\nb.jpg\té\t\n',
    ],
)
def test_an_index_as_people_save_it(text):
    Path("i.csv").write_bytes(text.encode())
    assert read_index(Path("i.csv")) == [("a.jpg", "007"), ("b.jpg", "é")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a.jpg,x\n", "lacks at least one of the columns"),
        (b"filename,label\na.jpg,\n", "Row 2 .* lacks"),
        (b"filename,label\na.jpg,x\na.jpg,y\n", "Row 3 .* repeats"),
    ],
)
def test_a_bad_index_names_its_fault(content, message):
    Path("i.csv").write_bytes(content)
    with pytest.raises(FslError, match=message):
        read_index(Path("i.csv"))
