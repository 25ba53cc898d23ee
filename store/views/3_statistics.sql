CREATE OR REPLACE MACRO raw_binomial(k, n, p) AS
exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) + k * ln(p) + (n - k) * ln(1 - p));

-- The one paired computation. `pairs` names a table, view or CTE with a row for each problem of each comparison:
--   cell         any value that tells the comparisons apart
--   seed         of the resampling
--   base, score  the problem's mean result in the two arms
-- docs/statistics.md explains the methods.
CREATE OR REPLACE MACRO paired_statistics(pairs) AS TABLE
WITH RECURSIVE
-- Differences are counted in whole units, so that equal sums compare equal. Every denominator up to 28 divides it.
unit AS (SELECT 321253732800 AS size),

differences AS MATERIALIZED (
    SELECT cell, seed, base, score, round((score - base)::DOUBLE * size)::BIGINT AS d
    FROM query_table(pairs), unit
),

cells AS MATERIALIZED (
    SELECT
        cell, row_number() OVER (ORDER BY cell) AS id, min(seed) AS seed, count(*) AS n,
        avg(base) AS base_accuracy, avg(score) AS accuracy,
        count(*) FILTER (d <> 0) AS discordant, sum(d)::BIGINT AS observed, sum((d / size) ** 2) AS squares
    FROM differences, unit
    GROUP BY cell
),

-- The bootstrap. Problems with the same difference are interchangeable, so a resample of n problems is just how
-- many it holds of each level of difference: a multinomial draw. That is drawn exactly, one binomial for each
-- level, at a cost that barely grows with n. The commonest level comes last and takes the remainder.
levels AS MATERIALIZED (
    SELECT
        id, seed, d, count(*) AS problems, row_number() OVER rarest_first AS level,
        count(*) / sum(count(*)) OVER (rarest_first ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS share
    FROM (SELECT cell, d FROM differences)
    JOIN cells USING (cell)
    GROUP BY id, seed, d
    WINDOW rarest_first AS (PARTITION BY id ORDER BY count(*), d)
),

-- md5, unlike hash() and random(), is the same in every version of DuckDB.
uniforms AS MATERIALIZED (
    SELECT seed, level, replicate, ('0x' || md5(concat_ws('/', seed, level, replicate))[:12])::BIGINT / 2 ** 48 AS u
    FROM (SELECT DISTINCT seed, level FROM levels WHERE share < 1), range(10000) r(replicate)
),

resamples(id, level, replicate, undrawn, total) AS (
    SELECT id, 1::BIGINT, replicate, n, 0::BIGINT FROM cells, range(10000) r(replicate)
    UNION ALL
    (
        WITH drawing AS MATERIALIZED (
            SELECT r.*, l.d, l.share, u.u, floor(u.u * 128)::BIGINT AS bucket
            FROM resamples r
            JOIN levels l ON l.id = r.id AND l.level = r.level AND l.share < 1
            JOIN uniforms u ON u.seed = l.seed AND u.level = r.level AND u.replicate = r.replicate
        ), outcomes AS ( -- of each binomial that is needed, to six standard deviations
            SELECT id, undrawn, share, unnest(generate_series(
                greatest(0, undrawn * share - reach)::BIGINT, least(undrawn, undrawn * share + reach)::BIGINT
            )) AS k
            FROM (SELECT DISTINCT id, undrawn, share, 6 + 6 * sqrt(undrawn * share * (1 - share)) AS reach FROM drawing)
        ), cumulative AS (
            SELECT id, undrawn, k, sum(raw_binomial(k, undrawn, share)) OVER (PARTITION BY id, undrawn ORDER BY k) AS p
            FROM outcomes
        ), spans AS ( -- a uniform in [low, high) draws k
            SELECT id, undrawn, k, lag(p, 1, 0) OVER w AS low, if(lead(k) OVER w IS NULL, 1, p) AS high
            FROM cumulative
            WINDOW w AS (PARTITION BY id, undrawn ORDER BY k)
        )
        -- The buckets make this a hash join; a recursive query may not use ASOF.
        SELECT id, level + 1, replicate, undrawn - k, total + k * d
        FROM drawing
        JOIN (
            SELECT *, unnest(generate_series(floor(low * 128)::BIGINT, floor(high * 128)::BIGINT)) AS bucket FROM spans
        ) USING (id, undrawn, bucket)
        WHERE u >= low AND u < high
    )
),

bootstrap AS (
    SELECT id, quantile_cont((total + undrawn * d)::DOUBLE, [0.025, 0.975]) AS bounds
    FROM resamples
    JOIN levels USING (id, level)
    WHERE share = 1
    GROUP BY id
),

-- The exact sign-flip test: the distribution of the sum when each problem's difference takes either sign by chance.
-- With one variant and one sample it is McNemar's exact test.
magnitudes AS MATERIALIZED (
    SELECT id, abs(d) AS magnitude, sum(problems)::BIGINT AS m, row_number() OVER (PARTITION BY id ORDER BY abs(d)) AS step
    FROM levels
    WHERE d <> 0
    GROUP BY id, abs(d)
),

signs AS MATERIALIZED (
    SELECT id, step, (2 * k - m) * magnitude AS total, raw_binomial(k, m, 0.5) AS chance
    FROM (SELECT *, unnest(generate_series(0, m)) AS k FROM magnitudes)
    WHERE chance > 0
),

flips(id, step, total, chance) AS (
    SELECT id, 0::BIGINT, 0::BIGINT, 1::DOUBLE FROM cells
    UNION ALL
    SELECT f.id, s.step, f.total + s.total, sum(f.chance * s.chance)
    FROM flips f
    JOIN signs s ON s.id = f.id AND s.step = f.step + 1
    GROUP BY f.id, s.step, f.total + s.total
),

test AS (
    -- A tie is allowed one unit of rounding for each problem.
    SELECT id, coalesce(sum(chance) FILTER (abs(total) >= abs(observed) - n), 0) / sum(chance) AS p_value
    FROM (SELECT * FROM flips QUALIFY step = max(step) OVER (PARTITION BY id))
    JOIN cells USING (id)
    GROUP BY id
),

-- With few discordant problems the bootstrap is too narrow; with none it has no width at all. There it is widened
-- to cover the adjusted Wald interval, which adds one imaginary problem that flips each way.
intervals AS (
    SELECT
        id, discordant < 10 AS widened, bounds[1] / size / n AS low, bounds[2] / size / n AS high,
        observed / size / (n + 2) AS centre, 1.959964 * sqrt(((squares + 2) / (n + 2) - centre ** 2) / (n + 2)) AS margin
    FROM cells
    JOIN bootstrap USING (id), unit
)

SELECT
    cell, n AS problems, base_accuracy, accuracy, observed / size / n AS delta,
    if(widened, least(low, greatest(-1, centre - margin)), low) AS ci_low,
    if(widened, greatest(high, least(1, centre + margin)), high) AS ci_high,
    p_value, discordant, widened
FROM cells
JOIN intervals USING (id)
JOIN test USING (id), unit;
