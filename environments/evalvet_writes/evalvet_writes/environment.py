"""The layer for verifiers 0.3."""

import verifiers as vf
from datasets import Dataset

from evalvet_writes.clinic import make_task, reward


def verified_write(completion: vf.Messages, info: dict) -> float:
    return reward(info["contract"], info["before"], vf.Parser().parse_answer(completion) or "")


def load_environment(num_tasks: int = 100, score_from_screen: bool = False) -> vf.Environment:
    if score_from_screen:
        raise ValueError("a screen shows 'Saved' for a duplicate and for the wrong patient too, so it earns no reward")
    rows = [{"question": task.pop("prompt"), "info": task} for task in map(make_task, range(num_tasks))]
    dataset = Dataset.from_list(rows)
    return vf.SingleTurnEnv(dataset=dataset, eval_dataset=dataset, rubric=vf.Rubric(funcs=[verified_write]))
