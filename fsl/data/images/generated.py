"""The demo image set: generated patterns."""

from collections.abc import Iterator

import numpy as np

from fsl.data.images.layouts import Entry, Layout

CLASSES = {"train": 24, "val": 8, "test": 8}
IMAGES_PER_CLASS = 40
SIZE = 32


def generated_layout() -> Layout:
    return Layout([], _entries, sum(CLASSES.values()) * IMAGES_PER_CLASS)


def _entries() -> Iterator[Entry]:
    """Each class is a plaid of two colours and two periods. Its images differ in phase, tint and noise."""
    rng = np.random.RandomState(0)  # The legacy generator's stream is frozen across NumPy versions.
    position = np.arange(SIZE) / SIZE
    for split, classes in CLASSES.items():
        for c in range(classes):
            cycles, colours = rng.uniform(1, 5, size=(2, 1)), rng.uniform(-1, 1, size=(2, 3))
            for i in range(IMAGES_PER_CLASS):
                down, across = np.sin(2 * np.pi * (cycles * position + rng.rand(2, 1)))
                pattern = down[:, None, None] * colours[0] + across[None, :, None] * colours[1]
                noisy = pattern + rng.normal(0, 0.2, size=3) + rng.normal(0, 0.5, size=pattern.shape)
                label = f"{split}_{c:02}"
                yield Entry(split, label, (128 + 50 * noisy).clip(0, 255).astype(np.uint8), f"{label}/{i}")
