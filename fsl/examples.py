"""Generate sample data for fsl.predict: a graph (my_graph), and photos with (examples) and without (unsorted) labels.

python -m fsl.examples out=.
"""

import random
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from fsl.app import cli
from fsl.app.reports.csv_text import as_csv
from fsl.app.settings.keys import validate
from fsl.arguments import Record, path_setting
from fsl.errors import FslError
from fsl.files import write_text, writing

TOPICS = {
    "astronomy": "star orbit galaxy telescope comet planet nebula eclipse",
    "cooking": "oven flour simmer recipe butter spice knife broth",
    "music": "chord tempo violin melody choir rhythm piano score",
    "sailing": "mast tide harbour keel anchor rudder knot breeze",
}
FILLER = "new guide first notes about best simple small great old"
SHAPES = {"circle": 60, "square": 4, "triangle": 3}  # each shape's number of corners


def _graph(folder: Path, rng: random.Random) -> None:
    """Write a graph of pages that mostly use their topic's words and link within it. Each topic has 3 labels."""
    topics = {f"page-{i:03}": list(TOPICS)[i % len(TOPICS)] for i in range(200)}
    anything = " ".join([*TOPICS.values(), FILLER, FILLER]).split()
    nodes, edges = [], []
    for i, (page, topic) in enumerate(topics.items()):
        words = rng.sample(TOPICS[topic].split(), rng.randint(1, 2)) + rng.sample(anything, 4)
        nodes.append({"id": page, "label": topic if i < 3 * len(TOPICS) else "", "text": " ".join(sorted(words))})
        same_topic = [other for other in topics if topics[other] == topic]
        edges += [
            {"source": page, "target": rng.choice(same_topic if rng.random() < 0.8 else [*topics])} for _ in range(2)
        ]
    write_text(folder / "nodes.csv", as_csv(nodes))
    write_text(folder / "edges.csv", as_csv(edges))


def _photo(path: Path, corners: int, rng: random.Random) -> None:
    def colour(low: int, high: int) -> tuple[int, ...]:
        return tuple(rng.randint(low, high) for _ in range(3))

    image = Image.new("RGB", (224, 224), colour(190, 255))
    circle = (rng.randint(95, 130), rng.randint(95, 130), rng.randint(60, 85))
    ImageDraw.Draw(image).regular_polygon(circle, corners, rng.randint(-15, 15), colour(0, 160))
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        image.save(path)


class Settings(Record):
    out: str | None = path_setting(".", "The folder in which to write the files")


def _job(settings: dict[str, Any]) -> int:
    root, rng = Path(validate(Settings, settings).out or "."), random.Random(0)
    for name in ("my_graph", "examples", "unsorted"):
        if (root / name).exists():
            raise FslError(f"{root / name} exists already. Delete it, or set another out=.")
    _graph(root / "my_graph", rng)
    for shape, corners in SHAPES.items():
        for i in range(5):
            _photo(root / "examples" / shape / f"{i}.png", corners, rng)
    for i in range(30):
        _photo(root / "unsorted" / f"{i:02}.png", list(SHAPES.values())[i % len(SHAPES)], rng)
    print(f"Wrote my_graph, examples and unsorted in {root}")
    return 0


if __name__ == "__main__":
    cli.main(_job, lambda words: validate(Settings, words).model_dump(), __doc__, Settings)
