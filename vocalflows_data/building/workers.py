"""Where songs are analysed: in this process, in several, or on a Ray cluster. All call `run_task`."""

import logging
import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import TypeVar

from vocalflows_data.building.analysis import Analysis, BuildSettings, Task, run_task
from vocalflows_data.errors import SetupError, VocalFlowsError
from vocalflows_data.hub import first_line

Label = TypeVar("Label")
Outcome = Analysis | VocalFlowsError
Start = Callable[[Task], Callable[[], Outcome]]  # starts a task, and returns the wait for its outcome

_RAY_CPUS_A_SONG = 2


def _processes(count: int, stack: ExitStack) -> Start:
    from concurrent.futures import Future, ProcessPoolExecutor
    from concurrent.futures.process import BrokenProcessPool

    # A forked child would inherit the folder's lock, and the model runtimes' threads in mid-step.
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))
    stack.callback(pool.shutdown, cancel_futures=True)

    def wait(future: Future[Outcome]) -> Outcome:
        try:
            return future.result()
        except BrokenProcessPool as error:
            raise SetupError("A worker was killed, most likely for memory: use fewer --workers.") from error

    return lambda task: partial(wait, pool.submit(run_task, task))


def _cluster(settings: BuildSettings, stack: ExitStack) -> tuple[Start, int]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError as error:
        raise SetupError('--ray needs Ray: run `pip install ".[ray]"` in the VocalFlows folder.') from error
    if not ray.is_initialized():
        try:
            ray.init(settings.ray, log_to_driver=False, logging_level=logging.ERROR)
        except (ConnectionError, ValueError) as error:
            raise SetupError(
                f"Cannot reach the Ray cluster at {settings.ray}: {first_line(error)}"
            ) from error
        stack.callback(ray.shutdown)
    cpus = [node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]]
    gpus = int(settings.device != "cpu" and ray.cluster_resources().get("GPU", 0) > 0)
    remote = ray.remote(num_cpus=min(_RAY_CPUS_A_SONG, max(cpus)), num_gpus=gpus)(run_task)

    def wait(reference: "ray.ObjectRef[Outcome]") -> Outcome:
        try:
            return ray.get(reference)
        except ray.exceptions.RayError as error:
            raise SetupError(f"The Ray cluster failed: {str(error).strip().splitlines()[-1]}") from error

    return lambda task: partial(wait, remote.remote(task)), max(1, int(sum(cpus)))


def analyse_all(
    tasks: Iterable[tuple[Label, Task]], settings: BuildSettings
) -> Iterator[tuple[Label, Outcome]]:
    """Outcomes in the tasks' order. Only a few tasks are held at a time, so memory stays flat."""
    with ExitStack() as stack:
        if settings.ray is not None:
            start, ahead = _cluster(settings, stack)
        elif settings.workers > 1:
            start, ahead = _processes(settings.workers, stack), 2 * settings.workers
        else:
            start, ahead = (lambda task: partial(run_task, task)), 0
        waiting: deque[tuple[Label, Callable[[], Outcome]]] = deque()
        for label, task in tasks:
            waiting.append((label, start(task)))
            if len(waiting) > ahead:
                first, outcome = waiting.popleft()
                yield first, outcome()
        yield from ((label, outcome()) for label, outcome in (waiting.popleft() for _ in range(len(waiting))))
