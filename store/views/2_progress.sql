-- Working time is, for each run, from the start of its first reply to the end of its last.
CREATE OR REPLACE VIEW progress AS
WITH counts AS (
    SELECT
        study, model, count(*) AS total, count(*) FILTER (done) AS done,
        count(*) FILTER (NOT done AND job IN (SELECT job FROM raw_failures)) AS failed
    FROM raw_plan
    GROUP BY study, model
), runs AS (
    SELECT
        study, model, count(*) AS replies, sum(completion_tokens) AS tokens,
        epoch(max(finished_at) - min(started_at)) AS seconds
    FROM (SELECT DISTINCT study, model, key FROM raw_plan)
    JOIN raw_completions USING (key)
    GROUP BY study, model, run
)
SELECT
    study, model, total, done, failed,
    sum(tokens) / nullif(sum(seconds), 0) AS tokens_per_second,
    coalesce(sum(seconds), 0) AS elapsed_seconds,
    if(done = total, 0, (total - done) * sum(seconds) / sum(replies)) AS eta_seconds
FROM counts
LEFT JOIN runs USING (study, model)
GROUP BY study, model, total, done, failed;
