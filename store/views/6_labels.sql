-- `task` is `audit` or `code`. `labelled_by` is `person` or `model`; what a rule suggests is in `error_codes` alone.
CREATE OR REPLACE VIEW labels AS
SELECT
    value ->> 'task' AS task, value ->> 'job' AS job, value ->> 'coder' AS coder, value ->> 'by' AS labelled_by,
    value ->> 'label' AS label, value ->> 'grader' AS grader, recorded_at
FROM raw_notes
WHERE topic = 'label';

-- The replies that were drawn to audit the grader. They drop out when another version grades them.
CREATE OR REPLACE VIEW audit AS
SELECT
    job, (value ->> 'number')::INTEGER AS number, p.grader, p.model, p.kind, p.outcome,
    count(label) > 0 AS checked, coalesce(bool_or((label = 'right') <> (p.outcome = 'correct')), false) AS misjudged
FROM raw_plan p
JOIN raw_notes ON topic = 'audit' AND subject = p.grader || '/' || p.job
LEFT JOIN (FROM labels WHERE task = 'audit' AND labelled_by = 'person') USING (job, grader)
GROUP BY ALL;

CREATE OR REPLACE VIEW error_codes AS
WITH wrong AS (
    SELECT study, setting, model, condition, problem, variant, kind, sample, job, code FROM answers WHERE code <> 'refusal'
)
SELECT *, NULL AS coder, 'rule' AS labelled_by FROM wrong
UNION ALL
SELECT wrong.* REPLACE (label AS code), coder, labelled_by FROM wrong JOIN labels USING (job) WHERE task = 'code';

CREATE OR REPLACE VIEW error_counts AS
SELECT
    study, setting, model, condition, labelled_by, coder, kind, count(*) AS errors,
    count(*) FILTER (code = 'distractor') AS distractor, count(*) FILTER (code = 'slip') AS slip,
    count(*) FILTER (code = 'misread') AS misread, count(*) FILTER (code = 'other') AS other
FROM error_codes
GROUP BY ALL
ORDER BY study, setting, condition, model, labelled_by, coder, kind;

CREATE OR REPLACE VIEW raw_label_pairs AS
SELECT
    task, job, a.coder AS coder_a, b.coder AS coder_b, a.label AS label_a, b.label AS label_b,
    a.labelled_by = 'person' AND b.labelled_by = 'person' AS by_people
FROM labels a
JOIN labels b USING (task, job)
WHERE a.coder < b.coder;

-- Cohen's kappa for each two coders, on the replies that both labelled. It is NULL where both used one label only.
CREATE OR REPLACE VIEW agreement AS
WITH tallies AS (
    SELECT
        task, coder_a, coder_b, bool_and(by_people) AS by_people, count(*) AS replies,
        avg((label_a = label_b)::INTEGER) AS agreed, histogram(label_a) AS a, histogram(label_b) AS b
    FROM raw_label_pairs
    GROUP BY ALL
), chances AS (
    SELECT *, list_sum([a[label]::DOUBLE * coalesce(b[label], 0) FOR label IN map_keys(a)]) / replies ** 2 AS chance
    FROM tallies
)
SELECT
    task, coder_a, coder_b, by_people, replies, agreed, (agreed - chance) / nullif(1 - chance, 0) AS kappa,
    kappa >= 0.7 - 1e-9 AS enough
FROM chances
ORDER BY task, coder_a, coder_b;

CREATE OR REPLACE VIEW disagreements AS
SELECT task, job, coder_a, label_a, coder_b, label_b, model, problem, variant, question, answer, output
FROM raw_label_pairs
JOIN results USING (job)
WHERE label_a <> label_b
ORDER BY task, coder_a, coder_b, job;
