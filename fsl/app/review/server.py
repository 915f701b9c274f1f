"""The HTTP server of the page. Requests identify items by id or position, and never by file path."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from pydantic import Field, PositiveInt, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from fsl.app.review import steps
from fsl.app.review.cards import Cards, Json
from fsl.app.review.guard import as_json, guards
from fsl.app.review.photos import SIZES, Photos
from fsl.app.review.queues import Queues
from fsl.app.review.review import Review
from fsl.app.review.status import status
from fsl.app.review.steps import Asked, Conflict, Step
from fsl.arguments import Record, invalid
from fsl.data.answers.index import Key
from fsl.errors import FslError

PAGE = Path(__file__).with_name("page")
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
MAX_BODY = 10**8  # bytes


class Tab(Record):
    tab: str = ""


class Queue(Tab):
    holding: tuple[str, Asked] | None = None  # the card on screen
    sample: bool = False
    skip: list[str] = Field(default_factory=list)


class Grid(Tab):
    label: str
    skip: list[str] = Field(default_factory=list)


class Opened(Record):
    id: str
    pages: PositiveInt = 1


class Search(Record):
    label: str | None = None
    search: str = ""
    pages: PositiveInt = 1


class Rename(Record):
    name: str
    to: str | None


class Offers(Record):
    restore: list[Key]
    forget: list[Key]


def _error_response(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return as_json({"error": error.detail}, error.status_code)
    error = invalid(error) if isinstance(error, ValidationError) else error
    return as_json({"error": str(error)}, 409 if isinstance(error, Conflict) else 400)


def _post(path: str, body: type[Record], handle: Callable[[Any], Any]) -> Route:
    async def endpoint(request: Request) -> Response:
        content = bytearray()
        async for chunk in request.stream():
            content += chunk
            if len(content) > MAX_BODY:
                raise HTTPException(413)
        return as_json(await run_in_threadpool(handle, body.model_validate_json(content)))

    return Route(path, endpoint, methods=["POST"])


def _file(path: Path) -> Route:
    content, url = path.read_bytes(), "/" if path.name == "index.html" else f"/{path.name}"
    return Route(url, lambda _: Response(content, media_type=TYPES[path.suffix]))


def _export(name: str, write: Callable[[IO[bytes]], None], kind: str) -> Route:
    def endpoint(_: Request) -> Response:
        write(file := io.BytesIO())
        return Response(file.getvalue(), 200, {"Content-Disposition": f'attachment; filename="{name}"'}, kind)

    return Route(f"/export/{name}", endpoint)


class Api:
    def __init__(self, review: Review) -> None:
        self.review, self.cards, self.queues, self.photos = (
            review,
            Cards(review),
            Queues(review),
            Photos(review.session),
        )

    def _items(self, ids: list[str]) -> list[int]:
        position = self.review.index.position
        return [position[name] for name in ids if name in position]

    def status(self, request: Request) -> Response:
        self.queues.renew(request.query_params.get("tab", ""))
        return as_json(status(self.review))

    def queue(self, body: Queue) -> Json:
        held = [(item, body.holding[1]) for item in self._items([body.holding[0]])] if body.holding else []
        if body.sample:
            items = self.queues.sampled(held[0][0] if held else None)
            return {"items": [self.cards.card(self.review.fit, item, "sample") for item in items]}
        fit, chosen = self.queues.cards(body.tab, held[0] if held else None, self._items(body.skip))
        return {"items": [self.cards.card(fit, item, asked) for item, asked in chosen]}

    def grid(self, body: Grid) -> Json:
        if self.review.multilabel:
            raise FslError("A grid gives each item one label, so there is none with multilabel=true.")
        fit = self.review.latest_fit()
        items, total = self.queues.tiles(body.tab, fit, body.label, self._items(body.skip))
        return {"items": self.cards.tiles(fit, body.label, items), "total": total}

    def item(self, body: Opened) -> Json:
        if not (items := self._items([body.id])):
            raise Conflict(f"'{body.id}' is not among the items.")
        return self.cards.whole(items[0], body.pages)

    def taken(self, taken: steps.StepResult) -> Json:
        return status(self.review) | {"undo": taken.undo.model_dump(), "conflicts": taken.conflicts}

    def unskip(self, _: Tab) -> Json:
        keys = map(self.review.index.key, self.review.marks.skipped)
        marks = [steps.Mark(**key._asdict(), action="skip", on=False) for key in keys]
        return self.taken(steps.take(self.review, Step(marks=marks)))

    def offers(self, body: Offers) -> Json:
        with self.review.locked():
            for file in self.review.files:
                file.restore({*body.restore})
                file.forget({*body.forget})
        return status(self.review)

    def draw(self, _: Tab) -> Json:
        self.review.draw()
        return status(self.review)

    def certify(self, _: Tab) -> Json:
        with self.review.lock:
            self.review.latest_fit()
            if self.review.sample:
                self.review.sample.retest()
            return status(self.review)

    def new_rows(self, _: Request) -> Response:
        """The estimate for an exported graph labeller, which differs because it predicts without edges."""
        session = self.review.latest_fit().session
        estimate = session.labeller.estimate_alone_ if session.fitted and session.kind == "graph" else None
        return as_json({"graph": session.kind == "graph", "estimate": estimate and [*estimate[:3]]})

    def photo(self, request: Request) -> Response:
        size = next((name for name in SIZES if name in request.query_params), "small")
        if not (jpeg := self.photos.jpeg(request.path_params["item"], size)):
            raise HTTPException(404)
        return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


def application(review: Review) -> Starlette:
    api = Api(review)
    routes = [
        *(_file(path) for path in PAGE.iterdir() if path.suffix in TYPES),
        Route("/api/status", api.status),
        Route("/api/suspects", lambda _: as_json({"items": api.cards.suspects()})),
        Route("/api/new-rows", api.new_rows),
        _post("/api/queue", Queue, api.queue),
        _post("/api/grid", Grid, api.grid),
        _post("/api/item", Opened, api.item),
        _post("/api/labelled", Search, lambda body: api.cards.labelled(body.label, body.search, body.pages)),
        _post("/api/answers", Step, lambda step: api.taken(steps.take(review, step))),
        _post("/api/rename", Rename, lambda body: api.taken(steps.rename(review, body.name, body.to))),
        _post("/api/unskip", Tab, api.unskip),
        _post("/api/offers", Offers, api.offers),
        _post("/api/draw", Tab, api.draw),
        _post("/api/certify", Tab, api.certify),
        _post("/api/leave", Tab, lambda body: api.queues.release(body.tab)),
        Route("/photo/{item:int}", api.photo),
        _export("labels.csv", review.export, "text/csv"),
        _export("labeller.fsl", lambda file: review.finished().save(file), "application/octet-stream"),
    ]
    return Starlette(
        routes=routes,
        middleware=guards(review.token),
        exception_handlers=dict.fromkeys((FslError, ValidationError, HTTPException), _error_response),
    )
