-- Each problem whose original and variant had different outcomes, with both texts and both replies.
CREATE OR REPLACE VIEW perturb_flips AS
WITH replies AS (FROM results WHERE study = 'perturb')
SELECT
    setting, model, condition, problem, v.variant, v.kind, sample,
    o.question AS base_question, o.answer AS base_answer, o.output AS base_output, o.outcome AS base_outcome,
    v.question, v.answer, v.output, v.outcome
FROM replies v
JOIN replies o USING (setting, model, condition, problem, sample)
WHERE o.kind = 'original' AND (o.outcome = 'correct') <> (v.outcome = 'correct');
