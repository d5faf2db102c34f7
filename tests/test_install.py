"""Installing and upgrading, each time in a new database of the embedded server."""

import io
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import psycopg
import pytest
from alembic import command
from click.testing import CliRunner
from psycopg.conninfo import make_conninfo

from colomine_db import ColomineError, __version__, options, signatures
from colomine_db.cli import server as commands
from colomine_db.database import install as installer
from colomine_db.database import prerequisites, scripts
from colomine_db.database.connect import create_engine
from colomine_db.embedded.environment import wanted_environment
from colomine_db.embedded.home import find_home
from colomine_db.embedded.release import release_path

# Stands in for the engine, to show what the generated functions send and how they read a reply.
ECHO = """
CREATE OR REPLACE FUNCTION colomine.call_engine(function_name text, arguments json)
RETURNS SETOF json LANGUAGE sql AS $$
    SELECT unnest(CASE function_name
        WHEN 'load' THEN ARRAY['9007199254740993'::json]
        WHEN 'mine' THEN
            ARRAY[json_build_array(json_build_object('features', ARRAY[arguments::text]))]
        ELSE ARRAY['[{"id": 3, "geom": "0101000000000000000000F03F0000000000000040"}, {"id": 1}]',
                   '[]', '[{"id": 2}]']::json[]
    END)
$$
"""


class Database:
    def __init__(self, dsn: str, connection: psycopg.Connection):
        self.dsn = dsn
        self.execute = connection.execute
        self.release = release_path(wanted_environment(find_home()))

    def value(self, query: str) -> object:
        return self.execute(query).fetchone()[0]

    def apply(self, routine=installer.install, *, bundled=True, **parameters: str) -> None:
        engine = create_engine(make_conninfo(self.dsn, **parameters))
        try:
            routine(engine, self.release if bundled else None)
        finally:
            engine.dispose()

    def refusal(self, routine=installer.install, **arguments) -> str:
        with pytest.raises(ColomineError) as raised:
            self.apply(routine, **arguments)
        return str(raised.value)

    def is_untouched(self) -> bool:
        extensions = self.value("SELECT array_agg(extname::text) FROM pg_extension")
        return (
            extensions == ["plpgsql"] and self.value("SELECT to_regnamespace('colomine')") is None
        )


@pytest.fixture
def empty(dsn, sql) -> Iterator[Database]:
    name = f"test_{uuid.uuid4().hex}"
    sql.execute(f"CREATE DATABASE {name}")
    own_dsn = make_conninfo(dsn, dbname=name)
    with psycopg.connect(own_dsn, autocommit=True) as connection:
        yield Database(own_dsn, connection)
    sql.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def installed(empty) -> Database:
    empty.apply()
    return empty


@pytest.fixture
def role(sql) -> Iterator[str]:
    name = f"test_{uuid.uuid4().hex}"
    sql.execute(f"CREATE ROLE {name} LOGIN")
    yield name
    sql.execute(f"DROP ROLE {name}")


def test_generated_functions_pass_every_option_and_keep_the_order(installed):
    installed.execute(ECHO)
    sent = installed.value(
        "SELECT features[1]::jsonb FROM colomine.mine('it''s', 0.1, features => '{b,a}')"
    )
    defaults = {option.name: option.default for option in signatures.MINE.options}
    assert sent == defaults | {"source": "it's", "distance": 0.1, "features": ["b", "a"]}
    assert installed.value("SELECT colomine.load('name', 'source')") == 2**53 + 1
    rows = installed.execute("SELECT id, ST_AsText(geom) FROM colomine.participants(1, '{a,b}')")
    assert rows.fetchall() == [(3, "POINT(1 2)"), (1, None), (2, None)]


def test_comment_describes_every_option(sql):
    (comment,) = sql.execute("SELECT obj_description('colomine.mine'::regproc)").fetchone()
    for option in signatures.MINE.options:
        assert f"{option.name}: {option.help}" in comment


def test_upgrade_keeps_data_and_users_views(installed):
    installed.execute("INSERT INTO colomine.dataset (name, rows) VALUES ('trees', 0)")
    installed.execute("CREATE VIEW best AS SELECT * FROM colomine.mine('trees', 10)")
    installed.apply(installer.upgrade)
    assert installed.value("SELECT name FROM colomine.dataset") == "trees"
    assert installed.value("SELECT to_regclass('best')") == "best"


def test_upgrade_takes_up_new_options_and_columns(installed, monkeypatch):
    mine = signatures.MINE
    newer = replace(
        mine, options=(*mine.options, options.MAX_ROWS), columns={**mine.columns, "z": "real"}
    )
    monkeypatch.setitem(signatures.SIGNATURES, "mine", newer)
    installed.execute("CREATE VIEW best AS SELECT * FROM colomine.mine('trees', 10)")
    assert "view public.best" in installed.refusal(installer.upgrade)
    installed.execute("DROP VIEW best")
    installed.apply(installer.upgrade)
    installed.execute(ECHO)
    assert installed.execute("SELECT z FROM colomine.mine('trees', 10)").fetchall() == [(None,)]


def test_upgrade_refuses_a_database_without_colomine(empty):
    result = CliRunner().invoke(commands.upgrade, env={"COLOMINE_DSN": empty.dsn})
    assert "colomine install" in str(result.exception)
    assert empty.is_untouched()


def test_install_command_serves_another_database_of_the_embedded_server(empty):
    result = CliRunner().invoke(commands.install, ["--dsn", empty.dsn])
    assert result.exit_code == 0, result.exception
    entry_point = "SELECT prosrc FROM pg_proc WHERE proname = 'call_engine'"
    assert empty.release.name in empty.value(entry_point)


def test_failed_connection_is_a_plain_error(empty):
    assert 'database "absent" does not exist' in empty.refusal(dbname="absent")


def test_newer_database_is_refused(installed):
    installed.execute("UPDATE colomine.alembic_version SET version_num = '9999'")
    assert "newer than" in installed.refusal()


def test_failure_at_the_last_step_leaves_nothing(empty, monkeypatch):
    read_script = scripts.read_script
    monkeypatch.setattr(
        scripts,
        "read_script",
        lambda path, *rest: (
            "SELECT 1 / 0" if path.stem == "privileges" else read_script(path, *rest)
        ),
    )
    assert "division by zero" in empty.refusal()
    assert empty.is_untouched()


def test_two_installs_at_once_both_succeed(empty):
    serializable = "-c default_transaction_isolation=serializable"
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: empty.apply(options=serializable), range(2)))
    assert empty.value("SELECT count(*) FROM colomine.alembic_version") == 1


def test_postgis_elsewhere_and_the_users_own_alembic_history(empty):
    empty.execute('CREATE SCHEMA "Geo :x 100%"; CREATE EXTENSION postgis SCHEMA "Geo :x 100%"')
    empty.execute("CREATE TABLE alembic_version AS SELECT 'theirs' AS version_num")
    empty.apply(options="-c search_path=")
    empty.execute(ECHO)
    geometry = "SELECT pg_typeof(geom)::text FROM colomine.participants(1, '{a,b}')"
    assert empty.value(geometry) == '"Geo :x 100%".geometry'
    assert empty.execute("TABLE alembic_version").fetchall() == [("theirs",)]


def test_migrations_render_offline_as_sql_that_runs(empty):
    config = installer.migrations()
    config.output_buffer = io.StringIO()
    command.upgrade(config, "head", sql=True)
    empty.execute("CREATE EXTENSION postgis")
    empty.execute(config.output_buffer.getvalue())
    empty.apply(installer.upgrade)
    assert empty.value("SELECT count(*) FROM colomine.run") == 0


def test_engine_path_of_any_spelling_survives_as_a_literal(sql, tmp_path):
    script = tmp_path / "script.sql"
    script.write_text(
        "CREATE FUNCTION pg_temp.path() RETURNS text LANGUAGE plpython3u"
        " AS $python$return @engine_path@$python$"
    )
    path = Path("/it's/$python$/é\\@version@")
    sql.execute(scripts.read_script(script, "public", path))
    assert sql.execute("SELECT pg_temp.path()").fetchone() == (str(path),)


def test_server_without_the_package_is_told_what_to_run(empty):
    assert "-m pip install ." in empty.refusal(bundled=False)
    assert empty.is_untouched()


def test_server_with_the_package_is_accepted_at_this_version_only(installed, monkeypatch):
    engine = create_engine(installed.dsn)
    with engine.begin() as connection:
        # The pool keeps this connection, whose Python now finds the package by itself.
        connection.exec_driver_sql(
            f"DO LANGUAGE plpython3u $$import sys; sys.path.append({str(installed.release)!r})$$"
        )
    installer.install(engine)
    monkeypatch.setattr(prerequisites, "__version__", "99.0")
    with pytest.raises(ColomineError, match=f"It has version {__version__}"):
        installer.install(engine)
    engine.dispose()


def test_missing_extension_names_its_package(empty, monkeypatch):
    monkeypatch.setitem(prerequisites._DEBIAN_PACKAGES, "absent", "postgresql-{}-absent")
    assert "apt-get install postgresql-18-absent" in empty.refusal()


def test_ordinary_role_cannot_install(empty, role):
    assert "not a superuser" in empty.refusal(user=role)


def test_only_members_may_call_functions(sql, role):
    def callable_functions() -> set[bool]:
        query = """SELECT has_function_privilege(%s, oid, 'EXECUTE') FROM pg_proc
                   WHERE pronamespace = 'colomine'::regnamespace"""
        return {allowed for (allowed,) in sql.execute(query, [role])}

    assert callable_functions() == {False}
    sql.execute(f"GRANT colomine_user TO {role}")
    assert callable_functions() == {True}


def test_members_change_only_their_own_rows(role, installed):
    installed.execute(f"GRANT colomine_user TO {role}")
    installed.execute("INSERT INTO colomine.dataset (name, rows) VALUES ('theirs', 0)")
    with psycopg.connect(installed.dsn, user=role, autocommit=True) as member:
        member.execute("INSERT INTO colomine.dataset (name, rows) VALUES ('mine', 0)")
        assert member.execute("DELETE FROM colomine.dataset RETURNING name").fetchall() == [
            ("mine",)
        ]
        for statement in ("TRUNCATE colomine.instance", "DELETE FROM colomine.alembic_version"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                member.execute(statement)
