-- The terms as they were stored, with thresholds as fractions.
CREATE OR REPLACE VIEW hypothesis_terms AS
SELECT
    study, setting, seed, (value ->> 'numbers')::DOUBLE / 100 AS numbers,
    (value ->> 'distractor')::DOUBLE / 100 AS distractor, (value ->> 'ratio')::DOUBLE AS ratio,
    value ->> 'local' AS local, value ->> 'flagship' AS flagship,
    coalesce(value ->> 'problems', details ->> 'count', (
        SELECT count(DISTINCT problem)::VARCHAR FROM items i WHERE (i.study, i.setting) = (s.study, s.setting)
    ))::INTEGER AS planned,
    recorded_at
FROM settings s
JOIN notes ON topic = 'hypotheses' AND (value ->> 'study') = study AND (value ->> 'setting') = setting;

-- Each problem's drops under greedy decoding, with truncated replies counted as wrong and then as right.
CREATE OR REPLACE VIEW raw_drops AS
SELECT *, (numbers + digits + distractor + rewrite) / 4 AS mean
FROM (
    SELECT
        study, setting, seed, model, condition, problem, cut_right,
        max(value) FILTER (kind = 'original') AS base,
        base - max(value) FILTER (kind = 'numbers') AS numbers,
        base - max(value) FILTER (kind = 'digits') AS digits,
        base - max(value) FILTER (kind = 'distractor') AS distractor,
        base - max(value) FILTER (kind = 'rewrite') AS rewrite
    FROM (SELECT *, score + cut_right::INTEGER * truncated AS value FROM scores, (VALUES (false), (true)) v(cut_right))
    JOIN (SELECT study, setting, seed FROM hypothesis_terms) USING (study, setting)
    SEMI JOIN (FROM conditions WHERE temperature = 0 AND language <> 'en') USING (condition)
    GROUP BY study, setting, seed, model, condition, problem, cut_right
);

-- The local model beside the flagship, on each problem that either was to answer.
CREATE OR REPLACE VIEW raw_rivals AS
WITH named AS MATERIALIZED (
    SELECT d.*, name = t.local AS is_local, name = t.flagship AS is_flagship, ratio
    FROM raw_drops d
    JOIN models USING (model)
    JOIN hypothesis_terms t USING (study, setting)
)
SELECT l.*, f.model AS flagship, f.mean AS flagship_mean, f.base AS flagship_base
FROM named l
JOIN named f USING (study, setting, condition, problem, cut_right)
WHERE l.is_local AND f.is_flagship;

CREATE OR REPLACE VIEW raw_clauses AS
WITH terms AS MATERIALIZED (
    SELECT
        study, setting, condition, 'H1' AS hypothesis, model, NULL AS flagship, cut_right, d.seed, base, unnest([
            {'clause': 'numbers', 'test': '<=', 'bound': t.numbers, 'value': d.numbers},
            {'clause': 'distractor', 'test': '>=', 'bound': t.distractor, 'value': d.distractor}
        ], recursive := true)
    FROM raw_drops d
    JOIN hypothesis_terms t USING (study, setting)
    UNION ALL
    SELECT
        study, setting, condition, 'H2', model, flagship, cut_right, seed, base, unnest([
            {'clause': 'local - ratio × flagship', 'test': '>=', 'bound': 0, 'value': mean - ratio * flagship_mean},
            {'clause': 'rewrite - numbers', 'test': '>', 'bound': 0, 'value': rewrite - numbers},
            {'clause': 'rewrite - digits', 'test': '>', 'bound': 0, 'value': rewrite - digits},
            {'clause': 'rewrite - distractor', 'test': '>', 'bound': 0, 'value': rewrite - distractor}
        ], recursive := true)
    FROM raw_rivals
), planned AS MATERIALIZED (
    SELECT
        struct_pack(study, setting, condition, hypothesis, model, flagship, clause, test, bound, cut_right) AS cell,
        seed, base, base + value AS score
    FROM terms
), complete_pairs AS (
    FROM planned WHERE score IS NOT NULL
), cells AS (
    SELECT unnest(cell), i.* EXCLUDE (cell)
    FROM (SELECT DISTINCT cell FROM planned)
    LEFT JOIN paired_intervals('complete_pairs') i USING (cell)
)
SELECT
    study, setting, condition, hypothesis, model, flagship, clause, test, bound, cut_right,
    coalesce(problems, 0) AS problems, base_accuracy, delta AS estimate, ci_low, ci_high, widened,
    lows[if(hypothesis = 'H1', 2, 3)] AS adjusted_low, highs[if(hypothesis = 'H1', 2, 3)] AS adjusted_high,
    -- Rounded, since an interval's end often lies exactly on the bound.
    CASE
        WHEN CASE test
            WHEN '<=' THEN round(ci_high - bound, 9) <= 0
            WHEN '>=' THEN round(ci_low - bound, 9) >= 0
            ELSE round(ci_low - bound, 9) > 0
        END THEN 'supported'
        WHEN round(if(test = '<=', ci_low - bound, bound - ci_high), 9) > 0 THEN 'refuted'
        ELSE 'inconclusive'
    END AS finding,
    coalesce(round(if(test = '<=', adjusted_low - bound, bound - adjusted_high), 9) > 0, false) AS refutes
FROM cells;

-- A failed gate voids every verdict, unless its model has been replaced since and has no results in the setting.
CREATE OR REPLACE MACRO raw_is_void(in_study, in_setting) AS EXISTS (
    FROM gates g
    LEFT JOIN models m USING (model)
    WHERE binds AND state = 'failed' AND (
        coalesce(m.latest, true)
        OR EXISTS (FROM scores s WHERE s.study = in_study AND s.setting = in_setting AND s.model = g.model)
    )
);

-- `estimate` is a drop, or a difference of drops, so that positive means harm.
CREATE OR REPLACE VIEW hypothesis_clauses AS
WITH clauses AS MATERIALIZED (FROM raw_clauses),
voided AS (SELECT t.study, t.setting, raw_is_void(t.study, t.setting) AS void FROM hypothesis_terms t)
SELECT
    w.* EXCLUDE (cut_right, finding), r.estimate AS estimate_if_cut_right,
    raw_remark(w.problems, w.base_accuracy, NULL) AS remark,
    CASE WHEN void THEN 'void' WHEN remark IS NOT NULL THEN 'withheld' ELSE w.finding END AS verdict,
    r.finding AS verdict_if_cut_right, r.refutes AS refutes_if_cut_right
FROM clauses w
JOIN clauses r ON r.cut_right AND w.flagship IS NOT DISTINCT FROM r.flagship
    AND (w.study, w.setting, w.condition, w.model, w.clause) = (r.study, r.setting, r.condition, r.model, r.clause)
JOIN voided v ON (v.study, v.setting) = (w.study, w.setting)
WHERE NOT w.cut_right
ORDER BY w.study, w.setting, w.condition, w.hypothesis, w.model, w.flagship, w.test, w.clause;

CREATE OR REPLACE MACRO raw_verdict(supported, refuted) AS
CASE WHEN supported THEN 'supported' WHEN refuted THEN 'refuted' ELSE 'inconclusive' END;

CREATE OR REPLACE VIEW hypotheses AS
WITH tested AS MATERIALIZED (
    SELECT
        study, setting, condition, hypothesis, model, flagship, min(problems) AS problems,
        bool_or(verdict = 'void') AS void, min(remark) AS doubt,
        raw_verdict(bool_and(verdict = 'supported'), bool_or(refutes)) AS if_wrong,
        raw_verdict(bool_and(verdict_if_cut_right = 'supported'), bool_or(refutes_if_cut_right)) AS if_right
    FROM hypothesis_clauses
    GROUP BY ALL
), untested AS (
    SELECT DISTINCT study, setting, condition, 'H2' AS hypothesis, t.local AS model, t.flagship, 0 AS problems
    FROM tested
    JOIN hypothesis_terms t USING (study, setting)
    ANTI JOIN (FROM tested WHERE hypothesis = 'H2') USING (study, setting, condition)
)
SELECT
    study, setting, condition, hypothesis, model, h.flagship,
    CASE
        WHEN if_wrong IS NULL THEN 'not run'
        WHEN void THEN 'void'
        WHEN doubt IS NOT NULL OR if_wrong <> if_right THEN 'withheld'
        ELSE if_wrong
    END AS verdict,
    problems < planned AS provisional, problems, planned,
    CASE verdict
        WHEN 'not run' THEN 'it needs results from both of its models'
        WHEN 'void' THEN 'a gate has failed'
        WHEN 'withheld' THEN coalesce(doubt, 'it depends on how cut-off replies are counted')
    END AS remark,
    (SELECT string_agg(concat_ws(' ', gate, model) || ': ' || state, '; ' ORDER BY gate, model) FROM gates WHERE binds)
        AS gates
FROM (FROM tested UNION ALL BY NAME FROM untested) h
JOIN hypothesis_terms USING (study, setting)
ORDER BY study, setting, condition, hypothesis, model, h.flagship;

-- The local model's mean drop over the flagship's, with Fieller's 95% interval. That has no bounds where the
-- flagship's drop cannot be told from zero.
CREATE OR REPLACE VIEW drop_ratio AS
WITH moments AS (
    SELECT
        study, setting, condition, model, flagship, count(*) AS problems, avg(mean) AS x, avg(flagship_mean) AS y,
        avg(base) AS base, avg(flagship_base) AS flagship_base, count(*) FILTER (flagship_mean <> 0) AS discordant,
        1.959964 ** 2 / problems AS k, y * y - k * var_samp(flagship_mean) AS a,
        x * y - k * covar_samp(mean, flagship_mean) AS b, x * x - k * var_samp(mean) AS c
    FROM raw_rivals
    WHERE NOT cut_right AND mean + flagship_mean IS NOT NULL
    GROUP BY study, setting, condition, model, flagship
)
SELECT
    study, setting, condition, model, flagship, problems, x AS local_drop, y AS flagship_drop,
    x / nullif(base, 0) AS local_relative, y / nullif(flagship_base, 0) AS flagship_relative,
    if(a > 0 AND y > 0 AND discordant >= 10, x / y, NULL) AS ratio,
    if(ratio IS NULL, NULL, (b - sqrt(greatest(0, b * b - a * c))) / a) AS ci_low,
    if(ratio IS NULL, NULL, (b + sqrt(greatest(0, b * b - a * c))) / a) AS ci_high,
    if(ratio IS NULL, 'the flagship''s drop is too near zero for a ratio', NULL) AS remark
FROM moments
ORDER BY study, setting, condition, model, flagship;
