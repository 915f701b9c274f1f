"""Convert a labeller saved in format 1 to format 2, without changing its predictions."""

from typing import Any

from fsl.data.images.decode import CROPPED
from fsl.labelling.columns import Column
from fsl.labelling.features import hashes

Record = dict[str, Any]


def from_format_1(state: Record) -> Record:
    """In `state`, arrays are already loaded, and dataclasses are still dicts with their class name in "$record"."""
    model = state["model"]
    model |= {"platt": model.pop("bend"), "ceiling": 1.0}
    for each in filter(None, state["estimate"][-1] if state["estimate"] else ()):
        each |= dict.fromkeys(("precision", "precision_low", "precision_high"))
    if state["labeller"] == "TableLabeller":
        own = state["own"]
        own["columns"] = [column for group in own["groups"] for column in _columns(group)]
        for group in own["groups"]:
            group |= {"frequencies": group.pop("waves"), "components": group.pop("themes")}
            group["coder"] = _coder(group["coder"])
            del group["date_format"]
    else:
        state["own"] |= {"framing": CROPPED, "image_text": None}
    return state | {"metadata": {}, "seen": None, "certificate": None}


def _columns(group: Record) -> list[Column]:
    kind, names = group["kind"], group["columns"]
    if kind == "date":
        form = group["date_format"]
        numeric = "%d" in form and "%m" in form and not form.startswith("%Y")
        return [Column(names[0], kind, day_first=form.index("%d") < form.index("%m") if numeric else None)]
    if kind == "category":
        values, column = group["coder"]["values"], Column(names[0], kind)
        # Normalise the stored categories, unless that would merge or drop some.
        if len({*(spelled := [column.spelling(value) for value in values])} - {""}) == len(values):
            group["coder"]["values"] = spelled
            return [column]
    if kind in ("text", "category", "name"):
        return [Column(names[0], kind, verbatim=True)]
    return [Column(name, "number") for name in names]


def _coder(coder: Record) -> Record:
    if coder["$record"] == "Categories":
        coder["values"] = hashes(coder["values"])
    elif coder["$record"] == "Sentences":
        coder["whole"] = False
    elif coder["$record"] == "Terms":
        coder["counts"]["used"] = hashes(coder.pop("vocabulary"))
        coder["unit"] = "trigrams" if coder.pop("letters") else "words"
    return coder
