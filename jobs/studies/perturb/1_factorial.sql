-- The factorial design's main effects. That of new numbers is a mean over the five wordings. That of a wording is a mean
-- over the record's and the fresh numbers: a model that fails at long numbers anyway would have nothing left to lose.
CREATE OR REPLACE VIEW raw_crossings AS
FROM (VALUES
    ('distractor×numbers', 'distractor', 'numbers', 2),
    ('rewrite×numbers', 'rewrite', 'numbers', 2),
    ('distractor×digits', 'distractor', 'digits', 2),
    ('rewrite×digits', 'rewrite', 'digits', 2),
    ('distractor×numbers', 'numbers', 'distractor', 1),
    ('rewrite×numbers', 'numbers', 'rewrite', 1)
) crossings(crossed, without, effect, weight);

-- A wording's change in accuracy with new numbers, minus its change with the record's.
CREATE OR REPLACE VIEW interactions AS
WITH arms AS MATERIALIZED (
    FROM scores WHERE score IS NOT NULL AND study IN ('perturb', 'imported')
), pairs AS (
    SELECT
        struct_pack(study, setting, condition, model, wording := w.kind, numbers := n.kind) AS cell, seed,
        w.score - o.score AS base, x.score - n.score AS score
    FROM arms x
    JOIN arms w USING (study, setting, condition, model, problem)
    JOIN arms n USING (study, setting, condition, model, problem)
    JOIN arms o USING (study, setting, condition, model, problem)
    JOIN settings USING (study, setting)
    WHERE x.kind = w.kind || '×' || n.kind AND o.kind = 'original' AND x.kind IN (SELECT crossed FROM raw_crossings)
      AND w.kind IN ('distractor', 'rewrite') AND n.kind IN ('numbers', 'digits')
)
SELECT
    study, setting, condition, model, wording, numbers, problems, base_accuracy AS with_record, accuracy AS with_new,
    delta, ci_low, ci_high, widened, raw_remark(problems, NULL, discordant) AS remark
FROM (SELECT unnest(cell), * FROM paired_intervals('pairs'))
ORDER BY study, setting, condition, model, wording, numbers DESC;
