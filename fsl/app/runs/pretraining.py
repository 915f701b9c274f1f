"""Pre-training an image run's backbone."""

import math
import time
from contextlib import nullcontext
from typing import Any

from fsl.app.runs import checkpoints
from fsl.app.runs.build import data_options
from fsl.app.runs.fit import Stage, fit, training_sha256
from fsl.app.runs.provenance import run_identity
from fsl.app.runs.ranks import choose_precision
from fsl.app.settings.identity import migrated_sibling, without
from fsl.app.settings.schema import RunConfig
from fsl.console import say
from fsl.data.images.classification import ClassificationDataModule
from fsl.data.images.module import ImageDataModule
from fsl.data.seen import remember
from fsl.encoders.image import ImageEncoder
from fsl.files import cache_dir, digest, locked
from fsl.methods.build import build_method, has_trained_weights

HARDWARE: tuple[str, ...] = ("accelerator", "devices", "num_nodes", "strategy", "precision", "enable_progress_bar")
HARDWARE += ("deterministic", "sync_batchnorm")


def prepare_backbone(stage: Stage) -> dict[str, Any]:
    """Run the stages before the method's own, if it has a backbone. Returns what they add to the results."""
    config, method, data = stage.config, stage.method, stage.data
    added: dict[str, Any] = {"seconds": {}}
    if not (
        config.backbone and config.pretrain and isinstance(encoder := getattr(method, "encoder", None), ImageEncoder)
    ):
        return added
    if config.backbone.mode != "end_to_end" and config.pretrain.epochs and isinstance(data, ImageDataModule):
        if has_trained_weights(config.plain(), stage.shape["features"]):
            say(f"{config.backbone.name} keeps its own trained weights. backbone.trained=false pre-trains it.")
        else:
            added["pretrain"], added["seconds"]["pretrain"] = pretrain(stage, encoder)
            remember(method.seen_classes, data)
    if encoder.frozen:  # Embed now. The Trainer would do it too, but its time would count as training.
        start = time.monotonic()
        data.serve(method.to(stage.ranks.device))
        for split in ("train", "val")[not method.trains :]:
            if isinstance(data, ImageDataModule) and data.classes[split]:
                data.features(split)
        added["seconds"]["embed"] = time.monotonic() - start
    return added


def pretrain(main: Stage, encoder: ImageEncoder) -> tuple[dict[str, Any], float]:
    """Load a backbone trained by classification into `encoder`. Returns the stage's results, and its seconds.

    Its folder is in the cache, named by a hash of everything that it depends on. Runs that differ only in method,
    shots or seed therefore share it.
    """
    assert isinstance(main.data, ImageDataModule)
    main.data.check("train", "val")
    config, dataset = _pretraining_config(main.config, main.data), main.data.dataset
    settings = config.pretrain
    assert settings is not None
    split = {part: [dataset.class_names[c] for c in classes] for part, classes in main.data.classes.items()}
    until = settings.small_share * config.trainer.max_steps
    views = (settings.small_size, until, settings.size, settings.zoom)
    data = ClassificationDataModule(dataset, settings.batch_size, *views, split=split, **data_options(config))
    shape = main.shape | {"way": config.task.way, "queries": config.task.way * config.task.query}
    key = without(run_identity(config, training_sha256(data)), "trainer.log_every_n_steps")
    folder = cache_dir() / "pretrained" / f"{config.data.name}-{key['backbone.name']}-{digest(key)[:12]}"
    folder = migrated_sibling(folder, key, lambda each: checkpoints.load(each / checkpoints.LAST)["fsl"]["identity"])
    classifier = build_method(config.plain(), shape)
    stage = Stage("Pre-training", folder, config, classifier, data, main.ranks, key, shape, main.logger)
    with locked(folder, wait=True) if main.ranks.leads else nullcontext():
        if main.logger:
            main.logger.stage = "pretrain/"
        outcome = fit(stage)
        if main.logger:
            main.logger.stage = ""
    if not outcome.best_step:
        say("Pre-training did not improve the backbone on validation, so it keeps its starting weights.")
    if outcome.resumed_from == outcome.steps:
        say(f"Reusing the pre-trained backbone in {folder}")
    encoder.backbone.load_state_dict(classifier.get_submodule("encoder.backbone").state_dict())
    results = {"steps": outcome.steps, "best_step": outcome.best_step, "val": outcome.val}
    return results | {"precision": choose_precision(config, main.ranks.device)}, outcome.seconds


def _pretraining_config(config: RunConfig, data: ImageDataModule) -> RunConfig:
    """The config of the pre-training run. It must not depend on the method that is trained afterwards."""
    tree, settings = config.plain(), config.pretrain
    assert settings is not None
    items = len(data.items("train"))
    steps = math.ceil(settings.epochs * (items // min(settings.batch_size, items)))
    smallest = min(len(members) for split in ("train", "val") for members in data.members(split).values())
    task = {
        "way": min(5, *(len(data.classes[split]) for split in ("train", "val"))),
        "shot": 1,
        "query": min(5, smallest - 1),
        "val_episodes": settings.val_episodes,
        "test_episodes": 1,
        "queries": "balanced",
        "train_queries": "balanced",
        "labelled": 1,
        "keep_unlabelled": True,
    }
    method = {
        "name": "pretrain",
        "_target_": "fsl.methods.heads.classifier.Classifier",
        "label_smoothing": settings.label_smoothing,
    }
    schedule = {
        "max_steps": steps,
        "val_check_interval": math.ceil(steps / settings.validations),
        "log_every_n_steps": 50,
    }
    tree |= {
        "seed": settings.seed,
        "budget": "full",
        "patience": None,
        "about": {},
        "test_data": None,
        "task": dict.fromkeys(tree["task"]) | task,
        "method": method,
        "optimizer": tree["pretrain"]["optimizer"],
        "augment": tree["pretrain"]["augment"],
        "backbone": tree["backbone"]
        | {"mode": "end_to_end", "normalise": True, "mirror": False, "sizes": [], "trained": None},
        "trainer": {key: tree["trainer"][key] for key in HARDWARE} | schedule,
    }
    return RunConfig.model_validate(tree)
