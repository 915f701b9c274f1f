"""Where a data set's files are, and how they are read."""

from typing import Annotated, Any, Literal

import yaml
from pydantic import BeforeValidator, PositiveInt, ValidationError

from fsl.arguments import Record, invalid, listed, path_setting, setting
from fsl.errors import FslError, term, unknown
from fsl.files import shipped

Names = Annotated[list[str], BeforeValidator(listed)]


class Columns(Record):
    id: str = setting("id", "The column of ids in your table")
    label: str = setting("label", "The column of labels")
    text: str = setting("text", "A column to read as text, whatever it contains")
    source: str = setting("source", "The column of source nodes in the table of edges")
    target: str = setting("target", "The column of target nodes in the table of edges")
    weight: str = setting("weight", "The column of weights in the table of edges, if it has one")
    ignore: Names = setting([], "Columns to leave out, as `a,b`")
    category: Names = setting([], "Columns to read as categories, whatever they contain, as `a,b`")
    number: Names = setting([], "Columns to read as numbers")
    date: Names = setting([], "Columns to read as dates")
    photo: Names = setting([], "Columns of paths to photos, relative to the table's folder")


class Source(Record):
    name: str = setting(..., "Set in a data set's YAML file: its name")
    kind: Literal["graph", "image"] = setting(..., "Set in a data set's YAML file: `graph` or `image`")
    format: Literal["generated", "gpn", "npz", "cora70", "images", "omniglot", "features", "own"] = setting(
        ..., "Set in a data set's YAML file: the format of its files"
    )
    path: str | None = path_setting(
        None, "Where the files are. By default it is the data set's folder in `FSL_DATA_DIR`"
    )
    folder: str | None = setting(
        None, "Set in a data set's YAML file: its folder in `FSL_DATA_DIR`, if that differs from its name"
    )
    url: str | None = setting(None, "The URL of a mirror to download from")
    files: dict[str, str | None] = setting(
        {}, "Set in a data set's YAML file: the files to download, each with its checksum"
    )
    verify: bool = setting(True, "`false` skips the checksums and class counts")
    class_counts: tuple[int, int, int] | None = setting(
        None, "Set in a data set's YAML file: the expected numbers of training, validation and test classes"
    )
    size: PositiveInt = setting(84, "The width and height to which images are resized, in pixels")
    rotations: bool = setting(False, "Add each image's three quarter-turn rotations as separate classes")
    pattern: str | None = setting(
        None, "Set in a data set's YAML file: the name of its saved feature files, with `{}` for the split"
    )
    columns: Columns | None = None
    encoding: str | None = setting(
        None,
        "The [encoding](file-formats.md#encodings) of a text file that is not Unicode, such as `cp1250`. By default "
        "it is detected, and the command stops if the detection is uncertain",
    )
    sheet: str | None = setting(None, "The workbook sheet that lists the items, if more than one could")
    missing: Names | None = setting(
        None,
        'The [labels](file-formats.md#labels) that mean "no label", such as `[NA,unknown]`. `[]` makes every '
        "label a class",
    )


def find_source(name: str, **changes: Any) -> Source:
    """Return the `Source` of a built-in data set, with `changes` applied."""
    known = {path.stem: path for path in (shipped("configs") / "data").glob("*.yaml")}
    if name not in known:
        raise unknown("data set", name, known)
    try:
        source = Source.model_validate(yaml.safe_load(known[name].read_bytes()) | changes)
    except ValidationError as error:
        raise invalid(error) from None
    if source.format == "own" and source.path is None:
        raise FslError(f"'{name}' is your own data. Say where it is, with {term('path')}=.")
    return source
