#!/bin/sh
# Runs both experiments of Kahana & Sekuler (2002) on SIMULATED answers, since the paper's are not public.
# It shows that the analyses recover the model that made the answers, and says nothing about people.
#
#     examples/kahana2002.sh
#
# It writes gratings1_simulated.html and gratings2_simulated.html.
# CATDB names the program, and STARTS the starting points of each fit.
set -eu

catdb=${CATDB:-catdb}
starts=${STARTS:+$(printf %d "$STARTS")}

for experiment in 1 2; do
  dataset=gratings${experiment}_simulated
  recency=$([ $experiment = 1 ] && echo '[1, 0.75, 0.6, 0.5]' || echo '[1, 0.75]')
  echo "Experiment $experiment. The answers are simulated from NEMO, not measured from people."

  "$catdb" sql <<SQL
DROP SCHEMA IF EXISTS $dataset CASCADE;
CREATE SCHEMA $dataset;
SET search_path = $dataset;
CREATE TABLE features AS SELECT * FROM grating_features($experiment);
CREATE TABLE lists AS SELECT * FROM grating_lists($experiment);
CREATE TABLE images AS SELECT * FROM grating_images('features');

-- With every parameter fixed, a fit only holds the model. The responses are placeholders.
SELECT fit, k FROM fit('${dataset}_truth', model => 'nemo', dataset => '$dataset', replace => true,
  trials => 'SELECT study, probe, target, n, target AS response FROM lists',
  params => '{"noise": {"vertical": 0.15, "horizontal": 0.13, "phase": 0.4}, "weight": {"vertical": 1, "horizontal": 1.16, "phase": 0.4},
              "recency": $recency, "homogeneity": -0.84, "sensitivity": 3, "shape": 1.08}');
CREATE TABLE truth AS SELECT parameter, element, value FROM models.parameters WHERE fit = '${dataset}_truth';
CREATE TABLE trials AS
  SELECT study, probe, answers.target, response, answers.n, line, list_type
  FROM simulate_lists('${dataset}_truth', seed => 1) AS answers JOIN lists USING (study, probe);
SELECT * FROM drop_fit('${dataset}_truth');

-- The paper's main test: does the similarity of the studied items to each other matter?
SELECT fit, k, nll, heldout_nll, rmsd, converged
FROM fit('${dataset}_nemo', model => 'nemo', dataset => '$dataset', folds => 5, starts => ${starts:-NULL}, replace => true);
SELECT fit, k, nll, heldout_nll, rmsd, converged
FROM fit('${dataset}_summed', model => 'nemo', dataset => '$dataset', folds => 5, starts => ${starts:-NULL}, replace => true, params => '{"homogeneity": 0}');
SELECT rank, fit, criterion, round(delta::numeric, 1) AS delta, round(delta_se::numeric, 1) AS delta_se,
       round(lr_statistic::numeric, 1) AS lr_statistic, lr_p
FROM compare(ARRAY['${dataset}_nemo', '${dataset}_summed']);

-- The estimates, beside the values that made the answers.
SELECT p.parameter, p.element, truth.value AS truth, round(p.value::numeric, 2) AS estimate,
       round(lower::numeric, 2) AS lower, round(upper::numeric, 2) AS upper
FROM models.parameters AS p JOIN truth ON truth.parameter = p.parameter AND truth.element IS NOT DISTINCT FROM p.element
WHERE fit = '${dataset}_nemo' AND free ORDER BY 1, 2;

-- P(yes) by list length and lag, and in experiment 2 by type of list. A lure has no lag.
SELECT cardinality(study) AS length, cardinality(study) - array_position(study, probe) AS lag, list_type,
       round(avg(observed)::numeric, 2) AS observed,
       round((avg(p_yes) FILTER (WHERE fit = '${dataset}_nemo'))::numeric, 2) AS nemo,
       round((avg(p_yes) FILTER (WHERE fit = '${dataset}_summed'))::numeric, 2) AS summed
FROM models.list_predictions JOIN lists USING (study, probe)
WHERE fit IN ('${dataset}_nemo', '${dataset}_summed')
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3;

-- The lists that reject each model.
SELECT (SELECT count(*) FROM misfits('${dataset}_nemo')) AS nemo_misfits, (SELECT count(*) FROM misfits('${dataset}_summed')) AS summed_misfits;
SQL

  if [ $experiment = 1 ]; then
    "$catdb" report "$dataset" -o "$dataset.html"
  else
    "$catdb" report "$dataset" -o "$dataset.html" --by list_type
  fi
done
