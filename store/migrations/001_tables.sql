-- Tables are private: read the views. Times are UTC. An id is a digest of what identifies its row.

CREATE TABLE raw_runs (
    id INTEGER PRIMARY KEY,
    started_at TIMESTAMP NOT NULL,
    command VARCHAR NOT NULL
);

CREATE TABLE raw_settings (
    study VARCHAR,
    setting VARCHAR,
    seed BIGINT NOT NULL,
    details JSON NOT NULL,
    PRIMARY KEY (study, setting)
);

CREATE TABLE raw_conditions (
    condition VARCHAR PRIMARY KEY,
    prompt VARCHAR NOT NULL,
    language VARCHAR NOT NULL,
    temperature DOUBLE NOT NULL
);

-- One row for each edition of a name. `identity` is everything about the model that can change a reply.
CREATE TABLE raw_models (
    model VARCHAR PRIMARY KEY,
    name VARCHAR NOT NULL,
    edition INTEGER NOT NULL,
    identity JSON NOT NULL
);

-- Which version answers for a model: each that was `seen` in place of the current one, and each that was `chosen`.
CREATE TABLE raw_versions (
    model VARCHAR NOT NULL, -- a digest of its identity
    number INTEGER NOT NULL,
    event VARCHAR NOT NULL,
    served VARCHAR NOT NULL,
    recorded_at TIMESTAMP NOT NULL
);

CREATE TABLE raw_items (
    id VARCHAR PRIMARY KEY,
    study VARCHAR NOT NULL,
    setting VARCHAR NOT NULL,
    problem VARCHAR NOT NULL,
    variant VARCHAR NOT NULL,
    language VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    position INTEGER NOT NULL, -- the problem's place in the setting's shuffle
    question VARCHAR NOT NULL,
    expected JSON NOT NULL, -- a list of {part, check, answer}
    meta JSON NOT NULL
);

CREATE TABLE raw_jobs (
    id VARCHAR PRIMARY KEY,
    item VARCHAR NOT NULL,
    position INTEGER NOT NULL, -- the item's, repeated so that a page of jobs is read without a full scan
    model VARCHAR NOT NULL,
    condition VARCHAR NOT NULL,
    sample INTEGER NOT NULL,
    key VARCHAR, -- of the request; several jobs may share one. NULL for a verdict recorded elsewhere
    request JSON
);

-- Written once and never changed.
CREATE TABLE raw_completions (
    key VARCHAR PRIMARY KEY,
    run INTEGER NOT NULL,
    request JSON NOT NULL,
    text VARCHAR NOT NULL,
    reasoning VARCHAR,
    finish_reason VARCHAR NOT NULL,
    prompt_tokens INTEGER,
    cached_tokens INTEGER,
    completion_tokens INTEGER,
    token_ms FLOAT[] NOT NULL, -- the wait for each token; the first is from `started_at`
    started_at TIMESTAMP, -- NULL for a reply recorded elsewhere
    finished_at TIMESTAMP,
    served VARCHAR NOT NULL,
    fingerprint VARCHAR,
    cost DECIMAL(24, 12) NOT NULL
);

-- Derived from completions, so a new grader may replace them.
CREATE TABLE raw_grades (
    job VARCHAR PRIMARY KEY,
    grader VARCHAR NOT NULL,
    outcome VARCHAR CHECK (outcome IN ('correct', 'wrong', 'unparsed', 'truncated')),
    correct DOUBLE, -- this and the next two are shares of the parts
    truncated DOUBLE,
    unparsed DOUBLE,
    parts JSON NOT NULL -- a list of {part, expected, extracted, outcome, code}
);

CREATE TABLE raw_failures (
    job VARCHAR NOT NULL,
    run INTEGER NOT NULL,
    failed_at TIMESTAMP NOT NULL,
    reason VARCHAR NOT NULL
);

-- The ledger, in CNY. It only grows: an attempt is written before it is sent, and its settlement after.
CREATE TABLE raw_attempts (
    run INTEGER NOT NULL,
    number BIGINT NOT NULL,
    model VARCHAR NOT NULL,
    key VARCHAR NOT NULL,
    sent_at TIMESTAMP NOT NULL,
    reserved DECIMAL(24, 12) NOT NULL
);

CREATE TABLE raw_settlements (
    run INTEGER NOT NULL,
    number BIGINT NOT NULL,
    cost DECIMAL(24, 12) NOT NULL,
    estimated BOOLEAN NOT NULL, -- no usage came back, so the reservation was charged
    error VARCHAR
);

CREATE TABLE raw_caps (
    run INTEGER NOT NULL,
    cap DECIMAL(24, 12) NOT NULL
);

-- What is known beside the results, such as a model's size, a study's hypotheses or a person's label. The views give
-- each topic its columns.
CREATE TABLE raw_notes (
    topic VARCHAR,
    subject VARCHAR,
    recorded_at TIMESTAMP NOT NULL,
    value JSON NOT NULL,
    PRIMARY KEY (topic, subject)
);
