import inspect

import pytest

import evalvet
from tests.compatibility.surface import RECORD, commands, surface

OUTPUT_OPTIONS = {"json", "markdown", "html", "junit", "sign", "attestation", "quiet"}


def test_nothing_public_is_removed_and_every_addition_is_recorded():
    recorded, present = set(RECORD.read_text().splitlines()), surface()
    assert not recorded - present, "Programs rely on these. Put them back."
    assert not present - recorded, (
        "These can never be removed. If they are meant: python -m tests.compatibility.surface"
    )


@pytest.mark.parametrize(
    ("name", "command"), list(commands()), ids=lambda value: value if isinstance(value, str) else ""
)
def test_a_command_and_its_function_have_the_same_arguments(name, command):
    function = inspect.signature(getattr(evalvet, name.replace(" ", "_"))).parameters
    options = {parameter.name: parameter for parameter in command.params}
    assert set(options) == set(function) | OUTPUT_OPTIONS
    for argument, parameter in function.items():
        if parameter.default is not parameter.empty:
            assert (options[argument].default or None) == (parameter.default or None), argument
