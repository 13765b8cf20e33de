package store

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/jackc/pgerrcode"
	"github.com/rs/zerolog/log"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/pg/pgerr"
	"catdb/schema"
)

// Store is the fits of one database. The zero Store is ready for [Store.Open].
type Store struct {
	blobs  blobs
	recent recent

	mu sync.Mutex
	// reserved holds names from before a fit is computed until it is committed,
	// since DuckDB would let two transactions both go as far as their commits.
	reserved map[string]*reservation
}

// Caller is the session on whose behalf a fit is read or changed.
type Caller interface {
	Conn() *engine.Conn
	// InTransaction reports whether Write would join an open transaction.
	InTransaction() bool
	// Write makes a change whole or not at all. It may run it again.
	Write(ctx context.Context, change func(context.Context, *engine.Conn) error) error
	// AtEnd runs f once what the caller has written is committed or rolled back.
	AtEnd(f func())
}

type reservation struct {
	owner       *engine.Conn
	holds       int
	uncommitted bool // the owner's open transaction has changed the fit
}

// Open attaches s to a database that has been migrated.
func (s *Store) Open(ctx context.Context, db *engine.DB) error {
	s.reserved, s.recent.changing = map[string]*reservation{}, map[string]int{}
	if err := s.blobs.open(ctx, db); err != nil {
		return err
	}
	if err := s.upgrade(ctx); err != nil {
		return err
	}
	// An upgrade or a crash leaves blobs that no fit names.
	if err := s.blobs.sweep(ctx); err != nil {
		return err
	}
	return s.blobs.connected(func(conn *engine.Conn) (err error) {
		s.recent.names, err = fitNames(ctx, conn)
		return err
	})
}

// Keep stores a fit whose results compute fills in. If the same model, options
// and data are stored under its name already, it returns that fit instead,
// unless it is to replace it or that fit is outdated.
func (s *Store) Keep(ctx context.Context, call Caller, fit *Fit, replace bool, compute func() error) (*Fit, error) {
	s.recent.dropLarge()
	taken := s.reserve(call, fit.Name)
	if taken == nil {
		defer s.release(fit.Name)
	}
	old, err := s.findIdentity(ctx, call, fit.Name)
	if err != nil {
		return nil, err
	}
	contested := old.fingerprint != "" && !replace
	if contested {
		fit.identify()
	}
	switch {
	case contested && old.fingerprint == fit.fingerprint && !old.Outdated:
		return reload(ctx, call.Conn(), fit)
	case taken != nil:
		return nil, taken
	case contested && (!old.Outdated || old.fingerprint != fit.asFormat1().fingerprint):
		return nil, nameInUse(fit, old)
	}
	return fit, s.computeAndWrite(ctx, call, fit, old, compute)
}

// reload returns the stored twin of a fit, whose data need no decoding.
func reload(ctx context.Context, conn *engine.Conn, fit *Fit) (*Fit, error) {
	stored, err := loadResults(ctx, conn, fit.Name)
	if err != nil {
		return nil, err
	}
	if stored.fingerprint != fit.fingerprint {
		return nil, changedMeanwhile(fit.Name)
	}
	stored.Data = fit.Data
	return stored, nil
}

func nameInUse(fit *Fit, old identity) error {
	difference := "another model or other arguments"
	if old.dataHash != fit.Data.Hash() {
		difference = "other data"
	}
	return pgerr.New(pgerrcode.DuplicateObject, "fit %q already exists, with %s", fit.Name, difference).
		WithHint("Give replace => true, or choose another name.")
}

// maxTogether is the size up to which data are committed with the results, since a commit takes longer than writing them.
const maxTogether = 256 << 10

func (s *Store) computeAndWrite(ctx context.Context, call Caller, fit *Fit, old identity, compute func() error) error {
	// The data are encoded and hashed, and if large go to the disk, while the model works.
	var data []pending
	apart := call.InTransaction()
	fit.identifying = make(chan struct{})
	put := sync.OnceValue(func() (err error) {
		encoded := fit.identify()
		close(fit.identifying)
		if data = s.pin(fit, encoded); apart || encoded.Size() > maxTogether {
			err = s.blobs.put(ctx, data)
			for i := range data {
				data[i].parts = nil // the model needs the memory
			}
		}
		return err
	})
	dataHash := sync.OnceValue(fit.Data.Hash)
	go func() {
		_ = put()
		dataHash()
	}()
	untidy := true
	defer func() {
		_ = put()
		call.AtEnd(func() {
			s.unpin(data)
			if untidy {
				s.tidy()
			}
		})
	}()
	if err := compute(); err != nil {
		return err
	}
	if err := put(); err != nil {
		return err
	}
	fit.dataHash = dataHash()
	fit.weigh()
	fit.makeRoomToWrite()
	err := withUnstored(data, func(pieces *engine.Frame) error {
		return s.write(ctx, call, fit.Name, fit, func(ctx context.Context, conn *engine.Conn) error {
			if old.fingerprint != "" {
				if err := remove(ctx, conn, fit.Name); err != nil {
					return err
				}
			}
			if err := insert(ctx, conn, schema.BlobsTable, pieces); err != nil {
				return err
			}
			return fit.insert(ctx, conn)
		})
	})
	untidy = err != nil || call.InTransaction() || old.fingerprint != "" && !slices.Equal(old.keys(), fit.keys())
	return err
}

// pin keeps a fit's data from being swept until it is committed.
func (s *Store) pin(fit *Fit, data dataset.Encoded) []pending {
	return []pending{
		{s.blobs.pin(fit.featuresKey), fit.featuresKey, data.Features},
		{s.blobs.pin(fit.designKey), fit.designKey, [][]byte{data.Design}},
	}
}

func (s *Store) unpin(data []pending) {
	for _, part := range data {
		s.blobs.unpin(part.key)
	}
}

// Drop removes a fit, and reports whether there was one.
func (s *Store) Drop(ctx context.Context, call Caller, name string, ifExists bool) (bool, error) {
	if err := s.reserve(call, name); err != nil {
		return false, err
	}
	defer s.release(name)
	switch old, err := s.findIdentity(ctx, call, name); {
	case err != nil || old.fingerprint == "" && ifExists:
		return false, err
	case old.fingerprint == "":
		return false, unknownFit(ctx, call.Conn(), name)
	}
	defer call.AtEnd(s.tidy)
	return true, s.write(ctx, call, name, nil, func(ctx context.Context, conn *engine.Conn) error { return remove(ctx, conn, name) })
}

// write makes a reserved name that of fit, or of none. A change that joins a transaction keeps the name until that ends.
func (s *Store) write(ctx context.Context, call Caller, name string, fit *Fit, change func(context.Context, *engine.Conn) error) error {
	ended := s.recent.change(name)
	if call.InTransaction() {
		s.mu.Lock()
		s.reserved[name].holds++
		s.reserved[name].uncommitted = true
		s.mu.Unlock()
		call.AtEnd(func() {
			ended(nil)
			s.release(name)
		})
		return call.Write(ctx, change)
	}
	if err := call.Write(ctx, change); err != nil {
		ended(nil)
		return err
	}
	ended(fit)
	if fit == nil {
		s.recent.dropped(name)
	}
	return nil
}

// tidy removes data that no fit needs. What it fails to remove goes at the next start.
func (s *Store) tidy() {
	if err := s.blobs.sweep(context.Background()); err != nil {
		log.Warn().Err(err).Msg("could not remove the data of dropped fits")
	}
}

func (s *Store) reserve(call Caller, name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := cmp.Or(s.reserved[name], &reservation{owner: call.Conn()})
	if held.owner != call.Conn() {
		return pgerr.New(pgerrcode.LockNotAvailable, "fit %q is being made or changed by another session", name).
			WithHint("Wait until it ends, or choose another name. models.progress lists running fits.")
	}
	held.holds++
	s.reserved[name] = held
	return nil
}

func (s *Store) release(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reserved[name].holds--; s.reserved[name].holds == 0 {
		delete(s.reserved, name)
	}
}
