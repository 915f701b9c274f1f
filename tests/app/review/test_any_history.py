"""Whatever happens to the items, the file and the processes, every confirmed answer ends on its own item."""

import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
import requests

from experiments.review_picture import reviewing
from fsl.app.review.job import open_review
from fsl.app.review.settings import compose_review
from fsl.app.review.status import status
from fsl.app.review.steps import Change, Step, take
from fsl.app.settings.overrides import parse
from tests.helpers import ROOT

LABELS = Path("corrections.csv")


class Killed(BaseException):
    """Like a kill, it passes every handler that would tidy the journal."""


class Table:
    words = ("data=table", "data.path=items.csv")

    def __init__(self, _):
        self.values = list(range(20))

    def rearrange(self, rng):
        self.values.append(len(self.values))
        rng.shuffle(self.values)
        pd.DataFrame({"x": self.values}).to_csv("items.csv", index=False)

    def contents(self):
        return {str(row): value for row, value in enumerate(self.values, start=2)}


class Folder:
    def __init__(self, request):
        self.words = request.getfixturevalue("photos")
        Path("unsorted/broken.png").unlink()

    def rearrange(self, rng):
        """The photos swap their names."""
        names = sorted(path.name for path in Path("unsorted").iterdir())
        shutil.move("unsorted", "before")
        Path("unsorted").mkdir()
        for old, new in zip(names, rng.sample(names, len(names)), strict=True):
            Path("before", old).rename(Path("unsorted", new))
        Path("before").rmdir()

    def contents(self):
        return {path.name: path.read_bytes() for path in sorted(Path("unsorted").iterdir())}


HISTORIES = [(Table, seed) for seed in (0, 19, 44, 46, 59, 63)] + [(Folder, 0), (Folder, 1)]


@pytest.mark.parametrize(("kind", "seed"), HISTORIES)
@pytest.mark.slow
def test_every_confirmed_answer_ends_on_its_own_item(kind, seed, request, monkeypatch):
    rng, items = random.Random(seed), kind(request)
    items.rearrange(rng)
    if seed % 2:
        LABELS.write_text("id,label\n")
    confirmed, undos, copies = {}, [], []

    def started():
        """A review keeps the items as they were at its start."""
        return open_review(compose_review(parse(items.words)).predict), items.contents()

    def recover(review, keep=True):
        keys = [offer["key"] for offer in status(review)["offers"]]
        with review.locked():
            (review.file.restore if keep else review.file.forget)(keys)

    def send(writer, content, label):
        review, contents = writer
        name = next(name for name, each in contents.items() if each == content)
        take(review, Step(changes=[Change(id=name, label=label, was=confirmed.get(content))]))

    def kill(*_):
        raise Killed

    writers = [started(), started()]
    for step in range(60):
        which = rng.randrange(2)
        writer, content = writers[which], rng.choice([*writers[which][1].values()][:8])
        action = rng.choice(["answer"] * 5 + ["undo", "undo", "rearrange", "open", "save", "kill"])
        if action == "answer":
            send(writer, content, label := f"class {rng.randrange(3)}")
            undos.append((writer, content, confirmed.get(content)))
            confirmed[content] = label
        elif action == "undo" and undos:
            writer, content, label = undos.pop()
            send(writer, content, label)
            confirmed[content] = label
        elif action == "rearrange":
            items.rearrange(rng)
            writers[which] = started()
        elif action == "open":
            copies.append(LABELS.read_bytes())
        elif action == "save" and copies:
            LABELS.write_bytes(rng.choice(copies))
            recover(writer[0])
        elif action == "kill":  # between the journal and the file
            with monkeypatch.context() as patch, suppress(Killed):
                patch.setattr("fsl.files._copy_permissions", kill)
                send(writer, content, f"unconfirmed {step}")
            writers[which] = started()
            recover(writers[which][0], keep=False)

    items.rearrange(rng)
    review, contents = started()
    found = {contents[review.ids[item]]: label for item, label in review.answers.items()}
    assert found == {content: label for content, label in confirmed.items() if label}
    assert len(found) > 3


@pytest.mark.slow
def test_two_real_reviews_that_are_killed_mid_answer_lose_nothing(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    pd.DataFrame({"x": range(2000)}).to_csv("items.csv", index=False)
    confirmed = {}

    def answer_until_killed(address, names):
        with suppress(requests.RequestException):
            for name in names:
                change = {"id": name, "label": f"class {int(name) % 2}", "was": None}
                assert requests.post(address.replace("/?", "/api/answers?"), json={"changes": [change]}).ok
                confirmed[name] = change["label"]

    with reviewing(*Table.words) as first, reviewing(*Table.words) as second, ThreadPoolExecutor(2) as pool:
        jobs = [
            pool.submit(answer_until_killed, each[1], map(str, range(2 + i, 2000, 2)))
            for i, each in enumerate((first, second))
        ]
        for (process, _), count in ((first, 30), (second, 45)):
            while len(confirmed) < count and not jobs[1].done():
                time.sleep(0.003)
            process.kill()
        assert [job.result() for job in jobs] == [None, None]
    stored = dict(pd.read_csv(LABELS, dtype=str)[["id", "label"]].to_numpy().tolist())
    assert len(confirmed) >= 45
    assert confirmed.items() <= stored.items()
    assert len(open_review(compose_review(parse(Table.words)).predict).answers) == len(stored)
