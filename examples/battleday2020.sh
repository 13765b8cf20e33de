#!/bin/sh
# Redoes the analyses of Battleday, Peterson & Griffiths (2020) on CIFAR-10H, and writes cifar10h.html.
#
#     examples/battleday2020.sh FOLDER [REPRESENTATION…]
#
# docs/papers.md says what FOLDER holds. With no REPRESENTATION, all that are there are used.
# CATDB names the program, NETWORKS the folder of ONNX files if that is another, and DRAWS the draws of the dimensionality simulation.
set -eu

folder=${1:?usage: battleday2020.sh FOLDER [REPRESENTATION…]}
shift
catdb=${CATDB:-catdb}
networks=${NETWORKS:-$folder}
draws=$(printf %d "${DRAWS:-300}")
categories=airplane,automobile,bird,cat,deer,dog,frog,horse,ship,truck

fail() { printf '%s\n' "$1" >&2 && exit 1; }
load() { "$catdb" load cifar10h "$@" --replace; }
embed() { "$catdb" embed cifar10h "$images" --network "$network" --replace "$@"; }

# Makes a representation from the images, or fails if there is no network for it.
embedded=' '
from_network() {
  stem=${1%_logits}
  stem=${stem%_map}
  network=$networks/$stem.onnx
  [ -f "$network" ] || return 1
  [ -n "$images" ] || fail "$1 needs images.npz or images.npy in $folder"
  case $1:$embedded in
  *_map:*)
    last_map=$("$catdb" embed --network "$network" --list-layers | awk '$2 ~ /×.*×/ && $2 !~ /×1×1$/ { name = $1 } END { print name }')
    embed --layer "$last_map" --pool 4 --as "$1" || exit
    ;;
  *" $stem "*) ;;
  *) embed --as "$stem" --columns $categories && embedded="$embedded$stem " || exit ;;
  esac
}

# Adds a model and a representation to the SQL below.
fits='' scores=''
add() {
  fits="$fits SELECT fit, k, nll, heldout_nll, converged, warnings
    FROM fit('$2_$1', model => '$1', dataset => 'cifar10h', features => '$2', folds => 5);"
  scores="${scores:+$scores UNION ALL }SELECT '$2_$1' AS fit, * FROM evaluate('$2_$1', heldout => true)"
}

images=''
for file in "$folder/images.npy" "$folder/images.npz"; do
  if [ -f "$file" ]; then images=$file; fi
done
if [ $# -eq 0 ]; then
  for file in "$networks"/*.onnx; do
    name=$(basename "$file" .onnx)
    if [ -f "$file" ]; then set -- "$@" "$name" "${name}_logits" "${name}_map"; fi
  done
  for file in "$folder"/*.npy; do
    name=$(basename "$file" .npy)
    case " $* " in *" $name "*) continue ;; esac
    case $name in cifar10h-* | labels | images | '*') ;; *) set -- "$@" "$name" ;; esac
  done
  if [ -n "$images" ]; then set -- "$@" hog pixels; fi
fi
[ $# -gt 0 ] || fail "$folder holds no representation: add images.npz and a network such as resnet56.onnx, or a matrix such as resnet56.npy"

load judgments "$folder/cifar10h-counts.npy" --columns $categories
if [ -f "$folder/labels.csv" ]; then
  load labels "$folder/labels.csv"
elif [ -f "$folder/labels.npy" ]; then
  load labels "$folder/labels.npy"
else
  fail "$folder needs the images' true categories, as labels.csv or labels.npy"
fi

if [ -n "$images" ]; then load images "$images"; fi

for name; do
  models='classic_prototype linear_prototype quadratic_prototype exemplar exemplar_attention'
  case $name in
  '' | *[!a-z0-9_]*) fail "a representation's name may hold only a-z, 0-9 and _, unlike $name" ;;
  hog | pixels) [ -n "$images" ] || fail "$name needs images.npz or images.npy in $folder" ;;
  *_logits) models=baseline_logits && from_network "$name" || load features "$folder/$name.npy" --as "$name" --columns $categories ;;
  *_probs) models=baseline && load features "$folder/$name.npy" --as "$name" --columns $categories ;;
  *) from_network "$name" || load features "$folder/$name.npy" --as "$name" ;;
  esac
  for model in $models; do add "$model" "$name"; done
done

"$catdb" sql <<SQL
-- CIFAR-10 numbers its categories in alphabetical order.
UPDATE cifar10h.labels SET category = (string_to_array('$categories', ','))[category::int + 1] WHERE category ~ '^[0-9]\$';

$fits

-- Does the representation matter more than the model?
SELECT rank, fit, criterion, round(score) AS score, round(delta) AS delta, round(delta_se) AS delta_se, round(aic) AS aic
FROM compare((SELECT array_agg(fit) FROM models.fits WHERE dataset = 'cifar10h'))
WHERE is_total;

-- Do prototypes rival exemplars?
SELECT features,
       round(min(heldout_nll) FILTER (WHERE model LIKE '%prototype')) AS best_prototype,
       round(min(heldout_nll) FILTER (WHERE model LIKE 'exemplar%')) AS best_exemplar
FROM models.fits WHERE dataset = 'cifar10h' AND model NOT LIKE 'baseline%'
GROUP BY features ORDER BY 2;

-- Where do the models gain over a network's own output? The bands hold the images by how much people disagree on them.
SELECT fit, band, items, round((nll / n)::numeric, 3) AS nll_each, round(spearman::numeric, 3) AS spearman,
       round(noise_ceiling::numeric, 3) AS noise_ceiling, round(second_best_accuracy::numeric, 3) AS second_best
FROM ($scores) AS scores
ORDER BY array_position(ARRAY['all', 'low', 'medium', 'high'], band), nll;

-- Does the exemplar model's lead close as dimensions grow? These categories are simulated.
DROP TABLE IF EXISTS cifar10h.dimensionality;
CREATE TABLE cifar10h.dimensionality AS SELECT * FROM dimensionality_simulation(draws => $draws);
SELECT structure, dimensions, round(prototype_accuracy::numeric, 3) AS prototype, round(exemplar_accuracy::numeric, 3) AS exemplar,
       round(exemplar_lead::numeric, 3) AS lead, round(lead_std_error::numeric, 3) AS std_error
FROM cifar10h.dimensionality WHERE size = 256 AND structure = 'complex' ORDER BY dimensions;
SQL

"$catdb" report cifar10h -o cifar10h.html
