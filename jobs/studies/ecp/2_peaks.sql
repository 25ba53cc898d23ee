-- The baseline's queries. `arm` stands for a setting, condition and model, and `graph` numbers a point's graphs.
CREATE OR REPLACE VIEW raw_ecp_baseline AS
SELECT
    *, dense_rank() OVER (ORDER BY setting, condition, model) AS arm,
    dense_rank() OVER (PARTITION BY setting, condition, model, n, p ORDER BY problem) - 1 AS graph
FROM ecp_answers
JOIN (SELECT study, setting, seed, details ->> 'pairs' AS pairs FROM settings) USING (study, setting)
WHERE kind = 'original';

-- How often each graph is drawn in each of 1,000 resamples of its own (n, p). Replicate 0 is the sample itself.
CREATE OR REPLACE MACRO raw_ecp_weights(baseline) AS TABLE
WITH points AS (
    SELECT arm, seed, n, p, max(graph) + 1 AS size FROM query_table(baseline) GROUP BY ALL
), draws AS ( -- one digest gives four draws
    SELECT seed, n, p, size, replicate, if(
        replicate = 0, 4 * block + quarter, ('0x' || digest[8 * quarter + 1 : 8 * quarter + 8])::BIGINT % size
    ) AS graph
    FROM (
        SELECT *, md5(concat_ws('/', seed, n, p, replicate, block)) AS digest
        FROM (SELECT *, unnest(range((size + 3) // 4)) AS block FROM (SELECT DISTINCT seed, n, p, size FROM points)),
            range(1001) r(replicate)
    ), range(4) q(quarter)
    WHERE 4 * block + quarter < size
)
SELECT arm, n, p, graph, replicate, w
FROM (SELECT *, count(*) AS w FROM draws GROUP BY ALL)
JOIN points USING (seed, n, p, size);

-- Each point's error in each resample, and among the graphs that the resample left out.
CREATE OR REPLACE MACRO raw_ecp_resamples(baseline) AS TABLE
WITH graphs AS MATERIALIZED (
    SELECT arm, n, p, graph, sum(error) AS errors, count(*) AS queries FROM query_table(baseline) GROUP BY ALL
), totals AS (
    SELECT arm, n, p, sum(errors) AS all_errors, sum(queries) AS all_queries FROM graphs GROUP BY ALL
)
SELECT
    arm, n, p, replicate, sum(w * errors) / sum(w * queries) AS error,
    (all_errors - sum(errors)) / nullif(all_queries - sum(queries), 0) AS unseen_error
FROM raw_ecp_weights(baseline)
JOIN graphs USING (arm, n, p, graph)
JOIN totals USING (arm, n, p)
GROUP BY arm, n, p, replicate, all_errors, all_queries;

-- A resample of graphs with no error has no width, so the interval also covers Wilson's for the queries.
CREATE OR REPLACE MACRO raw_wilson(share, n, side) AS
(share + 1.920729 / n + side * 1.959964 * sqrt(share * (1 - share) / n + 0.960365 / n / n)) / (1 + 3.841459 / n);

CREATE OR REPLACE VIEW ecp_curve AS
WITH baseline AS MATERIALIZED (FROM raw_ecp_baseline),
points AS (
    SELECT * EXCLUDE (rates), unnest(rates)
    FROM (
        SELECT
            arm, study, setting, condition, model, n, p, raw_ecp_rates(problem, truth, said, outcome, error) AS rates,
            avg(mean_depth) AS mean_depth, avg(diameter) AS diameter
        FROM baseline
        GROUP BY arm, study, setting, condition, model, n, p
    )
), bounds AS (
    SELECT arm, n, p, quantile_cont(error, [0.025, 0.975]) AS q FROM raw_ecp_resamples('baseline') GROUP BY ALL
)
SELECT
    points.* EXCLUDE (arm), greatest(0, least(q[1], raw_wilson(error, queries, -1))) AS ci_low,
    least(1, greatest(q[2], raw_wilson(error, queries, 1))) AS ci_high, 1 / n AS p_giant, ln(n) / (n - 1) AS p_connected
FROM points
JOIN bounds USING (arm, n, p)
ORDER BY study, setting, condition, model, n, p;

-- The largest of noisy points overstates the peak. So `peak_error` is measured, in each resample, on the graphs that
-- had no part in choosing the peak. Nearness is on a log scale of p.
CREATE OR REPLACE VIEW ecp_peaks AS
WITH baseline AS MATERIALIZED (FROM raw_ecp_baseline WHERE pairs = 'uniform' AND p > 0),
points AS (
    SELECT arm, study, setting, condition, model, n, p, avg(mean_depth) AS depth, max(graph) + 1 AS graphs
    FROM baseline
    GROUP BY ALL
), curves AS (
    SELECT
        arm, study, setting, condition, model, n, count(*) AS points, min(graphs) AS graphs,
        arg_max(p, (depth, p)) FILTER (depth IS NOT NULL) AS p_deepest, ln(n) / (n - 1) AS p_connected
    FROM points
    GROUP BY ALL
), tops AS (
    SELECT
        arm, n, replicate, min(p) AS first, max(p) AS last, quantile_disc(p, 0.5) AS top, max(error) AS highest,
        avg(unseen_error) AS unseen_error
    FROM (FROM raw_ecp_resamples('baseline') QUALIFY error = max(error) OVER (PARTITION BY arm, n, replicate))
    GROUP BY arm, n, replicate
), summary AS (
    SELECT
        study, setting, condition, model, n, points, graphs, p_deepest, p_connected,
        max(top) FILTER (replicate = 0) AS top_p, max(highest) FILTER (replicate = 0) AS highest_error,
        quantile_disc(first, 0.025) AS low, quantile_disc(last, 0.975) AS high,
        avg(list_avg([(abs(ln(x / p_connected)) < abs(ln(x / p_deepest)))::INTEGER FOR x IN [first, last]])) AS share,
        avg(unseen_error) AS peak_error, quantile_cont(unseen_error, [0.025, 0.975]) AS q
    FROM tops
    JOIN curves USING (arm, n)
    GROUP BY study, setting, condition, model, n, points, graphs, p_deepest, p_connected
)
SELECT
    study, setting, condition, model, n, points, graphs,
    CASE
        WHEN highest_error = 0 THEN 'no error, and so no peak'
        WHEN points < 3 OR graphs < 3 THEN 'too few graphs to place a peak'
    END AS remark,
    if(remark IS NULL, top_p, NULL) AS p_peak, if(remark IS NULL, low, NULL) AS ci_low,
    if(remark IS NULL, high, NULL) AS ci_high, p_deepest, p_connected,
    if(remark IS NULL, share, NULL) AS share_nearer_connected,
    CASE
        WHEN share_nearer_connected >= 0.95 THEN 'ln n/(n-1)'
        WHEN share_nearer_connected <= 0.05 THEN 'greatest depth'
        WHEN remark IS NULL THEN 'undecided'
    END AS nearer,
    highest_error, if(graphs < 3, NULL, peak_error) AS peak_error,
    if(graphs < 3, NULL, q[1]) AS peak_error_low, if(graphs < 3, NULL, q[2]) AS peak_error_high
FROM summary
ORDER BY study, setting, condition, model, n;
