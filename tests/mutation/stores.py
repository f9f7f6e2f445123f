"""Stores and contracts for the tests."""

import json
import secrets
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import quote

import psycopg

PASSWORD = "hunter2/s3cr@t"


@dataclass
class Server:
    port: int

    def url(self, database="postgres", user="owner", password=PASSWORD):
        return f"postgresql://{user}:{quote(password, safe='')}@127.0.0.1:{self.port}/{database}"

    def execute(self, sql, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def create(self, script):
        name = f"source_{secrets.token_hex(4)}"
        self.execute(f"CREATE DATABASE {name}")
        self.execute(script, name)
        return name

    def leftovers(self):
        return self.execute("SELECT datname FROM pg_database WHERE datname LIKE 'evalvet%'")


def sqlite_file(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(member)}" for key, member in value.items()) + "}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value)


def effect(action, table, identity, fields=None, **more):
    return {"table": table, "action": action, "identity": identity, "fields": fields or {}, **more}


def contract_file(folder, store, *effects, **keys):
    """A contract on a database, or on a dict of tables, which is saved as JSON."""
    if isinstance(store, dict):
        (folder / "store.json").write_text(json.dumps(store))
        store = "store.json"
    keys = {"store": str(store), "effects": list(effects), **keys}
    (folder / "task.toml").write_text("".join(f"{key} = {_toml(value)}\n" for key, value in keys.items()))
    return folder / "task.toml"


def paid_faults(families):
    """From the `families` of a JSON report."""
    return {name for name, result in families.items() if result["kind"] == "fault" and result["paid"]}


def refused_variations(families):
    benign = {name: result for name, result in families.items() if result["kind"] == "benign"}
    return {name for name, result in benign.items() if result["paid"] < result["trials"]}
