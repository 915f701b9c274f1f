"""Follow a page of the manual in the current folder: python tests/reader.py PAGE.

The page's commands all run in this process, to save their start-up time. A block marked `<!-- file NAME -->` is saved
under that name. A block marked `<!-- real data -->` is shortened, and runs on the built-in data. Others run as written.
"""

import os
import re
import runpy
import shlex
import signal
import sys
import webbrowser
from pathlib import Path
from urllib.request import urlopen

BLOCK = re.compile(r"^(?:<!-- (file \S+|real data) -->\n)?```(\w*)\n(.*?)```", re.DOTALL | re.MULTILINE)
FEW = "trainer.max_steps=2 trainer.accelerator=cpu task.val_episodes=2 task.test_episodes=2 logger=none"
SHORTENED = {
    "fsl.table": f"{FEW} datasets=demo_graph methods=smile train_tasks=5 seeds=1 jobs=1",
    "fsl.run": f"{FEW} data=demo_images data.size=20 task.per_step=2 pretrain.epochs=0.1 pretrain.small_size=null "
    "pretrain.small_share=0 pretrain.validations=1 pretrain.val_episodes=2",
}


def generated(code):
    """Shorten an example that needs real data, and switch it to the built-in data."""
    return (
        code.replace("cora70", "demo_graph")
        .replace("mini_imagenet", "demo_images")
        .replace("cifar_fs", "demo_images")
        .replace("=400", "=2")
    )


def look_and_stop(address):
    """Replaces the browser. It gets a private file, which redirects to the review's address with its token."""
    try:
        with urlopen(address) as file:
            address = re.search(r'url=([^"]+)', file.read().decode())[1]
        with urlopen(address, timeout=60) as page:
            Path("review.html").write_bytes(page.read())
    finally:
        os.kill(os.getpid(), signal.SIGINT)


def save(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")


def command(line, shorten):
    _, _, module, *words = shlex.split(line)
    sys.argv[1:] = words + (SHORTENED[module].split() if shorten else [])
    try:
        runpy.run_module(module, run_name="__main__")
    except SystemExit as end:
        assert end.code == 0, line


if __name__ == "__main__":
    webbrowser.open = look_and_stop
    sys.path.insert(0, str(Path.cwd()))  # as `python -m` does
    for mark, language, code in BLOCK.findall(Path(sys.argv[1]).read_text(encoding="utf-8")):
        if mark.startswith("file "):
            save(mark.removeprefix("file "), code)
        elif language == "python":
            exec(generated(code) if mark else code, {})
        for line in re.findall(r"^python -m .*", code, re.MULTILINE):
            command(line, shorten=bool(mark))
