"""Puts the store that 893412e wrote where the present code can open it."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from stilltrue._storage.ledger import migrations

FOLDER = Path(__file__).parent / "893412e"
ANSWERS = json.loads((FOLDER / "answers.json").read_text(encoding="utf-8"))
NOW = datetime.fromisoformat(ANSWERS["now"])
REVISION = "0002"


def exported_records():
    lines = (FOLDER / "export.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def copy_to_folder(folder):
    folder.mkdir(parents=True)
    shutil.copyfile(FOLDER / "ledger.db", folder / "ledger.db")


def copy_to_postgres(url):
    """Leaves the database at the release's revision, so that opening it has to migrate."""
    engine = sa.create_engine(
        url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool
    )
    fixture = f"{(FOLDER / 'ledger.db').as_uri()}?immutable=1"
    with engine.begin() as target, closing(sqlite3.connect(fixture, uri=True)) as source:
        source.row_factory = sqlite3.Row
        target.exec_driver_sql("CREATE SCHEMA stilltrue; SET LOCAL search_path = stilltrue")
        config = Config(attributes={"connection": target})
        config.set_main_option("script_location", migrations.__path__[0].replace("%", "%%"))
        command.upgrade(config, REVISION)
        tables = sa.MetaData()
        tables.reflect(target, only=lambda name, _: name != "alembic_version")
        for table in tables.sorted_tables:
            _copy_table(source, target, table)


def _copy_table(source, target, table):
    rows = [
        {column.name: _value(column, row[column.name]) for column in table.columns}
        for row in source.execute(f"SELECT * FROM {table.name}")
    ]
    if not rows:
        return
    target.execute(sa.insert(table), rows)
    if (serial := table.autoincrement_column) is not None:
        # SQLite's count includes rows that have since been deleted.
        given = dict(source.execute("SELECT name, seq FROM sqlite_sequence"))
        last = given.get(table.name) or max(row[serial.name] for row in rows)
        sequence = sa.func.pg_get_serial_sequence(table.name, serial.name)
        target.execute(sa.select(sa.func.setval(sequence, last)))


def _value(column, stored):
    return json.loads(stored) if isinstance(column.type, sa.JSON) else stored
