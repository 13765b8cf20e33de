-- Simulated data and a fit of every model. Release 77e4f8a ran this to make 1_every_model.duckdb.gz.
CREATE TABLE features AS SELECT i AS stimulus, (i % 4)::float8 + sin(i) / 3 AS x, (i / 4)::float8 + cos(i) / 3 AS y FROM generate_series(0, 15) i;
CREATE TABLE labels AS SELECT stimulus, CASE WHEN x + y < 3 THEN 'a' ELSE 'b' END AS category FROM features;
CREATE TABLE outputs AS SELECT stimulus, 1 / (1 + exp(x + y - 3)) AS a, 1 / (1 + exp(3 - x - y)) AS b FROM features;
CREATE TABLE judgments AS SELECT participant, stimulus, response, (1 + 9 * CASE response WHEN 'a' THEN a ELSE b END + (stimulus * participant + ascii(response)) % 3)::int AS n
    FROM generate_series(1, 3) participant, outputs, unnest(ARRAY['a', 'b']) response;
CREATE TABLE trials AS SELECT ARRAY[i, (i + 5) % 16] AS study, (i + gap) % 16 AS probe, response, CASE WHEN response THEN 9 - 2 * gap + i % 2 ELSE 2 + gap END AS n
    FROM generate_series(0, 15) i, generate_series(0, 3) gap, unnest(ARRAY[true, false]) response;
SELECT count(*) FROM fit('classic_prototype', model => 'classic_prototype');
SELECT count(*) FROM fit('linear_prototype', model => 'linear_prototype', ridge => 'cv');
SELECT count(*) FROM fit('quadratic_prototype', model => 'quadratic_prototype', ridge => 1, folds => 4);
SELECT count(*) FROM fit('exemplar', model => 'exemplar', folds => 4);
SELECT count(*) FROM fit('exemplar_attention', model => 'exemplar_attention', group_by => 'participant');
SELECT count(*) FROM fit('gcm', model => 'gcm', group_by => 'participant', params => '{"bias": "shared"}', folds => 4);
SELECT count(*) FROM fit('prototype', model => 'prototype', self_match => true, intervals => false);
SELECT count(*) FROM fit('baseline', model => 'baseline', features => 'outputs');
SELECT count(*) FROM fit('baseline_logits', model => 'baseline_logits', features => 'outputs');
SELECT count(*) FROM fit('nemo', model => 'nemo');
SELECT count(*) FROM fit('gcm_recognition', model => 'gcm_recognition', folds => 4);
CREATE TABLE then_fits AS SELECT fit, grp, k, nll, heldout_nll, data_hash FROM models.fits;
CREATE TABLE then_parameters AS SELECT * FROM models.parameters;
CREATE TABLE then_predictions AS SELECT * FROM models.predictions;
CREATE VIEW every_fit AS SELECT * FROM models.fits;
CREATE VIEW estimates AS SELECT fit, grp, nll::numeric(10, 2), value FROM every_fit JOIN models.parameters USING (fit, grp) WHERE free;
COMMENT ON VIEW estimates IS 'it''s mine';
COMMENT ON COLUMN estimates.value IS 'the estimate';
