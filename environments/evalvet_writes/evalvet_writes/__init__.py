"""A `verifiers` environment whose reward is `evalvet.verify_write` on the store.

Versions 0.3 and 0.4 of that library share no API, so each has a thin layer over `clinic`.
"""

from importlib.metadata import version

from evalvet_writes.scripted import self_test

if version("verifiers").startswith("0.3."):
    from evalvet_writes.environment import load_environment

    __all__ = ["load_environment", "self_test"]
else:
    from evalvet_writes.taskset import WritesTaskset

    __all__ = ["WritesTaskset", "self_test"]
