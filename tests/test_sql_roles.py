"""Roles see only their own rows, stay under the administrator's limits, and no source writes."""

import uuid

import psycopg
import pytest

from tests import in_sql
from tests.in_sql import PAIR, call, indexes, materialize, mine, notices_of, refused, run_of, value
from tests.natural_scenes import one_region


@pytest.fixture
def new_role(sql):
    names = []

    def create(member=True):
        names.append(f"test_{uuid.uuid4().hex}")
        sql.execute(f"CREATE ROLE {names[-1]} LOGIN {'IN ROLE colomine_user' if member else ''}")
        return names[-1]

    yield create
    for name in names:
        sql.execute(f"DROP OWNED BY {name}")
        sql.execute(f"DROP ROLE {name}")


def test_a_role_sees_and_changes_only_its_own(dsn, sql, new_role):
    with (
        psycopg.connect(dsn, user=new_role(), autocommit=True) as owner,
        psycopg.connect(dsn, user=new_role(), autocommit=True) as other,
    ):
        call(owner, "load", "shared name", f"SELECT *, 's' AS sample FROM ({PAIR}) t")
        graph = materialize(owner, "shared name", 1)
        run_id = run_of(owner, "shared name", graph=graph).run_id
        call(owner, "significant", in_sql.crowd(40, 2), simulations=19)
        call(owner, "multilevel", in_sql.select(one_region()), screen=False, cut="median")
        owned = in_sql.stored(owner)
        assert all(owned.values())
        assert not any(in_sql.stored(other).values())
        for function, *arguments in (
            ("participants", run_id, ["A", "B"]),
            ("row_instances", run_id, ["A", "B"]),
            ("rules", run_id),
            ("drop_run", run_id),
            ("drop_graph", graph),
            ("drop_dataset", "shared name"),
        ):
            with refused("there is no"):
                call(other, function, *arguments)
        with refused("there is no graph"):
            mine(other, PAIR, graph=graph)
        with refused("neither a dataset of yours", detail="none"):
            mine(other, "shared name", 1)
        with refused("row-level security", "42501"):
            other.execute("INSERT INTO colomine.neighbor VALUES (%s, 7, 8)", [graph])
        call(other, "load", "shared name", PAIR)
        call(other, "drop_dataset", "shared name")
        with refused("belongs to", detail="with your rights"):
            call(sql, "participants", run_id, ["A", "B"])
        assert in_sql.stored(owner) == owned
        assert len(call(owner, "participants", run_id, ["A", "B"])) == 2


def test_a_source_runs_with_the_callers_rights(sql, new_role):
    member, outsider = new_role(), new_role(member=False)
    sql.execute(f"CREATE TEMP TABLE guarded AS {PAIR} UNION ALL SELECT 'C', ST_Point(0, 0)")
    sql.execute(f"SET ROLE {outsider}")
    with refused("permission denied", "42501"):
        mine(sql, PAIR, 1)
    sql.execute(f"SET ROLE {member}")
    with refused("permission denied for table guarded", "42501"):
        mine(sql, "TABLE guarded", 1)
    sql.execute(f"""RESET ROLE; GRANT SELECT ON guarded TO {member};
        ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
        CREATE POLICY no_c ON guarded USING (feature <> 'C')""")
    with sql.transaction():
        sql.execute(f"SET LOCAL ROLE {member}")
        assert indexes(sql, "TABLE guarded", 1) == {"AB": 1}


def test_only_an_administrator_raises_a_limit(dsn, sql, new_role):
    role, large = new_role(), in_sql.crowd(20_000, 2)
    sql.execute(f"ALTER ROLE {role} SET colomine.max_memory = '2MB'")
    sql.execute(f"ALTER ROLE {role} SET colomine.threads = 1")
    with psycopg.connect(dsn, user=role, autocommit=True) as user:
        notices = notices_of(user)
        user.execute("SET colomine.max_memory = '1GB'; SET colomine.threads = 2")
        with refused("would not fit", "54000", detail="limit is 2.0 MB"):
            mine(user, large, 0.001)
        assert sorted(notices) == [
            "colomine.max_memory stays at its limit, not 1GB",
            "colomine.threads stays at its limit, not 2",
        ]
        user.execute("SET colomine.max_memory = '1MB'")
        with refused("would not fit", "54000", detail="limit is 1.0 MB"):
            mine(user, large, 0.001)
        with refused("permission denied", "42501"):
            user.execute(f"ALTER ROLE {role} SET colomine.max_memory = '1GB'")
        sql.execute(f"ALTER ROLE {role} SET colomine.max_memory = '1GB'")
        user.execute("SET colomine.max_memory = '1GB'")
        assert mine(user, large, 0.01, 0)


def test_bad_settings(sql):
    for name, text in (("threads", "0"), ("max_memory", "500"), ("progress_interval", "-1")):
        sql.execute(f"SET colomine.{name} = '{text}'")
        with refused(f"colomine.{name} cannot be '{text}'"):
            mine(sql, PAIR, 1)
        sql.execute(f"RESET colomine.{name}")
    assert mine(sql, PAIR, 1)


def test_a_source_cannot_write(sql):
    with sql.transaction(force_rollback=True):
        sql.execute("""CREATE TABLE kept AS SELECT 1 AS n; CREATE SEQUENCE counter;
            CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM kept RETURNING 1'""")
        both = f"SELECT *, 1 AS a, 2 AS b FROM ({PAIR}) t"
        unlock = "set_config('transaction_read_only', 'off', true)"
        for query, cause, sqlstate in (
            (f"{both} WHERE wipe() = 1", "read-only", "25006"),
            (f"{both} WHERE nextval('counter') > 0", "read-only", "25006"),
            (f"{both}, kept FOR UPDATE OF kept", "read-only", "25006"),
            (f"{both} WHERE {unlock} = 'off'", "read-write", "25001"),
            (f"WITH gone AS (DELETE FROM kept RETURNING n) {both}", "data-modifying", "0A000"),
            (f"{both}; DELETE FROM kept", "syntax error", "42601"),
            ("DELETE FROM kept RETURNING *", "SELECT", "22023"),
        ):
            for function, options in (
                ("mine", {"source": query, "distance": 1}),
                ("load", {"source": query, "name": "written"}),
                ("materialize", {"source": PAIR, "edges": query}),
            ):
                with refused(cause, sqlstate), sql.transaction():
                    call(sql, function, **options)
        assert value(sql, "SELECT count(*) FROM kept") == 1
        assert value(sql, "SELECT nextval('counter')") == 1


def test_a_source_leaves_the_session_as_it_was(sql):
    sql.execute("""CREATE TEMP TABLE kept AS SELECT 1 AS n; CREATE FUNCTION pg_temp.wipe()
        RETURNS int LANGUAGE sql AS 'DELETE FROM kept RETURNING 1'""")
    meddling = f"{PAIR} WHERE concat(set_config('work_mem', '77MB', false), pg_temp.wipe()) <> ''"
    with sql.transaction():
        assert mine(sql, meddling, 1)
        assert value(sql, "SHOW transaction_read_only") == "off"
        assert value(sql, "SHOW work_mem") != "77MB"
        assert value(sql, "SELECT count(*) FROM kept") == 1


def test_a_read_only_transaction(sql):
    sql.execute("SET default_transaction_read_only = on")
    with refused("read-only transaction", "25006", hint="save => false"):
        mine(sql, PAIR, 1)
    for function, *arguments in (("materialize", PAIR, 1), ("load", "name", PAIR)):
        with refused("cannot store the result", "25006"):
            call(sql, function, *arguments)
    assert indexes(sql, PAIR, 1, save=False) == {"AB": 1}
