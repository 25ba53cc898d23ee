CREATE OR REPLACE MACRO raw_binomial(k, n, p) AS
exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1) + k * ln(p) + (n - k) * ln(1 - p));

-- Differences are counted in whole units, so that equal sums compare equal. Every denominator up to 28 divides it.
CREATE OR REPLACE MACRO raw_unit() AS 321253732800;

CREATE OR REPLACE MACRO raw_differences(pairs) AS TABLE
SELECT cell, seed, base, score, round((score - base)::DOUBLE * raw_unit())::BIGINT AS d FROM query_table(pairs);

-- Why a comparison says little, or NULL.
CREATE OR REPLACE MACRO raw_remark(problems, base_accuracy, discordant) AS
CASE
    WHEN problems = 0 THEN 'no pair is complete'
    WHEN base_accuracy < 0.1 THEN 'the model is at the floor, so no drop can show'
    WHEN problems < 20 THEN 'too few problems to say'
    WHEN discordant = 0 THEN 'no pair differs, which does not show that the effect is zero'
END;

-- The one paired computation. `pairs` names a table, view or CTE with a row for each problem of each comparison:
--   cell         any value that tells the comparisons apart
--   seed         of the resampling
--   base, score  the problem's mean result in the two arms
-- `lows` and `highs` hold the 95% interval, and Bonferroni's for two and for four comparisons.
-- docs/statistics.md explains the methods.
CREATE OR REPLACE MACRO paired_intervals(pairs) AS TABLE
WITH RECURSIVE
differences AS MATERIALIZED (FROM raw_differences(pairs)),

cells AS MATERIALIZED (
    SELECT
        cell, row_number() OVER (ORDER BY cell) AS id, min(seed) AS seed, count(*) AS n,
        avg(base) AS base_accuracy, avg(score) AS accuracy, count(*) FILTER (d <> 0) AS discordant,
        sum(d) / raw_unit() AS observed, sum((d / raw_unit()) ** 2) AS squares,
        greatest(1, max(abs(d)) / raw_unit()) AS reach
    FROM differences
    GROUP BY cell
),

-- The bootstrap. Problems with the same difference are interchangeable, so a resample of n problems is just how
-- many it holds of each level of difference: a multinomial draw. That is drawn exactly, one binomial for each
-- level, at a cost that barely grows with n. The commonest level comes last and takes the remainder.
--
-- Where problems have unequal numbers of samples, nearly each has a difference of its own. Those are put into 64 bins
-- of equal width, and each takes its bin's mean. That keeps the mean, and the variance almost exactly.
binned AS (
    SELECT id, seed, if(distinct_levels > 64, round(avg(d) OVER (PARTITION BY id, bin))::BIGINT, d) AS d
    FROM (
        SELECT
            id, seed, d, count(DISTINCT d) OVER whole_cell AS distinct_levels,
            (d - min(d) OVER whole_cell) * 64 // (max(d) OVER whole_cell - min(d) OVER whole_cell + 1) AS bin
        FROM (SELECT cell, d FROM differences)
        JOIN cells USING (cell)
        WINDOW whole_cell AS (PARTITION BY id)
    )
),

levels AS MATERIALIZED (
    SELECT
        id, seed, d, count(*) AS problems, row_number() OVER rarest_first AS level,
        count(*) / sum(count(*)) OVER (rarest_first ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS share
    FROM binned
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
    SELECT
        id,
        quantile_cont((total + undrawn * d) / raw_unit(), [0.025, 0.0125, 0.00625, 0.975, 0.9875, 0.99375]) AS bounds
    FROM resamples
    JOIN levels USING (id, level)
    WHERE share = 1
    GROUP BY id
),

-- With few problems, or few that are discordant, the bootstrap is too narrow; with none it has no width at all.
-- There it is widened to cover the adjusted Wald interval, which adds one imaginary problem that flips each way.
intervals AS (
    SELECT
        *, discordant < 20 OR n < 50 AS widened, observed / (n + 2) AS centre,
        sqrt(((squares + 2) / (n + 2) - centre ** 2) / (n + 2)) AS error, [1.959964, 2.241403, 2.497705] AS z
    FROM cells
    JOIN bootstrap USING (id)
)

SELECT
    cell, n AS problems, base_accuracy, accuracy, observed / n AS delta, discordant, widened,
    [least(bounds[i] / n, if(widened, greatest(-reach, centre - z[i] * error), NULL)) FOR i IN [1, 2, 3]] AS lows,
    [greatest(bounds[i + 3] / n, if(widened, least(reach, centre + z[i] * error), NULL)) FOR i IN [1, 2, 3]] AS highs,
    lows[1] AS ci_low, highs[1] AS ci_high
FROM intervals;

-- The standard normal distribution's two tails beyond z, from the continued fraction of erfc or, near 0, its series.
CREATE OR REPLACE MACRO raw_normal_tails(z) AS
CASE
    WHEN z < 2 THEN 1 - sqrt(2 / pi()) * exp(-z * z / 2) * list_sum([
        z ** (2 * k + 1) * exp(lgamma(k + 1) + k * ln(2) - lgamma(2 * k + 2)) FOR k IN range(40)
    ])
    ELSE sqrt(2 / pi()) * exp(-z * z / 2) / list_reduce(range(100, 0, -1)::DOUBLE[], lambda below, k: z + k / below, z)
END;

-- The sign-flip test: the distribution of the sum when each problem's difference takes either sign by chance. With
-- one variant and one sample it is McNemar's exact test.
--
-- The work grows with the number of sums that can occur, which has no bound where the differences have many
-- denominators. So there are three methods:
--   exact    where the sums are few
--   rounded  the exact test of the differences rounded to 32 steps, which is as valid, for up to 400 discordant problems
--   normal   beyond that, where the sum is as good as normal
CREATE OR REPLACE MACRO paired_tests(pairs) AS TABLE
WITH RECURSIVE
given AS MATERIALIZED (SELECT cell, dense_rank() OVER (ORDER BY cell) AS id, d FROM raw_differences(pairs)),

methods AS MATERIALIZED (
    SELECT
        cell, id, count(*) FILTER (d <> 0) AS discordant, max(abs(d)) AS largest,
        list_reduce(list(DISTINCT abs(d)), lambda a, b: gcd(a, b)) AS spacing,
        CASE
            WHEN discordant <= 16 OR spacing = largest OR discordant * sum(abs(d)) / spacing <= 5e6 THEN 'exact'
            WHEN discordant <= 400 THEN 'rounded'
            ELSE 'normal'
        END AS method,
        greatest(0, abs(sum(d)) - spacing) / sqrt(sum(d::DOUBLE ** 2)) AS z
    FROM given
    GROUP BY cell, id
),

differences AS MATERIALIZED (
    SELECT given.cell, id, if(method = 'exact', d, round(32 * d / largest)::BIGINT * raw_unit()) AS d
    FROM given
    JOIN methods USING (id)
    WHERE method <> 'normal'
),

cells AS MATERIALIZED (SELECT cell, id, count(*) AS n, sum(d)::BIGINT AS observed FROM differences GROUP BY cell, id),

magnitudes AS MATERIALIZED (
    SELECT id, abs(d) AS magnitude, count(*) AS m, row_number() OVER (PARTITION BY id ORDER BY abs(d)) AS step
    FROM differences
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
)

-- A tie is allowed one unit of rounding for each problem. Sums of doubles differ in their last bits from run to run.
SELECT
    cell,
    printf('%.12e', coalesce(sum(chance) FILTER (abs(total) >= abs(observed) - n), 0) / sum(chance))::DOUBLE AS p_value
FROM (SELECT * FROM flips QUALIFY step = max(step) OVER (PARTITION BY id))
JOIN cells USING (id)
GROUP BY cell
UNION ALL
SELECT cell, printf('%.12e', raw_normal_tails(z))::DOUBLE FROM methods WHERE method = 'normal';

-- The chance that a whole number lies from `low` to `high` is a sum of these terms over the frequencies `w`, where its
-- characteristic function has the modulus `size` and the argument `phase`.
CREATE OR REPLACE MACRO raw_fourier_term(w, size, phase, low, high) AS
2 * size * cos(phase - w * (low + high) / 2) * sin(w * (high - low + 1) / 2) / sin(w / 2);

-- The permutation test of one original against several variants: if the change does nothing, any of a problem's scores
-- could have been the original's. Near the ceiling such differences are skewed, and flipping their signs is not exact.
-- `problems` has the columns `cell`, `base` and `variants`, a list of scores. Scores are rounded to twentieths.
--
-- The statistic is the originals' total. Its exact distribution comes from a discrete Fourier transform, over ten
-- standard deviations each way, so that the work does not grow with the number of problems that are alike.
CREATE OR REPLACE MACRO raw_permutation_tests(problems) AS TABLE
WITH rounded AS (
    SELECT cell, round(20 * base)::BIGINT AS own, list_sort([round(20 * x)::BIGINT FOR x IN variants || [base]]) AS scores
    FROM query_table(problems)
), shapes AS MATERIALIZED (
    SELECT *, dense_rank() OVER (ORDER BY cell) AS id
    FROM (
        SELECT cell, [x - scores[1] FOR x IN scores] AS shape, count(*) AS n, sum(own - scores[1]) AS total
        FROM rounded
        WHERE scores[1] < scores[-1]
        GROUP BY cell, shape
    )
), cells AS MATERIALIZED (
    SELECT
        cell, id, list_reduce(flatten(list(shape)), lambda a, b: gcd(a, b)) AS step,
        round(sum(n * list_avg(shape)) / step) AS centre,
        ceil(10 * (sqrt(sum(n * list_var_pop(shape))) + max(shape[-1])) / step)::BIGINT AS reach,
        least(centre + reach, greatest(centre - reach, sum(total) / step)) AS observed, 2 * reach + 1 AS points
    FROM shapes
    GROUP BY cell, id
), waves AS (
    SELECT
        id, w, n, list_avg([cos(w * x / step) FOR x IN shape]) AS re, list_avg([sin(w * x / step) FOR x IN shape]) AS im
    FROM (SELECT id, step, 2 * pi() * unnest(generate_series(1, reach)) / points AS w FROM cells)
    JOIN shapes USING (id)
), transform AS (
    SELECT id, w, exp(sum(n * ln(greatest(1e-300, re * re + im * im))) / 2) AS size, sum(n * atan2(im, re)) AS phase
    FROM waves
    GROUP BY id, w
), tails AS (
    SELECT
        cell,
        (observed - centre + reach + 1 + sum(raw_fourier_term(w, size, phase, centre - reach, observed))) / points AS below,
        (centre + reach - observed + 1 + sum(raw_fourier_term(w, size, phase, observed, centre + reach))) / points AS above
    FROM transform
    JOIN cells USING (id)
    GROUP BY cell, observed, centre, reach, points
)
SELECT cell, round(least(1, greatest(0, 2 * least(below, above))), 10) AS p_value FROM tails;

CREATE OR REPLACE MACRO paired_statistics(pairs) AS TABLE
SELECT * EXCLUDE (lows, highs) FROM paired_intervals(pairs) JOIN paired_tests(pairs) USING (cell);
