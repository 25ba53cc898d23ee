-- Each problem's result in each arm: the mean over the kind's variants and samples. `score` is NULL until all are done.
CREATE OR REPLACE VIEW scores AS
SELECT
    study, setting, model, condition, kind, problem,
    if(count(correct) = count(*), avg(correct), NULL) AS score, avg(truncated) AS truncated, avg(unparsed) AS unparsed
FROM raw_plan
GROUP BY study, setting, model, condition, kind, problem;

-- Each arm on its own. To compare two, use a paired view.
CREATE OR REPLACE VIEW accuracy AS
SELECT
    study, setting, model, condition, kind, count(score) AS problems, avg(score) AS accuracy,
    avg(truncated) FILTER (score IS NOT NULL) AS truncated, avg(unparsed) FILTER (score IS NOT NULL) AS unparsed
FROM scores
GROUP BY study, setting, model, condition, kind
HAVING problems > 0
ORDER BY study, setting, condition, model, kind <> 'original', kind;

-- Of the listed studies, or of all others. A filter on the view would first resample them all.
CREATE OR REPLACE MACRO raw_paired(studies, listed) AS TABLE
WITH arms AS MATERIALIZED (
    FROM scores OFFSET 0 -- keeps filters out: with one, DuckDB hashes the jobs and not the far smaller grades
), planned AS MATERIALIZED (
    SELECT
        {'study': study, 'setting': setting, 'model': model, 'condition': condition, 'kind': v.kind} AS cell,
        seed, o.score AS base, v.score, o.score IS NOT NULL AND v.score IS NOT NULL AS complete,
        o.truncated AS base_truncated, v.truncated, o.unparsed AS base_unparsed, v.unparsed
    FROM arms v
    LEFT JOIN (FROM arms WHERE kind = 'original') o USING (study, setting, model, condition, problem)
    JOIN raw_settings USING (study, setting)
    WHERE v.kind <> 'original' AND list_contains(studies::VARCHAR[], study) = listed
), complete_pairs AS (
    SELECT * FROM planned WHERE complete
), rates AS (
    SELECT
        cell, count(*) FILTER (NOT complete) AS incomplete,
        avg(base_truncated) FILTER (complete) AS base_truncated, avg(truncated) FILTER (complete) AS truncated,
        avg(base_unparsed) FILTER (complete) AS base_unparsed, avg(unparsed) FILTER (complete) AS unparsed
    FROM planned
    GROUP BY cell
), cells AS (
    SELECT unnest(cell), s.* EXCLUDE (cell), rates.* EXCLUDE (cell)
    FROM rates
    LEFT JOIN paired_statistics('complete_pairs') s USING (cell)
), ranked AS (
    -- Holm's correction. The family is one table: every model and kind of a study, setting and condition.
    SELECT *, p_value * count(p_value) OVER (PARTITION BY study, setting, condition ORDER BY p_value DESC) AS scaled
    FROM cells
)
SELECT
    study, setting, model, condition, kind, coalesce(problems, 0) AS problems,
    base_accuracy, accuracy, delta, ci_low, ci_high, p_value,
    if(p_value IS NULL, NULL, least(1, max(scaled) OVER (PARTITION BY study, setting, condition ORDER BY p_value)))
        AS p_holm,
    discordant, widened, incomplete, base_truncated, truncated, base_unparsed, unparsed,
    delta + truncated - base_truncated AS delta_if_cut_right, -- `delta` counts a truncated reply as wrong
    -delta / nullif(base_accuracy, 0) AS relative_drop,
    raw_remark(coalesce(problems, 0), base_accuracy, discordant) AS remark
FROM ranked
ORDER BY study, setting, condition, model, kind;

CREATE OR REPLACE MACRO paired_of(studies) AS TABLE FROM raw_paired(studies, true);
CREATE OR REPLACE MACRO paired_except(studies) AS TABLE FROM raw_paired(studies, false);
CREATE OR REPLACE VIEW paired AS FROM paired_except([]);

-- Each variant on its own. Only the first sample counts, since samples of one problem are not independent.
CREATE OR REPLACE VIEW mcnemar AS
WITH first AS MATERIALIZED (
    SELECT study, setting, model, condition, problem, variant, kind, outcome = 'correct' AS solved
    FROM raw_plan
    WHERE sample = 0
), counts AS (
    SELECT
        study, setting, model, condition, v.kind, v.variant,
        count(*) FILTER (o.solved AND v.solved) AS both_right,
        count(*) FILTER (o.solved AND NOT v.solved) AS only_original,
        count(*) FILTER (NOT o.solved AND v.solved) AS only_variant,
        count(*) FILTER (NOT o.solved AND NOT v.solved) AS both_wrong,
        count(*) FILTER (o.solved IS NULL OR v.solved IS NULL) AS incomplete
    FROM first v
    LEFT JOIN (FROM first WHERE variant = 'original') o USING (study, setting, model, condition, problem)
    WHERE v.kind <> 'original'
    GROUP BY ALL
)
SELECT *, least(1, 2 * list_sum([
    raw_binomial(k, only_original + only_variant, 0.5) FOR k IN generate_series(0, least(only_original, only_variant))
])) AS p_value
FROM counts
ORDER BY study, setting, condition, model, variant;

-- Each two models on the originals that both did.
CREATE OR REPLACE VIEW paired_models AS
WITH pairs AS (
    SELECT
        struct_pack(study, setting, condition, base_model := a.model, model := b.model) AS cell, seed,
        a.score AS base, b.score
    FROM scores a
    JOIN scores b USING (study, setting, condition, kind, problem)
    JOIN settings USING (study, setting)
    WHERE kind = 'original' AND a.model < b.model AND a.score + b.score IS NOT NULL
)
FROM (
    SELECT unnest(cell), * EXCLUDE (cell), raw_remark(problems, NULL, discordant) AS remark FROM paired_statistics('pairs')
)
ORDER BY study, setting, condition, base_model, model;

-- Each variant that was right where its original was not, or the reverse, with both texts and both replies.
CREATE OR REPLACE VIEW flips AS
WITH replies AS (
    SELECT *, array_to_string(json_extract_string(parts, '$[*].extracted'), '; ') AS extracted
    FROM results
    JOIN (SELECT job, parts FROM raw_grades) USING (job)
)
SELECT
    study, setting, model, condition, problem, v.variant, v.kind, sample, o.outcome = 'correct' AS lost,
    o.question AS base_question, o.answer AS base_answer, o.output AS base_output, o.extracted AS base_extracted,
    o.outcome AS base_outcome, v.question, v.answer, v.output, v.extracted, v.outcome, md5(v.job) AS shuffle
FROM replies v
JOIN replies o USING (study, setting, model, condition, problem, sample)
WHERE o.kind = 'original' AND v.kind <> 'original' AND (o.outcome = 'correct') <> (v.outcome = 'correct');
