"""Sort 500 photos of 10 classes from 5 examples a class, with fsl.predict.

  python -m experiments.label_photos val backbone=timm/resnet18.a1_in1k data.size=224

The photos are miniImageNet's, from its class folders in FSL_DATA_DIR. The first argument is the split, and the
others go to fsl.predict. It prints Markdown.
"""

import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from experiments.bands import confidence_bands
from fsl.files import data_dir

CLASSES, EXAMPLES, QUERIES = 10, 5, 50


def main(split: str, *words: str) -> None:
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for source in rng.sample(sorted((data_dir() / "mini_imagenet" / split).iterdir()), CLASSES):
            for i, photo in enumerate(rng.sample(sorted(source.iterdir()), EXAMPLES + QUERIES)):
                target = folder / ("examples" if i < EXAMPLES else "unsorted") / source.name
                target.mkdir(parents=True, exist_ok=True)
                shutil.copy(photo, target)
        paths = [f"data.path={folder}/examples", f"input={folder}/unsorted", f"out={folder}/out.csv"]
        start = time.monotonic()
        command = [sys.executable, "-m", "fsl.predict", "data=images", *paths, *words]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds, answers = time.monotonic() - start, pd.read_csv(folder / "out.csv")
    correct = (answers["id"].str.split("/").str[0] == answers["label"]).to_numpy()
    print(f"{correct.mean():.1%} of {len(correct)} photos right, in {seconds:.0f} seconds.\n")
    print(confidence_bands(answers["confidence"].to_numpy(), correct))


if __name__ == "__main__":
    main(*sys.argv[1:])
