"""The library is as safe as the commands."""

import copy
import inspect
from dataclasses import replace

import pytest
import torch
from torch import nn
from torchvision.transforms import v2

from fsl import FewShotModule, FslError, Task, api, methods, named
from fsl.app.settings.groups import Groups
from fsl.data import FeatureDataModule, GraphDataModule, ImageDataModule, load
from fsl.encoders import Conv4x64, FrozenEncoder, Pretrained, Vectors
from fsl.methods import Maml, NearestMean, ProtoNet, Smile, Trpn
from tests.helpers import GRAPH, IMAGE, clustered_vectors, config_of, weights
from tests.training.test_stock_trainer import flat, trainer

FEW = {"val_episodes": 2, "test_episodes": 7}
OPTIONS = [
    (group, name)
    for group in ("method/graph", "method/image", "encoder", "backbone")
    for name in Groups().options(group)
]


@pytest.mark.parametrize(("group", "name"), OPTIONS)
def test_a_constructors_defaults_are_its_yamls(group, name):
    section, graph = group.partition("/")[0], group in ("method/graph", "encoder")
    config = config_of(f"{section}={name}", f"data=demo_{'graph' if graph else 'images'}")
    part = config.parts[section]
    cls = named.find(section, part.target)
    defaults = {
        key: list(value) if isinstance(value := each.default, tuple) else value
        for key, each in named.parameters(cls).items()
    }
    if (group, name) == ("method/graph", "trpn"):
        defaults["init"] = "random"  # Our start has been validated on images only.
    if cls.__module__.endswith(f".{name}") or name == "conv4_64":  # Otherwise it is a variant, such as smile_no_mixup.
        given = {key: value for key, value in part.arguments.items() if defaults[key] is not inspect.Parameter.empty}
        assert {key: defaults[key] for key in given} == given
    else:
        assert part.arguments.keys() <= defaults.keys()


@pytest.mark.parametrize(("cls", "name"), [(GraphDataModule, "demo_graph"), (ImageDataModule, "demo_images")])
def test_a_data_modules_defaults_are_the_commands(cls, name):
    assert cls(name).spec == config_of(f"data={name}", "method=nearest_mean").task


def test_only_the_benchmarks_train_on_balanced_queries():
    own = ImageDataModule([(torch.full((3, 8, 8), 0.5), c) for c in range(15)], size=8)
    assert own.spec.train_queries == config_of("data=images", "data.path=.").task.train_queries == "independent"
    assert config_of("+exp=trpn_mini").task.train_queries == "balanced"
    assert config_of("data=images", "data.path=.", "task.train_queries=balanced").task.train_queries == "balanced"


@pytest.mark.parametrize("loose", [False, True], ids=["data module", "loaders"])
def test_training_classes_are_never_tested(loose):
    def seeded(seed, scale=1):
        features, labels = clustered_vectors()
        return FeatureDataModule(scale * features, labels, seed=seed, per_step=2, **FEW)

    def test(model, data, **options):
        return trainer().test(model, data.test_dataloader() if loose else data, verbose=False, **options)

    model, fitter = FewShotModule(ProtoNet(Vectors(12))), trainer(max_steps=1)
    fitter.fit(model, seeded(0).train_dataloader() if loose else seeded(0))
    fitter.save_checkpoint("a.ckpt")
    assert test(model, seeded(0))
    for other in (seeded(2), seeded(2, scale=2)):  # The second is an edited copy.
        for each, options in (
            (model, {}),
            (FewShotModule(ProtoNet(Vectors(12))), {"ckpt_path": "a.ckpt"}),
            (FewShotModule.load_from_checkpoint("a.ckpt", method=ProtoNet(Vectors(12))), {}),
        ):
            with pytest.raises(FslError, match=r"trained or chosen on \d of the test classes"):
                test(each, other, **options)


def test_weights_are_refused_by_a_method_that_would_answer_otherwise():
    data = GraphDataModule("demo_graph", **FEW)
    api.run(*GRAPH, "method=smile_no_mixup", "method.hops=0", "out=a")
    fitter = trainer(max_steps=1)
    fitter.fit(FewShotModule(Smile(data.graph, hops=0)), data)
    fitter.save_checkpoint("own.ckpt")
    for path in ("a/best.ckpt", "own.ckpt"):
        with pytest.raises(FslError, match="has hops=0, and this Smile has hops=2"):
            FewShotModule.load_from_checkpoint(path, method=Smile(data.graph))
        with pytest.raises(FslError, match="hops=0"):
            trainer().test(FewShotModule(Smile(data.graph)), data, ckpt_path=path)
        with pytest.raises(FslError, match="holds a Smile"):
            FewShotModule.load_from_checkpoint(path, method=ProtoNet(data.graph, hidden=17))
        FewShotModule.load_from_checkpoint(path, method=Smile(data.graph, hops=0))  # Mixup is for training alone.
    with pytest.raises(FslError, match="pass it as method="):
        FewShotModule.load_from_checkpoint("own.ckpt")


@pytest.mark.parametrize(
    "words", [GRAPH, [*GRAPH, "encoder=gat"], IMAGE, [*IMAGE, "method=nearest_mean", "backbone.mirror=true"]], ids=str
)
def test_a_commands_checkpoint_rebuilds_itself_and_classifies(words):
    results = api.run(*words, "out=a")
    model = FewShotModule.load_from_checkpoint("a/best.ckpt")
    assert not any(layer.training for layer in model.modules())
    module = (GraphDataModule if results["data"] == "demo_graph" else ImageDataModule)(results["data"], **FEW)
    (scores, *_), episodes = trainer().test(model, module, verbose=False), module.test_episodes()
    assert scores["test/accuracy"] == pytest.approx(results["test"]["accuracy"])

    task = module.task("test", episodes[:1])
    support, labels, query, expected = task.support[0], task.support_labels[0], task.query[0], model(task)[0]
    model.train()
    for names in (labels + 60, labels + 1, [f"class {c}" for c in labels]):
        torch.testing.assert_close(model.classify(support, names, query), expected)
    torch.testing.assert_close(model.classify(support, -labels, query), expected.flip(1), atol=1e-3, rtol=1e-4)
    if support.ndim == 4:
        torch.testing.assert_close(model.classify(support / 255, labels, query / 255), expected, atol=1e-3, rtol=1e-4)
        assert model.classify(support.repeat(1, 1, 3, 2), labels, query).shape == expected.shape
    assert model.training


def test_a_loaded_model_trains_in_training_mode():
    api.run(*IMAGE, "method=protonet", "out=a")
    model, name = FewShotModule.load_from_checkpoint("a"), "encoder.backbone.layers.0.1.running_mean"
    trainer(max_steps=1, limit_val_batches=0).fit(model, ImageDataModule("demo_images", per_step=1))
    assert not torch.equal(model.method.state_dict()[name], weights("a")[name])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: {"support_labels": t.support_labels + 60}, "from 60 to 64"),
        (lambda t: {"support_labels": t.support_labels + 1}, "from 1 to 5"),
        (lambda t: {"support_labels": t.support_labels + 1, "way": 6}, "no example of class 0"),
        (lambda t: {"support": t.support / 255, "query": t.query / 255}, "0 to 255"),
        (lambda t: {"query": (t.query - 128.0) / 60}, "leave Normalize out"),
    ],
)
def test_a_task_that_would_be_misread_is_refused(change, message):
    task = ImageDataModule("demo_images", per_step=2).batch(0).task
    with pytest.raises(FslError, match=message):
        Task(**vars(task) | change(task))


@pytest.mark.parametrize(
    "name", ["ProtoNet", "NearestMean", pytest.param("PtMap", marks=pytest.mark.slow), "Trpn", "Egnn"]
)
def test_an_image_model_is_exported(name):
    model = FewShotModule(getattr(methods, name)(Conv4x64(20), **{"queries": 5} if name == "Trpn" else {})).eval()
    first, second = (ImageDataModule("demo_images", per_step=1).batch(step).task for step in range(2))
    torch.testing.assert_close(torch.export.export(model, (first,)).module()(second), model(second))


class Viewing(nn.Module):
    """Many older backbones end like this."""

    dim = 4 * 18 * 18

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4))

    def forward(self, x):
        x = self.layers(x)
        return x.view(x.size(0), -1)


def test_a_users_module_is_changed_by_training_alone():
    backbone, data = Viewing(), ImageDataModule("demo_images", per_step=1, **FEW)
    start, control = flat(backbone), FewShotModule(NearestMean(backbone))
    before = trainer().test(control, data, verbose=False)
    assert backbone.training and all(w.requires_grad and w.is_contiguous() for w in backbone.parameters())
    trainer(max_steps=1).fit(FewShotModule(Trpn(backbone, queries=5, tied=True)), data)
    assert not torch.equal(flat(backbone), start) and backbone.layers[0].weight.is_contiguous()
    assert trainer().test(control, data, verbose=False) == before


@pytest.mark.parametrize("loose", [False, True], ids=["data module", "loader"])
def test_a_frozen_encoder_is_centred_as_in_the_commands(loose):
    results = api.run(*IMAGE, "method=nearest_mean", "out=a")
    theirs = FewShotModule.load_from_checkpoint("a").method.encoder
    model, data = FewShotModule(NearestMean(FrozenEncoder(theirs.backbone))), ImageDataModule("demo_images", **FEW)
    (scores,) = trainer().test(model, data.test_dataloader() if loose else data, verbose=False)
    assert theirs.centre.any() and torch.equal(model.method.encoder.centre, theirs.centre)
    assert scores["test/accuracy"] == pytest.approx(results["test"]["accuracy"])
    assert data.batch(0).task.support.ndim == 5  # The next model gets images again.


def test_a_pretrained_model_fine_tunes_its_batch_norm_and_is_not_centred():
    import transformers

    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[4], depths=[1], layer_type="basic")
    transformers.ResNetModel(config).save_pretrained("model")
    transformers.ConvNextImageProcessor().save_pretrained("model")
    backbone, data = Pretrained(20, "./model"), ImageDataModule("demo_images", per_step=1, **FEW)
    control = FewShotModule(NearestMean(backbone))
    trainer().test(control, data, verbose=False)
    trainer(max_steps=1).fit(FewShotModule(ProtoNet(backbone)), data)
    assert not control.method.encoder.centre.any()
    assert all(layer.num_batches_tracked == 1 for layer in backbone.modules() if isinstance(layer, nn.BatchNorm2d))


def test_class_ids_are_refreshed_for_a_loader_alone():
    models = [FewShotModule(Maml(GraphDataModule("demo_graph").graph))]
    models.append(copy.deepcopy(models[0]))
    trainer(max_steps=3, limit_val_batches=0).fit(models[0], GraphDataModule("demo_graph"))
    trainer(max_steps=3, limit_val_batches=0).fit(models[1], GraphDataModule("demo_graph").train_dataloader())
    assert torch.equal(*map(flat, models))


@pytest.mark.parametrize("options", [{"log_every_n_steps": 0}, {"barebones": True}], ids=str)
def test_a_trainer_need_not_log(options):
    import lightning as L

    data = GraphDataModule("demo_graph", **FEW)
    fitter = L.Trainer(max_steps=2, accelerator="cpu", **options)
    fitter.fit(FewShotModule(Smile(data.graph)), data)
    assert fitter.global_step == api.run(*GRAPH, "trainer.max_steps=2", "trainer.log_every_n_steps=0")["steps"] == 2


def test_a_transform_is_drawn_afresh_for_each_image_and_step():
    def images(step, transform):
        data = ImageDataModule(same, train_tasks=1, transform=transform)
        return data.batch(step).task.items[0]

    demo = load("demo_images")
    same = replace(demo, inputs=demo.inputs[:1].repeat(len(demo.inputs), axis=0))
    brighten = v2.ColorJitter(brightness=0.5)
    drawn = torch.cat([images(0, brighten), images(1, brighten)]).float().mean(dim=(1, 2, 3))
    assert len(drawn.unique()) > 15 and torch.equal(images(1, brighten), images(1, brighten))
    torch.testing.assert_close(images(0, v2.ToDtype(torch.float32, scale=True)), images(0, nn.Identity()).float())
    with pytest.raises(FslError, match="Leave Normalize out"):
        images(0, v2.Compose([v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.5] * 3, [0.2] * 3)]))
