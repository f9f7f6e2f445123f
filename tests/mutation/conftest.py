import glob
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.helpers import ROOT
from tests.mutation.stores import PASSWORD, Server

# The peers report usage or upload results unless they are told not to.
_QUIET_PEERS = {
    "DO_NOT_TRACK": "1",
    "OPENADAPT_TELEMETRY_ENABLED": "false",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "HF_DATASETS_OFFLINE": "1",
    "WANDB_MODE": "disabled",
    "OTEL_SDK_DISABLED": "true",
    "PRIME_DISABLE_VERSION_CHECK": "1",
}


@pytest.fixture(scope="session")
def peer(unavailable):
    """Run a program of one of the environments that .ci/peers.sh makes: peer("graders", "evalvet", ...)."""

    def run_in(name, program, *arguments, cwd=None, **variables):
        executable = ROOT / ".venv-peers" / name / "bin" / program
        if not (executable.parents[1] / "stamp").exists():
            unavailable(f"there is no .venv-peers/{name}: run .ci/peers.sh")
        # verifiers 0.4 downloads uv if it finds none.
        path = os.pathsep.join([str(ROOT / ".venv" / "bin"), os.environ["PATH"]])
        environment = os.environ | _QUIET_PEERS | {"PATH": path, "PYTHONDONTWRITEBYTECODE": ""} | variables
        command = [executable, *map(str, arguments)]
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=600)

    return run_in


@pytest.fixture(scope="session")
def postgres(unavailable):
    """A throwaway PostgreSQL server on loopback, which asks for a password."""
    initdb = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)  # noqa: PTH207
    if initdb is None:
        unavailable("PostgreSQL's server is not installed")
    user = "postgres" if os.geteuid() == 0 else None
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Not under pytest's own folder, which the postgres user can't enter.
    with tempfile.TemporaryDirectory(prefix="evalvet-postgres-") as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def control(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        control("initdb", "--username=owner", "--pwfile=password", "--auth=password", "--no-sync", "-E", "UTF8")
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off"
        control("pg_ctl", "start", "--wait", "--log=log", "-o", options)
        try:
            yield Server(port)
        finally:
            control("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture
def examples(tmp_path, monkeypatch):
    """Work in a copy of examples/mutation."""
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / "mutation", tmp_path / "work"))
    return Path.cwd()
