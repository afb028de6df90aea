-- Format 1: the tables that both stores have. Times are milliseconds since 1970, in UTC.
-- `SERIAL_KEY` stands for the database's way to write a key that counts up and is never reused.

-- One row. Every later format keeps `header.format`, so that any release can read it.
CREATE TABLE header (
    format BIGINT NOT NULL,
    embedder TEXT,
    dimensions BIGINT
);

CREATE TABLE scopes (
    id SERIAL_KEY,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    app TEXT NOT NULL,
    UNIQUE (name, app, kind)
);

-- Memories, and the text of a graph's facts and themes.
-- The scope comes last in each index, so that no plan walks a whole scope to find one row.
CREATE TABLE records (
    id SERIAL_KEY,
    scope BIGINT NOT NULL,
    uuid TEXT NOT NULL,
    kind TEXT NOT NULL,
    category TEXT NOT NULL,
    memory_key TEXT,
    content TEXT NOT NULL,
    fingerprint BIGINT NOT NULL,
    metadata TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    UNIQUE (uuid, scope),
    UNIQUE (memory_key, kind, scope)
);
CREATE INDEX records_by_fingerprint ON records (fingerprint, scope);

-- The records that have no vector yet, in the order in which they were written.
CREATE TABLE backlog (
    turn SERIAL_KEY,
    record BIGINT NOT NULL UNIQUE REFERENCES records ON DELETE CASCADE,
    scope BIGINT NOT NULL,
    -- Written as 0, and never read.
    unless_duplicate BIGINT NOT NULL,
    refusal TEXT
);
CREATE INDEX backlog_by_scope ON backlog (scope, turn);

CREATE TABLE entities (
    id SERIAL_KEY,
    scope BIGINT NOT NULL,
    uuid TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    UNIQUE (uuid, scope)
);

CREATE TABLE relations (
    scope BIGINT NOT NULL,
    uuid TEXT NOT NULL,
    source BIGINT NOT NULL REFERENCES entities ON DELETE CASCADE,
    kind TEXT NOT NULL,
    target BIGINT NOT NULL REFERENCES entities ON DELETE CASCADE,
    valid_from BIGINT NOT NULL,
    valid_until BIGINT,
    invalidated_at BIGINT,
    PRIMARY KEY (uuid, scope)
);
CREATE INDEX relations_by_source ON relations (source);
CREATE INDEX relations_by_target ON relations (target);

CREATE TABLE facts (
    record BIGINT PRIMARY KEY REFERENCES records ON DELETE CASCADE,
    scope BIGINT NOT NULL,
    valid_from BIGINT NOT NULL,
    valid_until BIGINT,
    invalidated_at BIGINT
);
CREATE INDEX facts_by_time ON facts (scope, valid_from);

CREATE TABLE fact_tags (
    fact BIGINT NOT NULL REFERENCES facts ON DELETE CASCADE,
    tag TEXT NOT NULL,
    place BIGINT NOT NULL,
    PRIMARY KEY (fact, tag)
);

CREATE TABLE fact_entities (
    fact BIGINT NOT NULL REFERENCES facts ON DELETE CASCADE,
    entity BIGINT NOT NULL REFERENCES entities ON DELETE CASCADE,
    PRIMARY KEY (fact, entity)
);
CREATE INDEX fact_entities_by_entity ON fact_entities (entity);

CREATE TABLE theme_facts (
    theme BIGINT NOT NULL REFERENCES records ON DELETE CASCADE,
    fact BIGINT NOT NULL REFERENCES facts ON DELETE CASCADE,
    PRIMARY KEY (theme, fact)
);
CREATE INDEX theme_facts_by_fact ON theme_facts (fact);
