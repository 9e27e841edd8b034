"""Brings a ledger's tables up to this version's. A revision's id is its file's number."""

from pathlib import Path

import sqlalchemy as sa

from stilltrue.errors import StoreError

_FOLDER = Path(__file__).parent


def is_current(connection: sa.Connection) -> bool:
    """Answers without Alembic, which is slow to import. Refuses a newer version's store."""
    if not sa.inspect(connection).has_table("alembic_version"):
        return False
    found = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    known = sorted(path.name.split("_")[0] for path in _FOLDER.glob("versions/[0-9]*.py"))
    if found is not None and found not in known:
        raise StoreError(
            f"The store has the format {found}, from a newer version of stilltrue, "
            f"and this one reads up to {known[-1]}. Upgrade stilltrue."
        )
    return bool(found == known[-1])


def upgrade(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(config, "head")
