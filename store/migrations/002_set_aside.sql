-- A version also has the digest of an address, and a fingerprint. Each is empty where it is not known.
ALTER TABLE raw_versions ADD COLUMN address VARCHAR DEFAULT '';
ALTER TABLE raw_versions ADD COLUMN fingerprint VARCHAR DEFAULT '';

-- What format 1 stored as replies, though the provider had failed. They are kept here, and their jobs are asked again.
CREATE TABLE raw_set_aside AS
FROM (
    SELECT
        *,
        CASE
            WHEN lower(finish_reason) NOT IN (
                'stop', 'eos', 'eos_token', 'end_turn', 'stop_sequence', 'complete', 'length', 'repeating',
                'max_tokens', 'max_output_tokens', 'max_completion_tokens', 'model_length'
            ) THEN 'the reply ended with the finish reason ' || finish_reason
            WHEN (request ->> '$.model.provider') IS NULL THEN NULL -- a local or an imported reply
            WHEN trim(text || coalesce(reasoning, ''), ' ' || chr(9) || chr(10) || chr(13)) = '' AND (
                completion_tokens = 0
                OR lower(finish_reason) IN ('stop', 'eos', 'eos_token', 'end_turn', 'stop_sequence', 'complete')
            ) THEN 'the reply was empty'
            WHEN 0.9 * len(regexp_extract_all(
                request ->> '$.messages[0].content', '[A-Za-z]{1,20}|[0-9]{1,3}|\p{Han}{1,3}|[=+×÷]{1,64}'
            )) >= greatest(128, prompt_tokens + 1) AND prompt_tokens IS NOT NULL THEN 'the server cut the prompt'
            WHEN (request ->> 'temperature')::DOUBLE > 0 AND CASE request ->> '$.model.provider'
                WHEN 'zhipu' THEN (request ->> 'temperature')::DOUBLE NOT BETWEEN 0.01 AND 0.99
                WHEN 'dashscope' THEN (request ->> 'temperature')::DOUBLE > 1.99
            END THEN 'the reply was sampled at another temperature than its condition states'
        END AS reason
    FROM raw_completions
)
WHERE reason IS NOT NULL;

INSERT INTO raw_failures
SELECT j.id, s.run, coalesce(s.finished_at, r.started_at), s.reason
FROM raw_set_aside s
JOIN raw_jobs j USING (key)
JOIN raw_runs r ON r.id = s.run;

DELETE FROM raw_grades WHERE job IN (SELECT id FROM raw_jobs SEMI JOIN raw_set_aside USING (key));
DELETE FROM raw_completions WHERE key IN (SELECT key FROM raw_set_aside);

-- Format 1 knew only `length` for a cap. A reply under another word for it counts as cut off until it is graded again,
-- which the changed name of its grader brings about.
UPDATE raw_grades
SET grader = CASE WHEN grader = 'own' THEN grader ELSE grader || '-stale' END,
    outcome = 'truncated', correct = 0, truncated = 1, unparsed = 0
WHERE outcome IS NOT NULL AND job IN (
    SELECT id FROM raw_jobs JOIN raw_completions USING (key)
    WHERE finish_reason <> 'length'
      AND lower(finish_reason) IN ('length', 'max_tokens', 'max_output_tokens', 'max_completion_tokens', 'model_length')
);
