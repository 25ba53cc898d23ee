-- Money is in CNY. An attempt with no cost yet is in flight, or was when its run was killed.
CREATE OR REPLACE VIEW attempts AS
SELECT model, run, number, key, sent_at, reserved, cost, estimated, error
FROM raw_attempts
LEFT JOIN raw_settlements USING (run, number);

-- An error as it may be published. A provider's own words can name the account.
CREATE OR REPLACE MACRO publishable(error) AS
CASE
    WHEN error IS NULL OR error LIKE 'the run was %' THEN error
    ELSE coalesce(nullif(regexp_extract(error, '^HTTP [0-9]{3}'), ''), 'the call failed')
END;

CREATE OR REPLACE VIEW spend AS
SELECT
    model,
    coalesce(sum(a.cost), 0) AS cost,
    coalesce(sum(a.reserved) FILTER (a.cost IS NULL), 0) AS reserved,
    coalesce(sum(a.cost) FILTER (a.estimated), 0) AS estimated, -- the part of `cost` for which no usage came back
    count(*) AS attempts,
    count(error) AS errors,
    arg_max(error, sent_at) AS latest_error
FROM attempts a
GROUP BY model;

CREATE OR REPLACE VIEW budget AS
SELECT
    (SELECT arg_max(cap, run) FROM raw_caps) AS cap,
    coalesce(sum(cost), 0) AS cost, coalesce(sum(reserved), 0) AS reserved, coalesce(sum(estimated), 0) AS estimated
FROM spend;
