// Package schema defines what a catdb file holds: the names of the dataset
// contract, the models schema with the storage behind it, and the format version.
package schema

import (
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
)

// The relations of a dataset.
const (
	Features  = "features"
	Exemplars = "exemplars"
	Labels    = "labels"
	Judgments = "judgments"
	Trials    = "trials"
)

// The columns of those relations.
const (
	Stimulus     = "stimulus"
	FeatureArray = "features"
	Category     = "category"
	Strength     = "strength"
	Response     = "response"
	Count        = "n"
	Study        = "study"
	Probe        = "probe"
	Target       = "target"
)

// The columns of judgments that only learners read. To other models they are like any further column.
const (
	Trial    = "trial"
	Feedback = "feedback"
)

// Pairs is the table that mds reads. Fits do not, so the names of its columns stay free for dimensions.
const (
	Pairs  = "pairs"
	First  = "a"
	Second = "b"
	Value  = "value"
)

// Relation is one kind of table in a dataset.
type Relation struct {
	Name     string
	Required []string
	Optional []string
}

// Relations is the dataset contract. Features also need one numeric column a
// dimension, or the array column.
var Relations = []Relation{
	{Features, []string{Stimulus}, []string{FeatureArray}},
	{Exemplars, []string{Stimulus, Category}, []string{Strength}},
	{Labels, []string{Stimulus, Category}, nil},
	{Judgments, []string{Stimulus, Response}, []string{Count}},
	{Trials, []string{Study, Probe, Response}, []string{Count, Target}},
}

// FindRelation returns the contract of the named relation.
func FindRelation(name string) (Relation, bool) {
	if name == Pairs {
		return Relation{Name: Pairs, Required: []string{First, Second, Value}}, true
	}
	i := slices.IndexFunc(Relations, func(r Relation) bool { return r.Name == name })
	if i < 0 {
		return Relation{}, false
	}
	return Relations[i], true
}

// IsContractColumn reports whether any relation of the contract gives the name a meaning.
func IsContractColumn(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(Relations, func(r Relation) bool {
		return slices.Contains(r.Required, name) || slices.Contains(r.Optional, name)
	})
}

// IsRowNumber reports whether the name is one that R or pandas gives to the
// row numbers of a data frame.
func IsRowNumber(name string) bool {
	name = strings.ToLower(name)
	switch name {
	case "", "index", "level_0", "row.names", "row_names", "rownames", "rowname", "rowid", "...1", "__index_level_0__":
		return true
	}
	return strings.HasPrefix(name, "unnamed: ") || strings.HasPrefix(name, "unnamed:_") || strings.HasPrefix(name, "unnamed_")
}

var rereadRowNumber = regexp.MustCompile(`^X(\.\d+)?$`)

// MayBeRowNumber reports whether the name is one that R's read.csv gives to the
// row numbers that write.csv wrote. A true dimension can have it too.
func MayBeRowNumber(name string) bool { return rereadRowNumber.MatchString(name) }

// The schemas that catdb makes.
const (
	Public = "public"
	Models = "models"
	// InternalPrefix starts the name of every schema that clients cannot see.
	InternalPrefix = "catdb_"
)

// IsInternal reports whether a schema is hidden from clients.
func IsInternal(schema string) bool {
	return strings.HasPrefix(strings.ToLower(schema), InternalPrefix)
}

// CheckDatasetName refuses a name that DuckDB, PostgreSQL or catdb keeps for itself.
func CheckDatasetName(name string) error {
	if name == "" {
		return pgerr.New(pgerrcode.InvalidSchemaName, "a dataset needs a name")
	}
	reserved := []string{"temp", "system", "main", "memory", "catdb", "information_schema", Models}
	lower := strings.ToLower(name)
	if slices.Contains(reserved, lower) || IsInternal(lower) || strings.HasPrefix(lower, "pg_") {
		return pgerr.New(pgerrcode.ReservedName, "%q is reserved and cannot name a dataset", name).
			WithHint("Reserved are %s, and names that start with pg_ or %s.", strings.Join(reserved, ", "), InternalPrefix)
	}
	return nil
}
