"""Checks that a method does not cheat, and declares what its predictions depend on.

Each check takes a method in eval mode and a task of raw items, and raises `Violation` if it fails. A method never
receives query labels or a graph's labels, so the checks look for the other ways to cheat: using the order of the items,
using other queries or tasks, and remembering earlier tasks.
"""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor

from fsl.episodes.episodes import UNLABELLED
from fsl.episodes.task import Task
from fsl.methods.base import Method


class Violation(AssertionError):
    """A method breaks the contract."""


def _answer(method: Method, task: Task) -> Tensor:
    """Return the method's log-probabilities, with the same random draws on every call."""
    with torch.no_grad(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        return method.predict(task).log_softmax(dim=-1)


def _agree(a: Tensor, b: Tensor) -> bool:
    # An untrained method's predictions are almost uniform, so the tolerance scales with their spread.
    a, b = a.exp(), b.exp()
    return bool((a - b).abs().max() <= 1e-6 + 5e-3 * (a.max() - a.min()))


def _require(condition: bool, broken: str) -> None:
    if not condition:
        raise Violation(broken)


def _relabelled(task: Task) -> Task:
    labels = task.support_labels
    return replace(task, support_labels=torch.where(labels == UNLABELLED, labels, (labels + 1) % task.way))


def answers_every_query(method: Method, task: Task) -> None:
    answer = _answer(method, task)
    shape, expected = tuple(answer.shape), (*task.query.shape[:2], task.way)
    _require(shape == expected, f"Its logits have the shape {shape}, but (tasks, queries, way) is {expected}.")
    _require(not answer.isnan().any(), "Its logits hold NaN.")


def uses_the_support_labels(method: Method, task: Task) -> None:
    """A method that ignores the support labels must be getting its predictions from somewhere else."""
    same = torch.equal(_answer(method, task), _answer(method, _relabelled(task)))
    _require(not same, "Its answers do not depend on the support's labels.")


def keeps_no_state(method: Method, task: Task) -> None:
    weights = {name: tensor.clone() for name, tensor in method.state_dict().items()}
    first = _answer(method, task)
    _answer(method, _relabelled(task))
    unchanged = all(torch.equal(tensor, weights[name]) for name, tensor in method.state_dict().items())
    _require(unchanged and torch.equal(first, _answer(method, task)), "Answering one task changes the next.")


def keeps_tasks_apart(method: Method, task: Task) -> None:
    def keep_first(items: Tensor) -> Tensor:
        return items[:1].expand_as(items)

    alone = Task(keep_first(task.support), keep_first(task.support_labels), keep_first(task.query), task.way)
    _require(_agree(_answer(method, task)[0], _answer(method, alone)[0]), "Other tasks in a batch change its answers.")


def is_inductive_or_says_not(method: Method, task: Task) -> None:
    if not method.transductive:
        replaced = torch.cat([task.query[:, :1], task.query[:, 1:].roll(1, dims=0)], dim=1)
        same = _agree(_answer(method, task)[:, 0], _answer(method, replace(task, query=replaced))[:, 0])
        _require(same, "Other queries change a query's answer. Declare `transductive = True`.")


def ignores_query_order_or_says_not(method: Method, task: Task) -> None:
    if "query_order" not in method.sees:
        moved = _answer(method, replace(task, query=task.query.roll(1, dims=1)))
        same = _agree(_answer(method, task).roll(1, dims=1), moved)
        _require(same, 'The order of the queries changes its answers. Declare `sees = ("query_order",)`.')


def ignores_class_order_or_says_not(method: Method, task: Task) -> None:
    if "class_order" not in method.sees:
        same = _agree(_answer(method, task).roll(1, dims=-1), _answer(method, _relabelled(task)))
        _require(same, 'Renaming the classes changes its answers. Declare `sees = ("class_order",)`.')


def ignores_support_order(method: Method, task: Task) -> None:
    """In particular, a method must identify a class by its label, not by its position in the support set."""
    turned = replace(task, support=task.support.flip(1), support_labels=task.support_labels.flip(1))
    _require(_agree(_answer(method, task), _answer(method, turned)), "The support's order changes its answers.")


CHECKS: tuple[Callable[[Method, Task], None], ...] = (
    answers_every_query,
    keeps_no_state,
    uses_the_support_labels,
    keeps_tasks_apart,
    is_inductive_or_says_not,
    ignores_query_order_or_says_not,
    ignores_class_order_or_says_not,
    ignores_support_order,
)
