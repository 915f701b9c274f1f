"""Take the screenshot docs/review.png, of the review page on the sample photos. It needs chromium on PATH.

python -m experiments.review_picture
"""

import io
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import BrowserContext, sync_playwright

PICTURE = Path(__file__).parents[1] / "docs" / "review.png"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def browser() -> Iterator[BrowserContext]:
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        raise FileNotFoundError("chromium is not on PATH.")
    with sync_playwright() as playwright:
        flags = [*OFFLINE, "--disable-gpu", "--no-first-run", "--no-proxy-server"]
        with playwright.chromium.launch(executable_path=chromium, args=flags) as launched:
            yield launched.new_context(viewport={"width": 1280, "height": 760})


@contextmanager
def reviewing(*words: str) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """Start `fsl.review`, and yield its process and address."""
    command = [sys.executable, "-m", "fsl.review", "open=false", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            if not (line := process.stdout.readline()):
                raise RuntimeError("fsl.review did not start.")
            yield process, line.split()[-1]
        finally:
            process.kill()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "fsl.examples", f"out={folder}"], check=True)
        words = [f"data.path={folder}/examples", f"input={folder}/unsorted", f"labels={folder}/corrections.csv"]
        with reviewing("data=images", *words) as (_, address), browser() as context:
            page = context.new_page()
            page.set_viewport_size({"width": 1200, "height": 580})
            page.goto(address)
            page.wait_for_selector(".like img")
            page.wait_for_load_state("networkidle")
            shot = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    shot.save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
