"""Run the revisions on the installer's connection, or print their SQL when offline."""

from alembic import context

context.configure(
    connection=context.config.attributes.get("connection"),
    dialect_name="postgresql",
    dialect_opts={"paramstyle": "named"},
    version_table_schema="colomine",
)
with context.begin_transaction():
    context.execute("CREATE SCHEMA IF NOT EXISTS colomine")
    context.run_migrations()
