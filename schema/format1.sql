-- Format 1. Files in use were made by this text, so it never changes: a later
-- format is a further file that alters what this one made.

CREATE SCHEMA catdb.public;
CREATE SCHEMA catdb.models;
CREATE SCHEMA catdb.catdb_meta;
CREATE SCHEMA catdb.catdb_fits;

CREATE TABLE catdb.catdb_meta.format (version INTEGER NOT NULL);
INSERT INTO catdb.catdb_meta.format VALUES (1);

CREATE TABLE catdb.catdb_meta.users (name VARCHAR PRIMARY KEY, role VARCHAR NOT NULL, verifier VARCHAR NOT NULL);

-- One row a fit. Only this table has a key, since keys slow the writing of the others.
CREATE TABLE catdb.catdb_fits.fits (
    fit VARCHAR PRIMARY KEY,
    model VARCHAR,
    dataset VARCHAR,
    features VARCHAR,
    memory VARCHAR,
    responses VARCHAR,
    dimensions VARCHAR,
    group_by VARCHAR,
    match_on VARCHAR,
    self_match BOOLEAN,
    params VARCHAR,
    periods VARCHAR,
    folds INTEGER,
    seed BIGINT,
    starts INTEGER,
    objective VARCHAR,
    optimizer VARCHAR,
    data_hash VARCHAR,
    catdb_version VARCHAR,
    created_by VARCHAR,
    created_at TIMESTAMPTZ,
    seconds DOUBLE,
    ridge_asked DOUBLE,
    ridge_by_cv BOOLEAN,
    group_columns VARCHAR[],
    fingerprint VARCHAR, -- of the model, the options and the data
    features_key VARCHAR,
    design_key VARCHAR
);

-- One row a group. The last seven lists run in parallel, with NaN for "none".
CREATE TABLE catdb.catdb_fits.groups (
    fit VARCHAR,
    grp VARCHAR,
    n BIGINT,
    k INTEGER,
    nll DOUBLE,
    heldout_nll DOUBLE,
    aic DOUBLE,
    bic DOUBLE,
    rmsd DOUBLE,
    converged BOOLEAN,
    nll_error DOUBLE,
    ridge DOUBLE,
    skipped BIGINT,
    ordinal INTEGER,
    failure VARCHAR,
    warning_list VARCHAR[],
    group_values VARCHAR[],
    outcomes VARCHAR[],
    parameter VARCHAR[],
    element VARCHAR[],
    value DOUBLE[],
    std_error DOUBLE[],
    lower DOUBLE[],
    upper DOUBLE[],
    free BOOLEAN[]
);

-- One row a stimulus, or a list with its probe. The lists of numbers follow the group's outcomes.
CREATE TABLE catdb.catdb_fits.items (
    fit VARCHAR,
    grp VARCHAR,
    matched VARCHAR,
    ordinal INTEGER, -- within the fit
    stimulus VARCHAR,
    study VARCHAR[],
    target BOOLEAN,
    counts DOUBLE[],
    log_p DOUBLE[] USING COMPRESSION uncompressed,
    heldout_log_p DOUBLE[] USING COMPRESSION uncompressed
);

-- The data of fits, encoded by package dataset, under their SHA-256 and in pieces.
CREATE TABLE catdb.catdb_fits.blobs (key VARCHAR, piece INTEGER, bytes BLOB USING COMPRESSION uncompressed);

CREATE VIEW catdb.models.fits AS
SELECT f.fit, model, grp, n, k, nll, heldout_nll, aic, bic, rmsd, converged, seconds,
       coalesce('not fitted: ' || failure, nullif(array_to_string(warning_list, '; '), '')) AS warnings,
       nll_error, ridge, skipped,
       dataset, features, memory, responses, dimensions, group_by, match_on, self_match,
       params, periods, folds, seed, starts, objective, optimizer,
       data_hash, catdb_version, created_by, created_at
FROM catdb.catdb_fits.groups g JOIN catdb.catdb_fits.fits f ON f.fit = g.fit
ORDER BY created_at, f.fit, ordinal;

CREATE VIEW catdb.models.groups AS
SELECT g.fit, grp, unnest(group_columns) AS column_name, unnest(group_values) AS value
FROM catdb.catdb_fits.groups g JOIN catdb.catdb_fits.fits f ON f.fit = g.fit;

CREATE VIEW catdb.models.parameters AS
SELECT fit, grp, parameter, nullif(element, '') AS element, nullif(value, 'NaN'::DOUBLE) AS value,
       nullif(std_error, 'NaN'::DOUBLE) AS std_error, nullif(lower, 'NaN'::DOUBLE) AS lower,
       nullif(upper, 'NaN'::DOUBLE) AS upper, free
FROM (SELECT fit, grp, unnest(parameter) AS parameter, unnest(element) AS element, unnest(value) AS value,
             unnest(std_error) AS std_error, unnest(lower) AS lower, unnest(upper) AS upper, unnest(free) AS free
      FROM catdb.catdb_fits.groups);

CREATE VIEW catdb.models.predictions AS
SELECT fit, grp, stimulus, category, exp(log_p) AS probability,
       nullif(exp(heldout_log_p), 'NaN'::DOUBLE) AS heldout_probability, chosen / total AS observed,
       total::BIGINT AS n, matched
FROM (SELECT i.fit, i.grp, matched, stimulus, total, unnest(outcomes) AS category, unnest(log_p) AS log_p,
             unnest(heldout_log_p) AS heldout_log_p, unnest(counts) AS chosen
      FROM (SELECT *, list_sum(counts) AS total FROM catdb.catdb_fits.items WHERE target IS NULL) i
      JOIN catdb.catdb_fits.groups g ON g.fit = i.fit AND g.grp = i.grp);

CREATE VIEW catdb.models.list_predictions AS
SELECT fit, grp, study, stimulus AS probe, target, exp(log_p[2]) AS p_yes,
       counts[2] / (counts[1] + counts[2]) AS observed, (counts[1] + counts[2])::BIGINT AS n,
       nullif(exp(heldout_log_p[2]), 'NaN'::DOUBLE) AS heldout_p_yes, matched
FROM catdb.catdb_fits.items WHERE target IS NOT NULL;

CREATE VIEW catdb.models.progress AS
SELECT fit, model, stage, done, total, nll, seconds, started_at, started_by FROM memory.main.catdb_progress;

COMMENT ON VIEW catdb.models.fits IS 'Stored fits: one row for each fit and group';
COMMENT ON COLUMN catdb.models.fits.fit IS 'Name of the fit';
COMMENT ON COLUMN catdb.models.fits.model IS 'Name of the model';
COMMENT ON COLUMN catdb.models.fits.grp IS 'The group''s values joined by /, or all';
COMMENT ON COLUMN catdb.models.fits.n IS 'Number of judgments';
COMMENT ON COLUMN catdb.models.fits.k IS 'Number of identified free parameters';
COMMENT ON COLUMN catdb.models.fits.nll IS 'Negative log-likelihood in nats; NULL if the group could not be fitted';
COMMENT ON COLUMN catdb.models.fits.heldout_nll IS 'Negative log-likelihood of each item under parameters fitted without it; needs folds';
COMMENT ON COLUMN catdb.models.fits.aic IS 'Akaike information criterion, 2k + 2 nll';
COMMENT ON COLUMN catdb.models.fits.bic IS 'Bayesian information criterion, k ln n + 2 nll';
COMMENT ON COLUMN catdb.models.fits.rmsd IS 'Root mean squared difference between predicted and observed proportions';
COMMENT ON COLUMN catdb.models.fits.converged IS 'Whether the optimizer reached an optimum';
COMMENT ON COLUMN catdb.models.fits.seconds IS 'Time taken to read the data and fit all the groups';
COMMENT ON COLUMN catdb.models.fits.warnings IS 'What to know before trusting the fit, or why the group was not fitted';
COMMENT ON COLUMN catdb.models.fits.nll_error IS 'Monte Carlo standard error of nll, for simulated likelihoods';
COMMENT ON COLUMN catdb.models.fits.ridge IS 'The penalty that shrank attention toward uniform';
COMMENT ON COLUMN catdb.models.fits.skipped IS 'Number of judgments left out because they had no response';
COMMENT ON COLUMN catdb.models.fits.dataset IS 'Schema that the data were read from';
COMMENT ON COLUMN catdb.models.fits.features IS 'Relation or query that gave the features';
COMMENT ON COLUMN catdb.models.fits.memory IS 'Relation or query that gave the exemplars or labels';
COMMENT ON COLUMN catdb.models.fits.responses IS 'Relation or query that gave the judgments or trials';
COMMENT ON COLUMN catdb.models.fits.dimensions IS 'The columns, or the elements of the array, used as dimensions';
COMMENT ON COLUMN catdb.models.fits.group_by IS 'Columns whose values each had a fit of their own';
COMMENT ON COLUMN catdb.models.fits.match_on IS 'Columns that matched judgments with their exemplars and features';
COMMENT ON COLUMN catdb.models.fits.self_match IS 'Whether a stimulus was compared with its own trace in memory';
COMMENT ON COLUMN catdb.models.fits.params IS 'JSON that fixed, freed, bounded, tied or shared parameters';
COMMENT ON COLUMN catdb.models.fits.periods IS 'JSON with the period of each circular dimension';
COMMENT ON COLUMN catdb.models.fits.folds IS 'Number of cross-validation folds';
COMMENT ON COLUMN catdb.models.fits.seed IS 'Seed of the folds, starting points and simulated draws';
COMMENT ON COLUMN catdb.models.fits.starts IS 'Number of starting points, if not the default';
COMMENT ON COLUMN catdb.models.fits.objective IS 'What was optimized, if not the default';
COMMENT ON COLUMN catdb.models.fits.optimizer IS 'The optimizer, if not the default';
COMMENT ON COLUMN catdb.models.fits.data_hash IS 'Hash of the features, memory and responses, whatever the order of their rows';
COMMENT ON COLUMN catdb.models.fits.catdb_version IS 'Version of catdb that made the fit';
COMMENT ON COLUMN catdb.models.fits.created_by IS 'User who made the fit';
COMMENT ON COLUMN catdb.models.fits.created_at IS 'When the fit was started';

COMMENT ON VIEW catdb.models.groups IS 'The values that define each group, to join results to participants';
COMMENT ON COLUMN catdb.models.groups.fit IS 'Name of the fit';
COMMENT ON COLUMN catdb.models.groups.grp IS 'The group''s values joined by /';
COMMENT ON COLUMN catdb.models.groups.column_name IS 'A column of group_by';
COMMENT ON COLUMN catdb.models.groups.value IS 'The group''s value in that column, as text';

COMMENT ON VIEW catdb.models.parameters IS 'Fitted and fixed parameters: one row for each element';
COMMENT ON COLUMN catdb.models.parameters.fit IS 'Name of the fit';
COMMENT ON COLUMN catdb.models.parameters.grp IS 'The group''s values joined by /, or all';
COMMENT ON COLUMN catdb.models.parameters.parameter IS 'Name of the parameter';
COMMENT ON COLUMN catdb.models.parameters.element IS 'The dimension, category, lag or list length; NULL for a single number';
COMMENT ON COLUMN catdb.models.parameters.value IS 'The estimate, or the fixed value';
COMMENT ON COLUMN catdb.models.parameters.std_error IS 'Standard error; NULL if fixed, on a bound or not identified';
COMMENT ON COLUMN catdb.models.parameters.lower IS 'Lower end of the 95% interval';
COMMENT ON COLUMN catdb.models.parameters.upper IS 'Upper end of the 95% interval';
COMMENT ON COLUMN catdb.models.parameters.free IS 'Whether the value was estimated';

COMMENT ON VIEW catdb.models.predictions IS 'Predicted and observed choices: one row for each judged stimulus and category';
COMMENT ON COLUMN catdb.models.predictions.fit IS 'Name of the fit';
COMMENT ON COLUMN catdb.models.predictions.grp IS 'The group''s values joined by /, or all';
COMMENT ON COLUMN catdb.models.predictions.stimulus IS 'Id of the stimulus';
COMMENT ON COLUMN catdb.models.predictions.category IS 'A possible response';
COMMENT ON COLUMN catdb.models.predictions.probability IS 'Predicted probability of the category';
COMMENT ON COLUMN catdb.models.predictions.heldout_probability IS 'The same under parameters fitted without the stimulus; needs folds';
COMMENT ON COLUMN catdb.models.predictions.observed IS 'Proportion of the stimulus''s judgments that chose the category';
COMMENT ON COLUMN catdb.models.predictions.n IS 'Number of judgments of the stimulus';
COMMENT ON COLUMN catdb.models.predictions.matched IS 'The values of match_on joined by /; NULL without match_on';

COMMENT ON VIEW catdb.models.list_predictions IS 'Predicted and observed recognition: one row for each list and probe';
COMMENT ON COLUMN catdb.models.list_predictions.fit IS 'Name of the fit';
COMMENT ON COLUMN catdb.models.list_predictions.grp IS 'The group''s values joined by /, or all';
COMMENT ON COLUMN catdb.models.list_predictions.study IS 'Ids of the studied stimuli, first studied first';
COMMENT ON COLUMN catdb.models.list_predictions.probe IS 'Id of the stimulus judged old or new';
COMMENT ON COLUMN catdb.models.list_predictions.target IS 'Whether yes is the right answer';
COMMENT ON COLUMN catdb.models.list_predictions.p_yes IS 'Predicted probability of yes';
COMMENT ON COLUMN catdb.models.list_predictions.observed IS 'Proportion of the answers that were yes';
COMMENT ON COLUMN catdb.models.list_predictions.n IS 'Number of answers';
COMMENT ON COLUMN catdb.models.list_predictions.heldout_p_yes IS 'p_yes under parameters fitted without the list; needs folds';
COMMENT ON COLUMN catdb.models.list_predictions.matched IS 'The values of match_on joined by /; NULL without match_on';

COMMENT ON VIEW catdb.models.progress IS 'Fits that are running now';
COMMENT ON COLUMN catdb.models.progress.fit IS 'Name of the fit';
COMMENT ON COLUMN catdb.models.progress.model IS 'Name of the model';
COMMENT ON COLUMN catdb.models.progress.stage IS 'What is being done';
COMMENT ON COLUMN catdb.models.progress.done IS 'Units of work finished';
COMMENT ON COLUMN catdb.models.progress.total IS 'Units of work in all; NULL if not known';
COMMENT ON COLUMN catdb.models.progress.nll IS 'Latest negative log-likelihood';
COMMENT ON COLUMN catdb.models.progress.seconds IS 'Time since the start';
COMMENT ON COLUMN catdb.models.progress.started_at IS 'When the work started';
COMMENT ON COLUMN catdb.models.progress.started_by IS 'User who started it';
