"""Everything that a program can rely on, one fact a line. To record additions:

python -m tests.compatibility.surface
"""

import inspect
from pathlib import Path

import msgspec
import typer

import evalvet
from evalvet import cli
from schemas.generate import report_types

RECORD = Path(__file__).with_name("surface.txt")


def signature(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        yield f"{name}({parameter.name})"
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"{name}({parameter.name} at {position})"
        if parameter.default is not parameter.empty:
            yield f"{name}({parameter.name}={parameter.default!r})"


def python_names():
    for name in evalvet.__all__:
        value = getattr(evalvet, name)
        yield f"evalvet.{name}"
        if inspect.isfunction(value):
            yield from signature(f"evalvet.{name}", value)
            continue
        for member in sorted({*vars(value), *getattr(value, "__annotations__", ())}):
            method = getattr(value, member, None)
            if inspect.isfunction(method) and (member == "__init__" or not member.startswith("_")):
                yield from signature(f"evalvet.{name}.{member}", method)
            elif not member.startswith("_"):
                yield f"evalvet.{name}.{member}"


def commands(group=None, path=()):
    """Each command's words, and the command."""
    group = group or typer.main.get_command(cli.app)
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if hasattr(command, "list_commands"):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


def json_keys(kind, path, seen=()):
    if isinstance(kind, msgspec.inspect.StructType):
        if kind.cls not in seen:
            for field in kind.fields:
                yield f"{path}.{field.encode_name}"
                yield from json_keys(field.type, f"{path}.{field.encode_name}", (*seen, kind.cls))
    else:
        for attribute in ("type", "item_type", "value_type"):
            yield from json_keys(getattr(kind, attribute), path, seen) if hasattr(kind, attribute) else ()
        for member in getattr(kind, "types", ()):
            yield from json_keys(member, path, seen)


def surface():
    facts = set(python_names())
    for name, command in commands():
        facts |= {f"$ {name} {option}" for parameter in command.params for option in parameter.opts}
    shared = (evalvet.Estimate, evalvet.Finding, evalvet.Report)
    for name, kind in {"any report": evalvet.Report, **report_types()}.items():
        facts |= set(json_keys(msgspec.inspect.type_info(kind), f"json {name}", () if name == "any report" else shared))
    return facts


if __name__ == "__main__":
    # Only ever added to, so that running this can't hide a removal.
    recorded = set(RECORD.read_text().splitlines()) if RECORD.exists() else set()
    RECORD.write_text("".join(f"{fact}\n" for fact in sorted(recorded | surface())))
