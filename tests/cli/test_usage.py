import os
import subprocess
import sys
from pathlib import Path

import pytest

WITH_EVALVET = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


@pytest.mark.parametrize(
    "arguments", [(), ("scroe",), ("score",), ("score", "a", "--mni", "1"), ("score", "a", "--min", "x"), ("cohort",)]
)
def test_a_usage_error_exits_3_and_never_reads_as_a_failed_check(run, arguments):
    outcome = run(*arguments)
    assert (outcome.code, outcome.out) == (3, "")
    assert "--help" in outcome.err


def test_an_error_shows_a_path_without_obeying_it(run):
    assert "\\x1b[2Jrun: no " in run("score", "\x1b[2Jrun").err


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ver", ["verify", "versus"]),
        ("verify --req", ["--require-pass"]),
        ("score --ju", ["--junit"]),
        ("cohort de", ["declare"]),
    ],
)
def test_bash_completes_commands_and_options(typed, offered):
    script = f"""
        eval "$(_EVALVET_COMPLETE=source_bash evalvet)"
        COMP_WORDS=(evalvet {typed})
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        _evalvet_completion evalvet
        echo "${{COMPREPLY[@]}}"
    """
    done = subprocess.run(["bash", "-c", script], env=WITH_EVALVET, capture_output=True, text=True)
    assert (sorted(done.stdout.split()), done.stderr) == (offered, "")


@pytest.mark.parametrize("shell", ["zsh", "fish", "powershell"])
def test_other_shells_get_a_completion_script(shell):
    asking = WITH_EVALVET | {"_EVALVET_COMPLETE": f"source_{shell}"}
    assert f"complete_{shell}" in subprocess.check_output(["evalvet"], env=asking, text=True)
