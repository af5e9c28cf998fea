"""Searches that wait for the model are served together."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

type Task[Result] = Generator[Sequence[Any], Sequence[Any], Result]  # yields requests, is sent their replies


def run_together[Result](
    tasks: Iterable[Task[Result]], serve: Callable[[list[Any]], Sequence[Any]], width: int = 256
) -> Iterator[tuple[int, Result]]:
    """Yield each task's position and result as it finishes, with at most `width` tasks under way."""
    unstarted = enumerate(tasks)
    waiting: list[tuple[int, Task[Result], Sequence[Any]]] = []

    def resume(position: int, task: Task[Result], replies: Any) -> Iterator[tuple[int, Result]]:
        try:
            requests = task.throw(replies) if isinstance(replies, Exception) else task.send(replies)
            waiting.append((position, task, requests))
        except StopIteration as finished:
            yield position, finished.value

    while True:
        for position, task in unstarted:
            yield from resume(position, task, None)
            if len(waiting) >= width:
                break
        if not waiting:
            return
        served, waiting = waiting, []
        try:
            replies = iter(serve([request for _, _, requests in served for request in requests]))
            outcomes: list[Any] = [list(islice(replies, len(requests))) for _, _, requests in served]
        except Exception as error:  # each task decides whether it can end without its replies
            outcomes = [error] * len(served)
        for (position, task, _), outcome in zip(served, outcomes, strict=True):
            yield from resume(position, task, outcome)
