-- A model at chance says yes to connected pairs no more often than to unconnected ones. That rate is its own at each
-- (n, p), or for the whole n where a point has no unconnected pair.
CREATE OR REPLACE MACRO raw_ecp_depths(baseline) AS TABLE
WITH graphs AS (
    SELECT arm, n, p, graph, depth, count(*) AS queries, sum(error) AS errors, count(*) FILTER (said) AS yes
    FROM query_table(baseline)
    GROUP BY ALL
), cells AS (
    SELECT arm, n, p, replicate, depth, sum(w * queries) AS queries, sum(w * errors) AS errors, sum(w * yes) AS yes
    FROM raw_ecp_weights(baseline)
    JOIN graphs USING (arm, n, p, graph)
    GROUP BY ALL
), chances AS (
    SELECT arm, n, p, replicate, sum(yes) / sum(queries) AS chance
    FROM cells
    WHERE depth IS NULL
    GROUP BY GROUPING SETS ((arm, n, p, replicate), (arm, n, replicate))
)
SELECT
    arm, n, replicate, depth, sum(queries) AS queries, sum(errors) / sum(queries) AS error,
    sum(yes) / sum(queries) AS yes_rate, sum(queries * coalesce(own.chance, whole.chance)) / sum(queries) AS chance
FROM cells
LEFT JOIN chances own USING (arm, n, p, replicate)
LEFT JOIN (SELECT * EXCLUDE (p) FROM chances WHERE p IS NULL) whole USING (arm, n, replicate)
WHERE depth IS NOT NULL
GROUP BY arm, n, replicate, depth;

CREATE OR REPLACE VIEW ecp_depth AS
WITH baseline AS MATERIALIZED (FROM raw_ecp_baseline),
depths AS (
    SELECT
        arm, n, depth, arg_min(struct_pack(queries, error, yes_rate, chance), replicate) AS seen,
        quantile_cont(error, [0.025, 0.975]) AS q
    FROM raw_ecp_depths('baseline')
    GROUP BY arm, n, depth
)
SELECT
    study, setting, condition, model, n, depth, seen.queries::BIGINT AS queries, seen.error, seen.yes_rate, seen.chance,
    greatest(0, least(q[1], raw_wilson(seen.error, seen.queries, -1))) AS ci_low,
    least(1, greatest(q[2], raw_wilson(seen.error, seen.queries, 1))) AS ci_high
FROM depths
JOIN (SELECT DISTINCT arm, study, setting, condition, model FROM baseline) USING (arm)
ORDER BY study, setting, condition, model, n, depth;

-- The first depth at which the yes-rate is within 10 points of chance, both there and over all deeper pairs, of
-- which there must be ten. It is infinite where the model stays above chance.
CREATE OR REPLACE VIEW ecp_chance AS
WITH baseline AS MATERIALIZED (FROM raw_ecp_baseline),
tails AS (
    SELECT
        *, sum(queries) OVER deeper AS tail,
        greatest(yes_rate - chance, sum(queries * (yes_rate - chance)) OVER deeper / tail) AS advantage
    FROM raw_ecp_depths('baseline')
    WHERE chance IS NOT NULL
    WINDOW deeper AS (PARTITION BY arm, n, replicate ORDER BY depth DESC)
), falls AS (
    SELECT
        arm, n, replicate, max(depth) FILTER (tail >= 10) AS deepest, sum(queries * chance) / sum(queries) AS chance,
        coalesce((min(depth) FILTER (advantage <= 0.1 AND tail >= 10))::DOUBLE, 'infinity') AS depth
    FROM tails
    GROUP BY arm, n, replicate
), summary AS (
    SELECT
        arm, n, arg_min(struct_pack(deepest, chance, depth), replicate) AS seen, quantile_disc(depth, [0.025, 0.975]) AS q
    FROM falls
    GROUP BY arm, n
)
SELECT
    study, setting, condition, model, n, seen.chance, seen.deepest, try_cast(seen.depth AS INTEGER) AS chance_depth,
    try_cast(q[1] AS INTEGER) AS ci_low, try_cast(q[2] AS INTEGER) AS ci_high,
    CASE
        WHEN seen.deepest IS NULL THEN 'too few pairs to say'
        WHEN chance_depth IS NULL THEN 'above chance at every depth that was asked'
    END AS remark
FROM summary
JOIN (SELECT DISTINCT arm, study, setting, condition, model FROM baseline) USING (arm)
ORDER BY study, setting, condition, model, n;

-- error = a × growth ^ depth, by Poisson regression within each (n, p). The row with no n and p has one growth for
-- all points, each with its own `a`. An error rate cannot grow for ever, so depths beyond the first at which it
-- passes 50% are left out. The interval resamples each graph's share of the score, one Newton step from the fit.
CREATE OR REPLACE VIEW ecp_fit AS
WITH RECURSIVE baseline AS MATERIALIZED (FROM raw_ecp_baseline),
horizons AS (
    SELECT arm, min(depth) AS horizon
    FROM (SELECT arm, depth FROM baseline WHERE truth GROUP BY ALL HAVING avg(error) > 0.5)
    GROUP BY arm
), graphs AS MATERIALIZED (
    SELECT arm, n, p, graph, depth, pooled, if(pooled, 0, n) AS fit_n, if(pooled, 0, p) AS fit_p, count(*) AS queries, sum(error) AS errors
    FROM baseline
    LEFT JOIN horizons USING (arm), (VALUES (false), (true)) v(pooled)
    WHERE depth <= coalesce(horizon, depth)
    GROUP BY ALL
), cells AS MATERIALIZED (
    SELECT arm, fit_n, fit_p, n, p, depth, sum(queries) AS queries, sum(errors) AS errors FROM graphs GROUP BY ALL
), newton(arm, fit_n, fit_p, step, slope, information) AS (
    SELECT DISTINCT arm, fit_n, fit_p, 0, 0::DOUBLE, 0::DOUBLE FROM cells
    UNION ALL
    SELECT
        arm, fit_n, fit_p, step + 1,
        slope + greatest(-0.3, least(0.3, sum(moment - errors * mean) / greatest(sum(errors * (square - mean * mean)), 1e-9))),
        sum(errors * (square - mean * mean))
    FROM (
        SELECT
            arm, fit_n, fit_p, step, slope, sum(errors) AS errors, sum(errors * depth) AS moment,
            weighted_avg(depth, queries * exp(least(600, slope * depth))) AS mean,
            weighted_avg(depth * depth, queries * exp(least(600, slope * depth))) AS square
        FROM newton
        JOIN cells USING (arm, fit_n, fit_p)
        WHERE step < 16
        GROUP BY arm, fit_n, fit_p, step, slope, n, p
    )
    GROUP BY arm, fit_n, fit_p, step, slope
), fits AS MATERIALIZED (
    FROM newton WHERE step = 16
), residuals AS (
    SELECT
        *, queries * exp(least(600, slope * depth)) AS weight, weight / sum(weight) OVER point AS share,
        errors - share * sum(errors) OVER point AS residual, depth - sum(weight * depth) OVER point / sum(weight) OVER point AS offset_
    FROM graphs
    JOIN fits USING (arm, fit_n, fit_p)
    WINDOW point AS (PARTITION BY arm, fit_n, fit_p, n, p)
), shifts AS (
    SELECT arm, fit_n, fit_p, quantile_cont(score, [0.025, 0.975]) AS q
    FROM (
        SELECT arm, fit_n, fit_p, replicate, sum(w * score) AS score
        FROM (SELECT arm, fit_n, fit_p, n, p, graph, sum(residual * offset_) AS score FROM residuals GROUP BY ALL)
        JOIN raw_ecp_weights('baseline') USING (arm, n, p, graph)
        GROUP BY ALL
    )
    GROUP BY ALL
), totals AS (
    SELECT
        arm, fit_n, fit_p, sum(queries)::BIGINT AS queries, sum(errors)::BIGINT AS errors, max(depth) AS deepest,
        sum(errors) / sum(weight) AS a
    FROM residuals
    GROUP BY ALL
)
SELECT
    study, setting, condition, model, nullif(fit_n, 0) AS n, if(fit_n = 0, NULL, fit_p) AS p, queries, errors, deepest,
    CASE
        WHEN errors < 5 THEN 'too few errors to fit'
        WHEN abs(slope) > 3 OR information < 0.1 THEN 'the errors do not spread over depths, so no rate fits'
    END AS remark,
    if(remark IS NULL, exp(slope), NULL) AS growth,
    -- No narrower than independent queries would make it.
    growth * exp(least(q[1] / greatest(information, 0.1), -1.959964 / sqrt(greatest(information, 0.1)))) AS ci_low,
    growth * exp(greatest(q[2] / greatest(information, 0.1), 1.959964 / sqrt(greatest(information, 0.1)))) AS ci_high,
    growth * a AS error_at_depth_1
FROM fits
JOIN shifts USING (arm, fit_n, fit_p)
JOIN totals USING (arm, fit_n, fit_p)
JOIN (SELECT DISTINCT arm, study, setting, condition, model FROM baseline) USING (arm)
ORDER BY study, setting, condition, model, fit_n, fit_p;
