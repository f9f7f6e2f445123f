"""The layer for verifiers 0.4."""

from typing import Any

import verifiers.v1 as vf

from evalvet_writes.clinic import make_task, reward


class WritesData(vf.TaskData):
    identity: dict[str, Any]
    contract: dict[str, Any]
    before: dict[str, Any]


class WritesTask(vf.Task[WritesData]):
    @vf.reward(weight=1.0)
    async def verified_write(self, trace: vf.Trace) -> float:
        return reward(self.data.contract, self.data.before, trace.last_reply)


class WritesConfig(vf.TasksetConfig):
    num_tasks: int = 100


class WritesTaskset(vf.Taskset[WritesTask, WritesConfig]):
    def load(self) -> list[WritesTask]:
        tasks = map(make_task, range(self.config.num_tasks))
        return [WritesTask(WritesData(id=task["identity"]["patient_id"], **task), self.config.task) for task in tasks]
