// Package demo simulates a small categorization study, and holds the SQL that analyses it.
package demo

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Dataset is where the study is stored.
const Dataset = "demo_simulated"

// Suggestion is a query to go on with.
const Suggestion = "SELECT * FROM models.predictions WHERE fit = 'demo_gcm' AND stimulus = 's42'"

const (
	participants = 40
	stimuli      = 80
	studied      = 32 // the first stimuli
	blocks       = 4
	sensitivity  = 6.0
)

var (
	dimensions = [...]string{"size", "angle", "brightness"}
	attention  = [len(dimensions)]float64{0.6, 0.3, 0.1}
	models     = []string{"gcm", "exemplar_attention", "quadratic_prototype", "prototype"}
)

// Description says what the data are.
var Description = fmt.Sprintf(`These data are simulated. %d participants studied %d shapes in two categories, then
classified %d shapes %d times each. Their answers were drawn from an exemplar model, the GCM.`, participants, studied, stimuli, blocks)

type point [len(dimensions)]float64

// category cuts the space along a wave, which no prototype describes well.
func (p point) category() string {
	if p[1] > 1+0.6*math.Sin(4*p[0]) {
		return "A"
	}
	return "B"
}

func (p point) similarity(other point) float64 {
	var squared float64
	for k, weight := range attention {
		squared += weight * (p[k] - other[k]) * (p[k] - other[k])
	}
	return math.Exp(-sensitivity * math.Sqrt(squared))
}

func (p point) chanceOfA(exemplars []point) float64 {
	support := map[string]float64{}
	for _, exemplar := range exemplars {
		support[exemplar.category()] += p.similarity(exemplar)
	}
	return support["A"] / (support["A"] + support["B"])
}

// table is a relation's name, its columns in SQL, and its rows as CSV.
type table struct{ name, columns, rows string }

func simulate() []table {
	random := rand.New(rand.NewPCG(1, 2))
	points := make([]point, stimuli)
	var features, exemplars, judgments strings.Builder
	for i := range points {
		for k := range points[i] {
			points[i][k] = float64(random.IntN(201)) / 100
		}
		fmt.Fprintf(&features, "s%02d,%v,%v,%v\n", i, points[i][0], points[i][1], points[i][2])
	}
	for i, p := range points {
		if i < studied {
			fmt.Fprintf(&exemplars, "s%02d,%s\n", i, p.category())
		}
		chance := p.chanceOfA(points[:studied])
		for trial := range participants * blocks {
			response := "B"
			if random.Float64() < chance {
				response = "A"
			}
			fmt.Fprintf(&judgments, "p%02d,%d,s%02d,%s\n", trial/blocks+1, trial%blocks+1, i, response)
		}
	}
	return []table{
		{"features", "stimulus text, " + strings.Join(dimensions[:], " float8, ") + " float8", features.String()},
		{"exemplars", "stimulus text, category text", exemplars.String()},
		{"judgments", "participant text, block integer, stimulus text, response text", judgments.String()},
	}
}

// Store simulates the study into the database, unless its dataset is there.
func Store(ctx context.Context, conn *pgx.Conn) (stored bool, err error) {
	var tables int
	err = conn.QueryRow(ctx, "SELECT count(*) FROM information_schema.tables WHERE table_schema = $1", Dataset).Scan(&tables)
	if err != nil || tables > 0 {
		return false, err
	}
	return true, pgx.BeginFunc(ctx, conn, func(pgx.Tx) error {
		for _, t := range simulate() {
			if _, err := conn.Exec(ctx, fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS %[1]s; CREATE TABLE %[1]s.%s (%s)", Dataset, t.name, t.columns)); err != nil {
				return err
			}
			if _, err := conn.PgConn().CopyFrom(ctx, strings.NewReader(t.rows), "COPY "+Dataset+"."+t.name+" FROM STDIN (FORMAT csv)"); err != nil {
				return err
			}
		}
		return nil
	})
}

// Fits returns the statements that fit the models. Run again, they return the stored fits.
func Fits() (statements []string) {
	for _, model := range models {
		statements = append(statements, fmt.Sprintf("SELECT * FROM fit('demo_%[1]s', model => '%[1]s', dataset => '%s', folds => 5)", model, Dataset))
	}
	return statements
}

// Comparison returns a query that ranks the fits.
func Comparison() string {
	return `SELECT rank, model, k, round(nll::numeric, 1) AS nll, criterion, round(score::numeric, 1) AS score,
		round(delta::numeric, 1) AS delta, round(delta_se::numeric, 1) AS delta_se
		FROM compare(ARRAY['demo_` + strings.Join(models, "', 'demo_") + `'])`
}

// Reading explains the result of [Comparison].
const Reading = `Lower scores are better. A model is clearly behind the best when its delta is over
twice its delta_se.`

// Recovery returns a query that sets the GCM's estimates beside the generating values.
func Recovery() string {
	values := []string{fmt.Sprintf("(0, 'sensitivity', '', %.2f)", sensitivity)}
	for k, dimension := range dimensions {
		values = append(values, fmt.Sprintf("(%d, 'attention', '%s', %.2f)", k+1, dimension, attention[k]))
	}
	return `SELECT p.parameter, p.element, t.generating, round(p.value::numeric, 2) AS estimate,
		round(p.lower::numeric, 2) AS lower, round(p.upper::numeric, 2) AS upper
		FROM models.parameters p JOIN (VALUES ` + strings.Join(values, ", ") + `) t(place, parameter, element, generating)
		ON p.parameter = t.parameter AND coalesce(p.element, '') = t.element WHERE p.fit = 'demo_gcm' ORDER BY t.place`
}
