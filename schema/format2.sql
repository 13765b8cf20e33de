-- Format 2: who answered, what the folds held out, how each interval was found, and further tasks and kinds of answer.

UPDATE catdb.catdb_meta.format SET version = 2;

ALTER TABLE catdb.catdb_fits.fits ADD COLUMN participant VARCHAR;
ALTER TABLE catdb.catdb_fits.fits ADD COLUMN fold_by VARCHAR;
ALTER TABLE catdb.catdb_fits.fits ADD COLUMN outdated BOOLEAN DEFAULT true;
ALTER TABLE catdb.catdb_fits.fits ADD COLUMN task VARCHAR;
ALTER TABLE catdb.catdb_fits.fits ADD COLUMN response VARCHAR DEFAULT 'choice';
ALTER TABLE catdb.catdb_fits.fits ADD COLUMN sequence_by VARCHAR;
ALTER TABLE catdb.catdb_fits.fits ADD COLUMN order_by VARCHAR;
ALTER TABLE catdb.catdb_fits.fits ADD COLUMN rt VARCHAR;
ALTER TABLE catdb.catdb_fits.fits ADD COLUMN rating VARCHAR;
ALTER TABLE catdb.catdb_fits.groups ADD COLUMN warnings VARCHAR; -- in place of failure and warning_list
ALTER TABLE catdb.catdb_fits.groups ADD COLUMN interval_method VARCHAR[]; -- in parallel with parameter
ALTER TABLE catdb.catdb_fits.groups ADD COLUMN epochs DOUBLE;
ALTER TABLE catdb.catdb_fits.fits ADD COLUMN sequence_columns VARCHAR[];
ALTER TABLE catdb.catdb_fits.groups ADD COLUMN sequence_values VARCHAR[]; -- sequences × sequence_columns
ALTER TABLE catdb.catdb_fits.fits ADD COLUMN population VARCHAR;
ALTER TABLE catdb.catdb_fits.fits ADD COLUMN covariates VARCHAR;
ALTER TABLE catdb.catdb_fits.groups ADD COLUMN loo DOUBLE;

-- Go reads a fit back from these two and the blobs, all encoded by package tagged. The other columns are for the views.
-- A fit of format 1 has NULL here until package store has encoded it anew.
ALTER TABLE catdb.catdb_fits.fits ADD COLUMN options BLOB;
ALTER TABLE catdb.catdb_fits.groups ADD COLUMN result BLOB;

-- A row of items becomes a run of one group's items, which is far quicker to write. ordinal is that of the first. The lists of
-- numbers are items × outcomes, and the others have an element for each item. A list that does not apply is NULL.
ALTER TABLE catdb.catdb_fits.items ALTER stimulus TYPE VARCHAR[] USING [stimulus];
ALTER TABLE catdb.catdb_fits.items ALTER matched TYPE VARCHAR[] USING [matched];
ALTER TABLE catdb.catdb_fits.items ALTER study TYPE VARCHAR[][] USING [study];
ALTER TABLE catdb.catdb_fits.items ALTER target TYPE BOOLEAN[] USING [target];
ALTER TABLE catdb.catdb_fits.items ADD COLUMN sequence VARCHAR[];
ALTER TABLE catdb.catdb_fits.items ADD COLUMN trial BIGINT[];
ALTER TABLE catdb.catdb_fits.items ADD COLUMN feedback VARCHAR[];

CREATE VIEW catdb.catdb_fits.each_item AS
SELECT fit, grp, counted, outcomes, matched, stimulus, study, target, sequence, trial, feedback,
       counts[before + 1 : before + width] AS counts, log_p[before + 1 : before + width] AS log_p,
       heldout_log_p[before + 1 : before + width] AS heldout_log_p
FROM (SELECT i.fit, i.grp, n IS NOT NULL AS counted, outcomes, len(outcomes) AS width, counts, log_p, heldout_log_p,
             unnest(range(0, len(counts), len(outcomes))) AS before, unnest(matched) AS matched, unnest(stimulus) AS stimulus,
             unnest(study) AS study, unnest(target) AS target, unnest(sequence) AS sequence, unnest(trial) AS trial,
             unnest(feedback) AS feedback
      FROM catdb.catdb_fits.items i JOIN catdb.catdb_fits.groups g ON g.fit = i.fit AND g.grp = i.grp);

-- fit returns these columns too, by their names in the two tables, so none may be computed here.
CREATE OR REPLACE VIEW catdb.models.fits AS
SELECT f.fit, model, grp, n, k, nll, heldout_nll, aic, bic, rmsd, converged, seconds, warnings,
       nll_error, ridge, skipped,
       dataset, features, memory, responses, dimensions, group_by, match_on, self_match,
       params, periods, folds, seed, starts, objective, optimizer,
       data_hash, catdb_version, created_by, created_at, participant, fold_by, outdated,
       task, response, sequence_by, order_by, rt, rating,
       epochs,
       population, covariates, loo
FROM catdb.catdb_fits.groups g JOIN catdb.catdb_fits.fits f ON f.fit = g.fit
ORDER BY created_at, f.fit, ordinal;

CREATE OR REPLACE VIEW catdb.models.parameters AS
SELECT fit, grp, parameter, nullif(element, '') AS element, nullif(value, 'NaN'::DOUBLE) AS value,
       nullif(std_error, 'NaN'::DOUBLE) AS std_error, nullif(lower, 'NaN'::DOUBLE) AS lower,
       nullif(upper, 'NaN'::DOUBLE) AS upper, free, nullif(interval_method, '') AS "interval"
FROM (SELECT fit, grp, unnest(parameter) AS parameter, unnest(element) AS element, unnest(value) AS value,
             unnest(std_error) AS std_error, unnest(lower) AS lower, unnest(upper) AS upper, unnest(free) AS free,
             unnest(interval_method) AS interval_method
      FROM catdb.catdb_fits.groups);

CREATE OR REPLACE VIEW catdb.models.predictions AS
SELECT fit, grp, stimulus, category, exp(log_p) AS probability,
       nullif(exp(heldout_log_p), 'NaN'::DOUBLE) AS heldout_probability, chosen / total AS observed,
       CASE WHEN counted THEN total::BIGINT END AS n, matched
FROM (SELECT fit, grp, matched, stimulus, total, counted, unnest(outcomes) AS category, unnest(log_p) AS log_p,
             unnest(heldout_log_p) AS heldout_log_p, unnest(counts) AS chosen
      FROM (SELECT *, list_sum(counts) AS total FROM catdb.catdb_fits.each_item WHERE target IS NULL AND sequence IS NULL));

CREATE VIEW catdb.models.trial_predictions AS
SELECT fit, grp, sequence, trial, stimulus, feedback, response, category, exp(log_p) AS probability,
       nullif(exp(heldout_log_p), 'NaN'::DOUBLE) AS heldout_probability
FROM (SELECT fit, grp, sequence, trial, stimulus, feedback, outcomes[list_position(counts, 1::DOUBLE)] AS response,
             unnest(outcomes) AS category, unnest(log_p) AS log_p, unnest(heldout_log_p) AS heldout_log_p
      FROM catdb.catdb_fits.each_item WHERE sequence IS NOT NULL);

CREATE VIEW catdb.models.sequences AS
SELECT fit, grp, array_to_string(own, '/') AS sequence, unnest(sequence_columns) AS column_name, unnest(own) AS value
FROM (SELECT fit, grp, sequence_columns, list_slice(sequence_values, first, first + len(sequence_columns) - 1) AS own
      FROM (SELECT g.fit, grp, sequence_columns, sequence_values,
                   unnest(range(1, len(sequence_values) + 1, greatest(len(sequence_columns), 1))) AS first
            FROM catdb.catdb_fits.groups g JOIN catdb.catdb_fits.fits f ON f.fit = g.fit));

UPDATE catdb.catdb_fits.fits SET task = CASE WHEN model IN ('nemo', 'gcm_recognition') THEN 'recognition' ELSE 'categorization' END;

-- The fits of format 1 keep their numbers, and say which of them may be wrong.
UPDATE catdb.catdb_fits.groups g SET
    interval_method = list_transform(lower, lambda x: CASE WHEN isnan(x) THEN '' ELSE 'unadjusted' END),
    warning_list = CASE WHEN failure IS NULL AND len(doubts) > 0
        THEN list_append(coalesce(warning_list, []), 'made by an earlier catdb, so ' || array_to_string(doubts, ', and ') || ': call fit again')
        ELSE warning_list END
FROM (SELECT g.fit, ordinal, list_filter([
          CASE WHEN model = 'nemo' THEN 'its likelihood may be wrong' END,
          CASE WHEN folds > 0 THEN 'its held-out scores may be too good' END,
          CASE WHEN ridge_by_cv THEN 'its ridge was chosen on folds that the answers shaped' END,
          CASE WHEN NOT self_match THEN 'stimuli may have been compared with their twins' END,
          CASE WHEN len(list_filter(lower, lambda x: NOT isnan(x))) > 0 THEN 'its intervals may be too narrow' END
      ], lambda doubt: doubt IS NOT NULL) AS doubts
      FROM catdb.catdb_fits.groups g JOIN catdb.catdb_fits.fits f ON f.fit = g.fit) d
WHERE d.fit = g.fit AND d.ordinal = g.ordinal;
UPDATE catdb.catdb_fits.groups SET warnings = coalesce('not fitted: ' || failure, nullif(array_to_string(warning_list, '; '), ''));

COMMENT ON VIEW catdb.models.trial_predictions IS 'A learner''s predictions: one row for each trial and category';
COMMENT ON COLUMN catdb.models.trial_predictions.fit IS 'Name of the fit';
COMMENT ON COLUMN catdb.models.trial_predictions.grp IS 'The group''s values joined by /, or all';
COMMENT ON COLUMN catdb.models.trial_predictions.sequence IS 'The values of sequence_by joined by /, or all';
COMMENT ON COLUMN catdb.models.trial_predictions.trial IS 'The trial''s number, or its place in the sequence unless one column of whole numbers gave the order';
COMMENT ON COLUMN catdb.models.trial_predictions.stimulus IS 'Id of the stimulus';
COMMENT ON COLUMN catdb.models.trial_predictions.feedback IS 'The category shown afterwards; NULL on a test trial';
COMMENT ON COLUMN catdb.models.trial_predictions.response IS 'The category that was chosen; NULL if none was';
COMMENT ON COLUMN catdb.models.trial_predictions.category IS 'A possible response';
COMMENT ON COLUMN catdb.models.trial_predictions.probability IS 'Predicted probability of the category, before the trial''s feedback';
COMMENT ON COLUMN catdb.models.trial_predictions.heldout_probability IS 'The same under parameters fitted without the response; needs folds and a response';

COMMENT ON VIEW catdb.models.sequences IS 'The values that define each sequence, to join a learner''s trials to participants and conditions';
COMMENT ON COLUMN catdb.models.sequences.fit IS 'Name of the fit';
COMMENT ON COLUMN catdb.models.sequences.grp IS 'The group''s values joined by /, or all';
COMMENT ON COLUMN catdb.models.sequences.sequence IS 'The values of sequence_by joined by /';
COMMENT ON COLUMN catdb.models.sequences.column_name IS 'A column of sequence_by';
COMMENT ON COLUMN catdb.models.sequences.value IS 'The sequence''s value in that column, as text';

COMMENT ON COLUMN catdb.models.fits.participant IS 'Column of the responses that said who answered';
COMMENT ON COLUMN catdb.models.fits.fold_by IS 'Column whose values were dealt into the folds, in place of stimuli or lists';
COMMENT ON COLUMN catdb.models.fits.outdated IS 'Whether an earlier catdb made the fit, so that calling fit again computes it anew';
COMMENT ON COLUMN catdb.models.fits.epochs IS 'Passes over the answers, if attention was shrunk by early stopping in place of a ridge';
COMMENT ON COLUMN catdb.models.fits.task IS 'What the model explains: categorization, recognition or learning';
COMMENT ON COLUMN catdb.models.fits.response IS 'The kind of answer that was fitted: choice, rating, or time for a choice with its time';
COMMENT ON COLUMN catdb.models.fits.sequence_by IS 'Columns whose values each had a learner that started afresh';
COMMENT ON COLUMN catdb.models.fits.order_by IS 'Columns that gave the order of a learner''s trials';
COMMENT ON COLUMN catdb.models.fits.rt IS 'Column of the response times, if they were fitted';
COMMENT ON COLUMN catdb.models.fits.rating IS 'Column of the ratings, if they were fitted';
COMMENT ON COLUMN catdb.models.parameters."interval" IS 'Method of the interval; NULL if there is neither limit';

-- A population's terms, and with no term, each group's coordinates.
CREATE TABLE catdb.catdb_fits.terms (
    fit VARCHAR NOT NULL, ordinal INTEGER NOT NULL, grp VARCHAR, parameter VARCHAR NOT NULL, element VARCHAR, term VARCHAR, level VARCHAR,
    value DOUBLE, std_error DOUBLE, lower DOUBLE, upper DOUBLE, p_positive DOUBLE
);

CREATE VIEW catdb.models.population AS
SELECT fit, parameter, element, term, level, value, std_error, lower, upper, p_positive
FROM catdb.catdb_fits.terms WHERE term IS NOT NULL ORDER BY fit, ordinal;

CREATE VIEW catdb.models.coordinates AS
SELECT fit, grp, parameter, element, value, std_error, lower, upper
FROM catdb.catdb_fits.terms WHERE term IS NULL ORDER BY fit, ordinal;

COMMENT ON VIEW catdb.models.population IS 'Population fits: the means, SDs and effects of each parameter';
COMMENT ON COLUMN catdb.models.population.fit IS 'Name of the fit';
COMMENT ON COLUMN catdb.models.population.parameter IS 'Name of the parameter';
COMMENT ON COLUMN catdb.models.population.element IS 'Its dimension, category or other element; NULL for one number, and for the one SD of shares';
COMMENT ON COLUMN catdb.models.population.term IS 'typical, in the parameter''s own units; or on its coordinate''s scale, mean, sd, a covariate, or sd: and a covariate';
COMMENT ON COLUMN catdb.models.population.level IS 'The level that an effect contrasts with the first; NULL for a numeric covariate, whose effect is per unit';
COMMENT ON COLUMN catdb.models.population.value IS 'Posterior mean';
COMMENT ON COLUMN catdb.models.population.std_error IS 'Posterior SD';
COMMENT ON COLUMN catdb.models.population.lower IS 'Lower limit of the central 95% posterior interval';
COMMENT ON COLUMN catdb.models.population.upper IS 'Upper limit of the central 95% posterior interval';
COMMENT ON COLUMN catdb.models.population.p_positive IS 'Posterior probability that a mean or an effect is above 0';

COMMENT ON VIEW catdb.models.coordinates IS 'Population fits: each person''s parameters on the scale of the terms mean and sd';
COMMENT ON COLUMN catdb.models.coordinates.fit IS 'Name of the fit';
COMMENT ON COLUMN catdb.models.coordinates.grp IS 'The person, and the values of any covariates that vary within people, joined by /';
COMMENT ON COLUMN catdb.models.coordinates.parameter IS 'Name of the parameter';
COMMENT ON COLUMN catdb.models.coordinates.element IS 'Its dimension, category or other element; NULL for one number';
COMMENT ON COLUMN catdb.models.coordinates.value IS 'Posterior mean of the logarithm, logit or centred log-ratio';
COMMENT ON COLUMN catdb.models.coordinates.std_error IS 'Posterior SD';
COMMENT ON COLUMN catdb.models.coordinates.lower IS 'Lower limit of the central 95% posterior interval';
COMMENT ON COLUMN catdb.models.coordinates.upper IS 'Upper limit of the central 95% posterior interval';

COMMENT ON COLUMN catdb.models.fits.population IS 'Column of the people, if they were fitted as a population';
COMMENT ON COLUMN catdb.models.fits.covariates IS 'Columns that had effects on the population''s means';
COMMENT ON COLUMN catdb.models.fits.loo IS 'Log probability of the person''s answers given everyone else''s, in the person''s first group and 0 in their others';

-- Ratings have no probability of yes; predict_lists gives theirs.
CREATE OR REPLACE VIEW catdb.models.list_predictions AS
SELECT fit, grp, study, stimulus AS probe, target, exp(log_p[2]) AS p_yes,
       counts[2] / (counts[1] + counts[2]) AS observed, CASE WHEN counted THEN (counts[1] + counts[2])::BIGINT END AS n,
       nullif(exp(heldout_log_p[2]), 'NaN'::DOUBLE) AS heldout_p_yes, matched
FROM catdb.catdb_fits.each_item WHERE target IS NOT NULL AND len(log_p) = 2;
