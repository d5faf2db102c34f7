REVOKE EXECUTE ON ALL ROUTINES IN SCHEMA colomine FROM PUBLIC;

DO $$
BEGIN
    BEGIN
        IF to_regrole('colomine_user') IS NULL THEN
            CREATE ROLE colomine_user NOLOGIN;
        END IF;
    EXCEPTION
        -- Roles belong to the server, so an install in another database may have got there first.
        WHEN duplicate_object OR unique_violation THEN NULL;
        -- Then only the installing role may use Colomine, until the role is made and it upgrades.
        WHEN insufficient_privilege THEN RETURN;
    END;
    GRANT USAGE ON SCHEMA colomine TO colomine_user;
    GRANT EXECUTE ON ALL ROUTINES IN SCHEMA colomine TO colomine_user;
    -- No TRUNCATE: it ignores row-level security.
    GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA colomine TO colomine_user;
    REVOKE INSERT, UPDATE, DELETE ON colomine.alembic_version FROM colomine_user;
END $$;
