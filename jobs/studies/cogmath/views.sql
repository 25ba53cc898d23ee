CREATE OR REPLACE VIEW raw_cogmath_kinds AS
FROM (VALUES
    (1, 'paraphrase', 'comprehension'), (2, 'disruption', 'comprehension'), (3, 'missing', 'comprehension'),
    (4, 'redundant', 'comprehension'), (5, 'analogy', 'solving'), (6, 'numbers', 'solving'),
    (7, 'redefinition', 'solving'), (8, 'step', 'summarisation'), (9, 'backward', 'summarisation')
) kinds(dimension, kind, stage);

-- Each problem's original (dimension 0) and nine inquiries. `passed` is NULL until the call is done.
CREATE OR REPLACE VIEW cogmath_results AS
SELECT
    study, setting, model, condition, problem, coalesce(dimension, 0) AS dimension, kind, stage,
    s.score = 1 AS passed, r.outcome, r.answer, a.extracted, a.code IS NOT DISTINCT FROM 'refusal' AS refused,
    r.question, r.output
FROM scores s
LEFT JOIN raw_cogmath_kinds USING (kind)
LEFT JOIN results r USING (study, setting, model, condition, problem, kind)
LEFT JOIN (SELECT job, extracted, code FROM answers WHERE study = 'cogmath') a USING (job)
WHERE study = 'cogmath'
ORDER BY study, setting, condition, model, problem, dimension;

-- A problem counts only when all ten of its calls are done.
CREATE OR REPLACE VIEW cogmath_problems AS
SELECT
    study, setting, model, condition, problem, count(score) = 10 AS complete,
    if(complete, bool_and(score = 1) FILTER (kind = 'original'), NULL) AS solved,
    if(complete, bool_and(score = 1) FILTER (kind <> 'original'), NULL) AS mastered,
    list(kind ORDER BY dimension) FILTER (score = 0 AND kind <> 'original') AS not_passed,
    avg(truncated) AS truncated, avg(unparsed) AS unparsed
FROM scores
LEFT JOIN raw_cogmath_kinds USING (kind)
WHERE study = 'cogmath'
GROUP BY study, setting, model, condition, problem;

-- Problems for which the agents' rounds ran out, with the dimension at which they did.
CREATE OR REPLACE VIEW cogmath_left_out AS
SELECT study, setting, subject[10:] AS problem, value ->> 'left_out' AS kind
FROM settings
JOIN notes ON topic = 'inquiries' AND subject[:8] = (details ->> 'inquiries')
WHERE kind IS NOT NULL;

-- Seven inquiries need a right answer, so a model that merely slips at random masters its accuracy to the seventh.
CREATE OR REPLACE VIEW cogmath_mastery AS
WITH problems AS MATERIALIZED (
    SELECT
        struct_pack(study, setting, condition, model) AS cell, p.*, seed,
        mastered::INTEGER AS base, solved::INTEGER AS score, f.problem IS NOT NULL AS failed
    FROM cogmath_problems p
    JOIN settings USING (study, setting)
    LEFT JOIN (SELECT DISTINCT study, setting, model, condition, problem FROM failures) f
        USING (study, setting, model, condition, problem)
), complete_problems AS (
    FROM problems WHERE complete
), counts AS (
    SELECT
        cell, study, setting, condition, model,
        count(*) FILTER (failed) AS failed, count(*) FILTER (NOT complete AND NOT failed) AS pending,
        avg((coalesce(not_passed, []) IN ([], ['disruption']))::INTEGER) FILTER (complete) AS mastery_but_disruption,
        avg(truncated) FILTER (complete) AS truncated, avg(unparsed) FILTER (complete) AS unparsed
    FROM problems
    GROUP BY ALL
)
SELECT
    study, setting, condition, model, coalesce(i.problems, 0) AS problems, accuracy, base_accuracy AS mastery,
    delta AS overestimate, ci_low, ci_high, widened, accuracy ** 7 AS mastery_by_slips, mastery_but_disruption,
    truncated, unparsed,
    failed, pending, (SELECT count(*) FROM cogmath_left_out o WHERE o.setting = c.setting) AS left_out,
    coalesce(
        (details ->> '$.agent_identity.model') = (identity ->> 'model')
            OR (details ->> '$.agent_identity.sha256') = (identity ->> 'sha256'),
        false
    ) AS own_agent,
    raw_remark(coalesce(i.problems, 0), accuracy, discordant) AS remark
FROM counts c
LEFT JOIN paired_intervals('complete_problems') i USING (cell)
JOIN settings USING (study, setting)
JOIN models USING (model)
ORDER BY study, setting, condition, model;

-- A model that is always wrong passes dimensions 2 and 3, so read them among the solved, and beside `refused`.
CREATE OR REPLACE VIEW cogmath_dimensions AS
SELECT
    study, setting, condition, model, dimension, kind, stage, count(*) AS problems,
    avg(passed::INTEGER) AS pass_rate, count(*) FILTER (solved) AS solved_problems,
    avg(passed::INTEGER) FILTER (solved) AS pass_rate_if_solved, avg(refused::INTEGER) AS refused,
    avg((outcome = 'truncated')::INTEGER) AS truncated, avg((outcome = 'unparsed')::INTEGER) AS unparsed
FROM cogmath_results
JOIN (SELECT * EXCLUDE (truncated, unparsed) FROM cogmath_problems WHERE complete)
    USING (study, setting, model, condition, problem)
WHERE dimension > 0
GROUP BY study, setting, condition, model, dimension, kind, stage
ORDER BY study, setting, condition, model, dimension;

-- A stage is passed when all its dimensions are.
CREATE OR REPLACE VIEW cogmath_stages AS
SELECT
    study, setting, condition, model, stage, count(*) AS problems,
    avg((NOT list_has_any(not_passed, kinds) OR not_passed IS NULL)::INTEGER) AS pass_rate,
    pass_rate < 1 AND pass_rate = min(pass_rate) OVER (PARTITION BY study, setting, condition, model) AS weakest
FROM cogmath_problems, (SELECT stage, list(kind) AS kinds FROM raw_cogmath_kinds GROUP BY stage)
WHERE complete
GROUP BY study, setting, condition, model, stage
ORDER BY study, setting, condition, model, stage;

-- Each two prompts of one language and temperature, on the problems that are complete under both.
CREATE OR REPLACE VIEW cogmath_conditions AS
WITH problems AS MATERIALIZED (
    SELECT *, (NOT starts_with(condition, 'plain'), condition) AS rank
    FROM cogmath_problems
    JOIN conditions USING (condition)
    WHERE complete
), pairs AS (
    SELECT
        struct_pack(study, setting, model, base_condition := a.condition, condition := b.condition, measure) AS cell, seed,
        if(measure = 'accuracy', a.solved, a.mastered)::INTEGER AS base,
        if(measure = 'accuracy', b.solved, b.mastered)::INTEGER AS score
    FROM problems a
    JOIN problems b USING (study, setting, model, problem, language, temperature)
    JOIN settings USING (study, setting), (VALUES ('accuracy'), ('mastery')) m(measure)
    WHERE a.rank < b.rank
)
FROM (
    SELECT unnest(cell), * EXCLUDE (cell), raw_remark(problems, NULL, discordant) AS remark FROM paired_statistics('pairs')
)
ORDER BY study, setting, model, base_condition DESC, condition, measure;
