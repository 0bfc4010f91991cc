"""One file per task: its view of a dataset, its predictions and its metrics."""

from evbench.core.registry import TASKS
from evbench.tasks.base import Scores, Task

__all__ = ["Scores", "Task", "get"]


def get(name: str) -> Task:
    task: Task = TASKS.load(name)
    return task
