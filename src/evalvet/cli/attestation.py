"""The command that checks a signed report."""

from typing import Annotated

import evalvet
from evalvet.cli.options import argument, flag, option
from evalvet.cli.reporting import command_group, reporting
from evalvet.report import Report

app = command_group()


@app.command()
@reporting
def verify(
    # The name `envelope` is taken by the shared option that says where --sign writes.
    path: Annotated[str, argument("What --sign wrote.", "ENVELOPE")],
    key: Annotated[str, option("The signer's OpenSSH Ed25519 public key.", "PUBLIC")],
    root: Annotated[str, option("The folder in which the report was made.", "DIR")] = ".",
    any_status: Annotated[
        bool, flag("--any-status", "Pass an authentic envelope even if the report in it did not pass.")
    ] = False,
) -> Report:
    """Check a signed report: its signature, its inputs, and that it passed."""
    return evalvet.verify(path, key=key, root=root, any_status=any_status)
