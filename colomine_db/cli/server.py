"""The commands that manage the embedded server and install Colomine in a database."""

import os
import signal
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from colomine_db import embedded
from colomine_db.version import __version__

if TYPE_CHECKING:
    from sqlalchemy import Engine

_NOT_RUNNING = 3  # As with pg_ctl and init scripts.

_dsn_option = click.option(
    "--dsn",
    envvar="COLOMINE_DSN",
    show_envvar=True,
    help="The database, as libpq takes it. Default: the embedded server.",
)


@click.group()
def server() -> None:
    """Manage the embedded PostgreSQL server."""


@server.command()
def start() -> None:
    """Start the server, downloading it on first use."""
    embedded.start(_report)
    click.echo("The server is running.")


@server.command()
def stop() -> None:
    """Stop the server. Its data is kept."""
    click.echo("The server has stopped." if embedded.stop() else "The server was not running.")


@server.command()
def status() -> None:
    """Say whether the server is running; exit with 3 if not."""
    found = embedded.status()
    click.echo(f"The server is {'running' if found.running else 'stopped'}.\nhome: {found.home}")
    if not found.running:
        raise SystemExit(_NOT_RUNNING)
    click.echo(f"url:  {found.url}\nlog:  {found.log}")


@server.command()
def url() -> None:
    """Print a superuser's libpq URI, starting the server if need be."""
    click.echo(embedded.start(_report))


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@_dsn_option
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def psql(dsn: str | None, arguments: tuple[str, ...]) -> None:
    """Run psql on the database, with psql's own arguments."""
    variables = os.environ | _libpq_variables(dsn or embedded.start(_report))
    program = embedded.psql_path(_report)
    # Python ignores this signal, and psql would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(program, [program, *arguments], variables)


@click.command()
@_dsn_option
def install(dsn: str | None) -> None:
    """Install Colomine in a database, as a superuser."""
    from colomine_db.database.install import install

    _apply(install, dsn)
    click.echo(f"Colomine {__version__} is installed.")


@click.command()
@_dsn_option
def upgrade(dsn: str | None) -> None:
    """Bring a database's Colomine up to this version."""
    from colomine_db.database.install import upgrade

    _apply(upgrade, dsn)
    click.echo(f"Colomine is at version {__version__}.")


def _apply(routine: Callable[["Engine"], None], dsn: str | None) -> None:
    from colomine_db.database.connect import create_engine

    if dsn:
        routine(create_engine(dsn))
    else:
        embedded.install(report=_report)


def _libpq_variables(dsn: str) -> dict[str, str]:
    """Turn a DSN into PGHOST and its kin, so that psql's own -d or -U changes only that part,
    and no password shows among the process's arguments."""
    from psycopg import pq
    from psycopg.conninfo import conninfo_to_dict

    given = conninfo_to_dict(dsn)
    return {
        option.envvar.decode(): str(given[keyword])
        for option in pq.Conninfo.get_defaults()
        if option.envvar and (keyword := option.keyword.decode()) in given
    }


def _report(message: str) -> None:
    click.echo(message, err=True)
