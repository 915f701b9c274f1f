"""Compose the config of one run from the user's overrides."""

from collections.abc import Iterable, Mapping
from typing import Any

from fsl import named
from fsl.app.settings.classes import method_name, own_part
from fsl.app.settings.groups import Groups
from fsl.app.settings.keys import assign, defaults_of, flatten, validate
from fsl.app.settings.schema import BackboneConfig, RunConfig
from fsl.data.download import our_download
from fsl.episodes.spec import usual_train_queries
from fsl.errors import FslError, unknown

DEFAULT_METHOD = {"graph": "smile", "image": "trpn"}
DEFAULT_DATA = {"graph": "demo_graph", "image": "demo_images"}
SVD_WIDTH = 512
PARTS = ("backbone", "encoder")
IMAGE_KEYS: tuple[str, ...] = ("data.size", "data.rotations", "test_data.size", "test_data.rotations")
IMAGE_KEYS += ("pretrain.", "augment.", "backbone.mirror", "backbone.sizes", "backbone.trained")


def compose_run(
    overrides: Mapping[str, Any], stored: Mapping[str, Any] | None = None, also: Iterable[str] = ()
) -> RunConfig:
    """Merge the config's layers. Later ones win: kind of data, data, backbone, method, experiment, budget, `overrides`.

    If `stored`, a checkpoint's config, is given, it replaces all the layers before `overrides`. `also` lists the
    calling command's own keys, so that an error can suggest one of them for a mistyped key.
    """
    values = dict(overrides)
    values["method"] = method_name(values.get("method"), values.get("config_dir"))
    groups = Groups(values.pop("config_dir", None))
    choices = {group: values.pop(group, None) for group in ("exp", "data", "method", "backbone", "encoder")}
    test_data = values.pop("test_data", None)
    if {"/", "\\"} & set(str(choices["backbone"])):  # a model's name on the hub, or its folder
        values["backbone.model"], choices["backbone"] = choices["backbone"], "pretrained"
    tree = _layers(groups, **choices) if stored is None else _from_checkpoint(groups, stored, **choices)

    if stored is None and choices["method"] is None and _asks_for_the_papers_head(tree, values):
        tree = _layers(groups, **choices | {"method": "trpn_fast"})

    _check_applicable(tree["data"], overrides)
    quick = tree.pop("quick", {})
    if values.get("budget", tree["budget"]) == "quick":
        values = dict(flatten(quick)) | values
    if test_data is not None and (test_data != tree["data"]["name"] or "test_data.path" in values):
        tree["test_data"] = groups.read("data", groups.check("data", test_data, "data set"))
        if tree["data"]["kind"] == "graph" and stored is None:
            tree["svd_width"] = tree["svd_width"] or SVD_WIDTH

    own = [section for section in PARTS if tree.get(section) and not named.is_ours(tree[section]["_target_"])]
    arguments = [key for key in values if key.partition(".")[0] in own]  # These are checked when the module is built.
    if "backbone" in own and values.get("pretrain.epochs") and tree["backbone"]["trained"] is None:
        tree["backbone"]["trained"] = False  # The user asked for pre-training, even if it has trained weights.
    assign(tree, values, RunConfig, [*also, *arguments])
    tree["task"]["train_queries"] = tree["task"]["train_queries"] or usual_train_queries(tree["data"])
    if values.get("backbone.sizes") and tree["backbone"]["mode"] != "frozen":
        raise FslError("backbone.sizes needs a frozen backbone. Set backbone.mode=frozen, or leave it out.")
    return _consistent(validate(RunConfig, tree))


def image_settings(values: Mapping[str, Any]) -> list[str]:
    """Return the keys in `values` that affect only images, and not graphs or saved features."""
    keys = [key for key in values if key.startswith(IMAGE_KEYS) and (key, values[key]) != ("pretrain.epochs", 0)]
    # A user's own module can transform saved features. Built-in and pretrained backbones take images.
    backbone = str(values.get("backbone") or "none")
    takes_images = backbone in Groups().options("backbone") or bool({"/", "\\"} & set(backbone))
    return keys + ["backbone"] * takes_images


def _check_applicable(data: Mapping[str, Any], values: Mapping[str, Any]) -> None:
    """Reject a setting that has no effect on this kind of data."""
    holds = "a graph" if data["kind"] == "graph" else "saved features" if data["format"] == "features" else "images"
    unused = image_settings(values) if holds != "images" else []
    unused += ["svd_width"] * (holds != "a graph" and values.get("svd_width") is not None)
    for key in unused:
        raise FslError(f"{key}={values[key]} has no effect on data={data['name']}, which holds {holds}. Leave it out.")


def _asks_for_the_papers_head(tree: Mapping[str, Any], values: Mapping[str, Any]) -> bool:
    """Whether the user set an option that only the paper's TRPN head has, in an experiment that uses the tied head."""
    untying = [values.get(f"method.{key}") is False for key in ("tied", "transductive", "relational_nodes")]
    return bool(tree["method"].get("tied")) and not values.get("method.tied") and any(untying)


def _layers(groups: Groups, exp: Any, data: Any, method: Any, backbone: Any, encoder: Any) -> dict[str, Any]:
    choices = {} if exp is None else {"exp": groups.check("exp", exp, "experiment")}
    preset = groups.compose("config", **choices) if choices else {}
    serves = [kind for kind in DEFAULT_METHOD if method in groups.options(f"method/{kind}")]
    if method is not None and not serves:
        raise unknown("method", str(method), {n for kind in DEFAULT_METHOD for n in groups.options(f"method/{kind}")})
    if data is None:
        data = preset["data"]["name"] if "data" in preset else DEFAULT_DATA[_usual_kind(groups, method, serves)]
    kind = groups.read("data", groups.check("data", data, "data set"))["kind"]
    choices |= {"kind": kind, "data": data}

    if method is not None or "method" not in preset:
        choices["method"] = f"{kind}/{method or DEFAULT_METHOD[kind]}"
    elif preset["data"]["kind"] != kind:
        method, serves = preset["method"]["name"], [preset["data"]["kind"]]
    if method is not None and kind not in serves:
        raise FslError(
            f"method={method} takes {serves[0]} data, and data={data} is {kind} data. "
            f"Choose from: {', '.join(groups.options(f'method/{kind}'))}."
        )
    if backbone is not None and kind == "graph":
        raise FslError(f"backbone={backbone} is for images, and data={data} is a graph. Use encoder=.")
    if encoder is not None and kind != "graph":
        raise FslError(f"encoder={encoder} is for graphs, and data={data} is not a graph. Use backbone=.")
    if backbone is not None and not _is_import_path(groups, "backbone", backbone):
        choices["backbone"] = groups.check("backbone", backbone, "backbone")

    tree = groups.compose("config", **choices)
    if "method" in tree["method"] and "name" not in tree["method"]:
        raise FslError(f"method/{kind}/{method}.yaml must start with the line: # @package _global_")
    if encoder is not None:
        is_own = _is_import_path(groups, "encoder", encoder)
        tree["encoder"] = (
            own_part("encoder", encoder)
            if is_own
            else groups.read("encoder", groups.check("encoder", encoder, "encoder"))
        )
    if kind == "image":
        _complete_backbone(tree, backbone if backbone is not None and "backbone" not in choices else None)
    return tree


def _usual_kind(groups: Groups, method: Any, serves: list[str]) -> str:
    """Return the kind of data that a method runs on when the user names no data set."""
    if len(serves) < 2:
        return serves[0] if serves else "graph"
    return groups.compose("config", kind="graph", method=f"graph/{method}")["about"]["usual_data"] or "graph"


def _is_import_path(groups: Groups, group: str, name: Any) -> bool:
    return "." in str(name) and name not in groups.options(group)


def _complete_backbone(tree: dict[str, Any], own: str | None) -> None:
    """Finish the backbone's settings. `own` is the import path of a user's backbone, if there is one."""
    # These keys are not arguments of its class.
    use = {key: tree["backbone"][key] for key in defaults_of(BackboneConfig)}
    if own:
        tree["backbone"] = use | own_part("backbone", own)
    elif not tree["trainer"]["max_steps"] and not named.is_ours(tree["method"]["_target_"]):
        tree["backbone"]["mode"] = "frozen"  # A recipe with no steps would otherwise score an untrained backbone.
    if tree["data"]["format"] == "features":
        tree["pretrain"]["epochs"] = 0
        if named.is_ours(tree["backbone"].get("_target_", "fsl.")):  # Saved features stand in for a frozen backbone.
            use = {"mode": "frozen", "normalise": use["normalise"], "trained": None}
            tree["backbone"] = {"name": "none", "_target_": "fsl.encoders.Vectors", **use}


def _from_checkpoint(groups: Groups, stored: Mapping[str, Any], exp: Any, data: Any, **fixed: Any) -> dict[str, Any]:
    tree = RunConfig.model_validate(stored).plain()
    for section in filter(None, (tree["data"], tree["test_data"])):  # Never download from a checkpoint's URLs.
        section |= our_download(section["name"])
    for group, name in fixed.items():
        if name is not None and group in PARTS and name == (tree[group] or {}).get("_target_"):
            named.mark_used(name)
        elif name not in (None, (tree[group] or {}).get("name")):
            raise FslError(f"{group}={name} is not what the checkpoint was trained with. Leave it out.")
    if data is not None:
        other = groups.read("data", groups.check("data", data, "data set"))
        if other["kind"] != tree["data"]["kind"]:
            raise FslError(f"The checkpoint is for {tree['data']['kind']} data, and data={data} is not. Change one.")
        if data != tree["data"]["name"]:
            tree["data"] = other | {"size": tree["data"]["size"]}
        tree["test_data"] = None
    # Output, logging and hardware settings belong to the machine that trained it, so reset them.
    fresh = groups.compose("config")
    return tree | {key: fresh[key] for key in ("out", "report", "logger", "wandb", "trainer")}


def _consistent(config: RunConfig) -> RunConfig:
    task, target = config.task, config.test_data
    if not config.train and config.checkpoint is None:
        raise FslError("train=false scores a saved run. Name it with checkpoint=.")
    if config.train and config.checkpoint is not None:
        raise FslError("checkpoint= scores a saved run, and needs train=false. To resume a run, repeat its command.")
    if target and target.kind != config.data.kind:
        raise FslError(f"test_data={target.name} is not {config.data.kind} data, as {config.data.name} is. Change one.")
    for key, data in (("data", config.data), ("test_data", target)):
        if data and data.is_own and data.path is None:
            raise FslError(f"{key}={data.name} is your own data. Say where it is, with {key}.path=.")
    task.unlabelled_shots()
    if target and (target.format == "features") != (config.data.format == "features"):
        raise FslError(f"One of {config.data.name} and {target.name} is images, and the other features. Change one.")
    if task.labelled < 1 and config.data.kind == "graph":
        raise FslError(f"task.labelled={task.labelled} is for image methods. Lower task.shot instead.")
    if target and target.kind == "image":
        config = config.model_copy(update={"test_data": target.model_copy(update={"size": config.data.size})})
    if task.labelled == 1:  # With no unlabelled items, keep_unlabelled has no effect, so fix its value.
        config = config.model_copy(update={"task": task.model_copy(update={"keep_unlabelled": True})})
    return config
