-- The two gates. One that `binds` voids the verdicts when it fails; for a local, quantised model GSM8K only informs.
CREATE OR REPLACE VIEW gates AS
WITH gsm8k AS (
    SELECT
        'gsm8k' AS gate, model, NOT local AS binds, coalesce(problems, 0) AS done, 200 AS needed,
        accuracy AS measured, published_gsm8k AS reference,
        CASE
            WHEN done < needed THEN 'not run'
            WHEN reference IS NULL THEN 'no reference'
            WHEN abs(measured - reference) <= 0.05 + 1e-9 THEN 'passed'
            ELSE 'failed'
        END AS state,
        CASE state
            WHEN 'not run' THEN 'jostle run gsm8k --model ' || name
            WHEN 'no reference' THEN
                'add gsm8k = { score = ..., source = "..." } to the model in jostle.toml, and run gsm8k again'
        END AS how,
        published_source AS source, published_note AS note
    FROM models
    LEFT JOIN (FROM accuracy WHERE study = 'gsm8k') USING (model)
    WHERE local IS NOT NULL AND model IN (FROM models_with_results())
), audited AS (
    SELECT
        'audit' AS gate, true AS binds, count(*) FILTER (checked) AS done, 100 AS needed,
        count(*) FILTER (misjudged) / nullif(done, 0) AS measured, 0.01 AS reference,
        CASE WHEN count(*) FILTER (misjudged) > 1 THEN 'failed' WHEN done < needed THEN 'not run' ELSE 'passed' END AS state,
        if(state = 'not run', 'jostle label audit --coder NAME', NULL) AS how
    FROM audit
)
SELECT gate, model, state, binds, done, needed, measured, reference, source, note, how
FROM (FROM gsm8k UNION ALL BY NAME FROM audited)
ORDER BY gate DESC, model;
