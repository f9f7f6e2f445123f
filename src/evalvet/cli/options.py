"""Options that mean the same in every command that has them."""

from typing import Annotated, Any

import typer


def option(help: str, metavar: str | None = None, *names: str, show_default: bool = True) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=show_default)


def flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


def argument(help: str, metavar: str | None = None) -> Any:
    return typer.Argument(help=help, metavar=metavar)


def column(help: str) -> Any:
    return option(help, "FIELD")


IdField = Annotated[str | None, column("The column that names each item.")]
TrialField = Annotated[str | None, column("The column that tells an item's trials apart.")]
ScoreField = Annotated[list[str] | None, column("A column of scores. Repeatable.")]
ErrorField = Annotated[str | None, column("The column that is filled where a trial errored.")]
SystemField = Annotated[str | None, column("The column that names the system under test.")]
ItemField = Annotated[list[str] | None, column("A column that defines the item, such as its input. Repeatable.")]
System = Annotated[str | None, option("The system to read, in a file that holds several.", "NAME")]
ClusterField = Annotated[str | None, column("The column or metadata key shared by items that move together.")]
Where = Annotated[list[str] | None, option("Keep only the matching rows. Repeatable.", "FIELD=VALUE")]
Metrics = Annotated[list[str] | None, option("Judge only this metric. Repeatable.", "NAME")]
LowerIsBetter = Annotated[list[str] | None, option("A metric that should fall. Repeatable.", "METRIC")]
Range = Annotated[str | None, option("The lowest and highest possible score.", "LOW:HIGH")]
Confidence = Annotated[float, option("The level of every interval.", "LEVEL")]
Split = Annotated[str | None, option("The split of a saved Hugging Face dataset.", "NAME")]
ShowValues = Annotated[bool, flag("--show-values", "Put the items' text in the report, not only their ids.")]
Workers = Annotated[int | None, option("Local processes to use. By default it depends on the input's size.", "N")]
