// Package sqlfuncs is catdb's SQL functions: arguments in, relations read,
// models called, rows out.
//
// Package dataset reads relations into the groups that models take, and package
// store keeps fits. The functions here know no particular model.
package sqlfuncs

import (
	"context"
	"slices"

	"catdb/engine"
	"catdb/internal/pg/session"
	"catdb/internal/store"
)

// Set is the functions of one database, with the state that they share.
type Set struct {
	fits    store.Store
	running jobs
}

// New returns a set that works once it is attached.
func New() *Set { return &Set{} }

// Functions lists the table functions.
func (s *Set) Functions() []session.Function {
	return slices.Concat([]session.Function{
		s.fitFunction(), s.gridFunction(), s.predictFunction(), s.predictListsFunction(), s.predictTimesFunction(), s.dropFitFunction(),
		s.answersFunction(), s.rocFunction(), s.stimuliFunction(),
		s.evaluateFunction(), s.compareFunction(), s.misfitsFunction(), s.diagnosticFunction(),
		s.bootstrapFunction(), s.recoverFunction(), s.methodsFunction(), s.traceFunction(), clusterTaskFunction(),
	}, s.simulateFunctions(), s.spaceFunctions(), s.paperFunctions())
}

// Scalars lists the scalar functions that read stored fits.
func (s *Set) Scalars() []session.Scalar { return s.predictProbaScalars() }

// Attach joins s to the database that was opened with its functions.
func (s *Set) Attach(ctx context.Context, db *engine.DB) error {
	if err := s.fits.Open(ctx, db); err != nil {
		return err
	}
	return s.running.publish(ctx, db)
}
