-- Format 1 of a shared registry. extras/docs/formats.md says what each column means.
-- Text sorts by its bytes, as in SQLite, whatever the database's locale.

CREATE TABLE registry (
    version integer NOT NULL,
    fleet text NOT NULL,
    made_by text NOT NULL,
    kem text,
    only_row boolean PRIMARY KEY DEFAULT TRUE CHECK (only_row)
);

CREATE TABLE members (
    id text COLLATE "C" PRIMARY KEY,
    name text COLLATE "C" NOT NULL,
    identity text COLLATE "C" NOT NULL,
    enrolled float8 NOT NULL,
    revoked float8,
    invitation text COLLATE "C",
    hardware text COLLATE "C"
);
CREATE UNIQUE INDEX live_names ON members (name) WHERE revoked IS NULL;
CREATE INDEX revoked_names ON members (name) WHERE revoked IS NOT NULL;
CREATE INDEX invited ON members (invitation) WHERE invitation IS NOT NULL;
CREATE INDEX boards ON members (hardware, enrolled) WHERE hardware IS NOT NULL;

CREATE TABLE keys (
    identity text COLLATE "C" PRIMARY KEY,
    member text COLLATE "C" NOT NULL,
    mode text COLLATE "C" NOT NULL CHECK (mode IN ('key', 'mutual', 'token', 'invitation')),
    scope text COLLATE "C" NOT NULL CHECK (scope IN ('all', 'metrics')),
    origin text COLLATE "C" NOT NULL,
    key bytea,
    issued float8 NOT NULL,
    confirmed boolean NOT NULL,
    retired float8,
    rotation_asked float8,
    replaces text COLLATE "C",
    uses integer,
    expires float8
);
CREATE INDEX keys_of_members ON keys (member);
CREATE INDEX invitations ON keys (member) WHERE mode = 'invitation';
CREATE INDEX rotating ON keys (identity) WHERE rotation_asked IS NOT NULL AND retired IS NULL;

-- Room in each page lets an update stay there, and so leave the index alone.
CREATE TABLE activity (
    member text COLLATE "C" PRIMARY KEY,
    last_seen float8,
    address text COLLATE "C",
    refills bigint NOT NULL,
    direct_bytes bigint NOT NULL,
    mixed_bytes bigint NOT NULL,
    refused_at float8,
    refusal text,
    refused_from text,
    clone_seen float8,
    clone_address text
) WITH (fillfactor = 70);

CREATE TABLE events (
    at float8,
    what text COLLATE "C",
    name text COLLATE "C",
    detail text COLLATE "C" NOT NULL,
    PRIMARY KEY (at, what, name)
);

CREATE TABLE receipts (writer text PRIMARY KEY, serial bigint NOT NULL, seen float8 NOT NULL);

CREATE TABLE machines (
    name text COLLATE "C" PRIMARY KEY,
    seen float8 NOT NULL,
    report text NOT NULL
);

CREATE TABLE commits (number bigint PRIMARY KEY, mark text NOT NULL);

CREATE TABLE changes (identity text COLLATE "C" PRIMARY KEY, number bigint NOT NULL);
CREATE INDEX changes_in_order ON changes (number);

-- A sequence would not do: its numbers can commit out of order, and a reader would skip one.
-- These are given out under a lock that lasts until the commit. The mark tells a commit from
-- another that gets its number after the database has been put back to an earlier state.
CREATE FUNCTION note_changes() RETURNS trigger LANGUAGE plpgsql
SET search_path = qeaas, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    own_mark text := txid_current() || ' ' || date_part('epoch', now());
    latest commits;
BEGIN
    PERFORM FROM registry WHERE only_row FOR UPDATE;
    IF TG_OP = 'TRUNCATE' THEN
        DELETE FROM commits;
    ELSIF NOT EXISTS (SELECT FROM touched) THEN
        RETURN NULL;
    END IF;
    SELECT * INTO latest FROM commits ORDER BY number DESC LIMIT 1;
    IF latest.mark IS DISTINCT FROM own_mark THEN
        INSERT INTO commits VALUES (coalesce(latest.number, 0) + 1, own_mark)
        RETURNING * INTO latest;
        DELETE FROM commits WHERE number = latest.number - 100000;
        NOTIFY qeaas;
    END IF;
    IF TG_OP = 'TRUNCATE' THEN
        RETURN NULL;
    ELSIF TG_TABLE_NAME = 'keys' THEN
        INSERT INTO changes SELECT identity, latest.number FROM touched
        ON CONFLICT (identity) DO UPDATE SET number = excluded.number;
    ELSE
        INSERT INTO changes
        SELECT identity, latest.number FROM keys
        WHERE member = ANY (ARRAY(SELECT id FROM touched))
        ON CONFLICT (identity) DO UPDATE SET number = excluded.number;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER note_insert AFTER INSERT ON keys REFERENCING NEW TABLE AS touched
EXECUTE FUNCTION note_changes();
CREATE TRIGGER note_update AFTER UPDATE ON keys REFERENCING OLD TABLE AS touched
EXECUTE FUNCTION note_changes();
CREATE TRIGGER note_delete AFTER DELETE ON keys REFERENCING OLD TABLE AS touched
EXECUTE FUNCTION note_changes();
CREATE TRIGGER note_truncate AFTER TRUNCATE ON keys EXECUTE FUNCTION note_changes();
CREATE TRIGGER note_insert AFTER INSERT ON members REFERENCING NEW TABLE AS touched
EXECUTE FUNCTION note_changes();
CREATE TRIGGER note_update AFTER UPDATE ON members REFERENCING OLD TABLE AS touched
EXECUTE FUNCTION note_changes();
CREATE TRIGGER note_delete AFTER DELETE ON members REFERENCING OLD TABLE AS touched
EXECUTE FUNCTION note_changes();
CREATE TRIGGER note_truncate AFTER TRUNCATE ON members EXECUTE FUNCTION note_changes();
