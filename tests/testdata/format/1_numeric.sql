-- 1_numeric.duckdb.gz is what these statements made in format 1.
CREATE TABLE results (id numeric PRIMARY KEY, p numeric DEFAULT 0.5 CHECK (p >= 0), ps numeric[]);
INSERT INTO results VALUES (12345678901234567891, 0.123456789012345678, '{0.1,2}'), (2, 0.25, NULL);
CREATE TABLE answers AS SELECT (g <= 25)::int AS correct, 0.50 AS half FROM generate_series(1, 40) g;
CREATE VIEW accuracy AS SELECT avg(correct) AS mean, round(avg(correct), 2) AS shown, sum(correct * '0.1'::text::numeric) AS tenths FROM answers;
CREATE TABLE prices (x numeric);
INSERT INTO prices VALUES (0.1), (0.2);
CREATE VIEW totals AS SELECT sum(x) AS total, avg(x) * 3 AS tripled FROM prices;
