package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/internal/tagged"
	"catdb/models"
	"catdb/schema"
)

// Load returns a fit as the caller sees it. Callers share it, and must not change it.
func (s *Store) Load(ctx context.Context, call Caller, name string) (*Fit, error) {
	if call.InTransaction() { // which has a snapshot, or changes, of its own
		return s.read(ctx, call.Conn(), name)
	}
	return s.latest(name, func() (*Fit, error) { return s.read(ctx, call.Conn(), name) })
}

// Committed is [Store.Load] for code that has no connection, such as a scalar function.
func (s *Store) Committed(ctx context.Context, name string) (*Fit, error) {
	s.mu.Lock()
	uncommitted := s.reserved[name] != nil && s.reserved[name].uncommitted
	s.mu.Unlock()
	// The caller may be that very transaction, and would be answered from the old fit.
	if uncommitted {
		return nil, pgerr.New(pgerrcode.LockNotAvailable, "fit %q was changed in a transaction that is still open", name).
			WithHint("COMMIT first, or use predict().")
	}
	return s.latest(name, func() (fit *Fit, err error) {
		err = s.blobs.connected(func(conn *engine.Conn) error {
			fit, err = s.read(ctx, conn, name)
			return err
		})
		return fit, err
	})
}

func (s *Store) latest(name string, read func() (*Fit, error)) (*Fit, error) {
	fit, _, moment := s.recent.find(name)
	if fit != nil {
		return fit, nil
	}
	fit, err := read()
	if err == nil {
		s.recent.add(fit, moment)
	}
	return fit, err
}

func (s *Store) read(ctx context.Context, conn *engine.Conn, name string) (*Fit, error) {
	fit, err := loadResults(ctx, conn, name)
	if err != nil {
		return nil, err
	}
	keys, twin := fit.keys(), s.recent.withFeatures(fit.featuresKey)
	if twin != nil {
		keys[0] = "" // which names no blob
	}
	parts, err := s.blobs.get(ctx, keys)
	switch {
	case err != nil:
		return nil, err
	case parts[0] == nil && twin == nil || parts[1] == nil:
		return nil, changedMeanwhile(name)
	case twin != nil:
		fit.Data, err = twin.Data.WithDesign(parts[1])
	default:
		fit.Data, err = dataset.Decode(parts[0], parts[1])
	}
	if err != nil {
		return nil, err
	}
	fit.weigh()
	return fit, fit.loadPredictions(ctx, conn)
}

func changedMeanwhile(name string) error {
	return pgerr.New(pgerrcode.SerializationFailure, "fit %q was replaced or dropped by another session", name).WithHint("Run the statement again, in a new transaction.")
}

// cursor reads a row's columns in order.
type cursor struct {
	engine.Row
	column int
}

func (c *cursor) next() *engine.Vector {
	c.column++
	return c.Chunk.Vector(c.column - 1)
}

func (c *cursor) text() string    { return c.next().Text(c.Index) }
func (c *cursor) bytes() []byte   { return c.next().Bytes(c.Index) }
func (c *cursor) texts() []string { return c.next().Texts(c.Index) }
func (c *cursor) int() int64      { return c.next().Int(c.Index) }
func (c *cursor) float() float64  { return c.next().Float(c.Index) }
func (c *cursor) bool() bool      { return c.next().Bool(c.Index) }

// list returns a list of fixed-size values without copying it.
func list[T any](c *cursor) []T {
	vector := c.next()
	if vector.IsNull(c.Index) {
		return nil
	}
	offset, length := vector.List(c.Index)
	return engine.Values[T](vector.Child())[offset : offset+length]
}

// current picks a fit's rows only if it is still the one whose fingerprint was read.
const current = " WHERE fit = $1 AND EXISTS (SELECT 1 FROM " + schema.FitsTable + " WHERE fit = $1 AND fingerprint = $2)"

func loadResults(ctx context.Context, conn *engine.Conn, name string) (*Fit, error) {
	var fit *Fit
	err := conn.EachRow(ctx, "SELECT "+fitSelection+" FROM "+schema.FitsTable+" WHERE fit = $1", func(row engine.Row) error {
		fit = &Fit{Name: name}
		return fit.scan(&cursor{Row: row})
	}, engine.TextValue(name))
	if err != nil {
		return nil, err
	}
	if fit == nil {
		return nil, unknownFit(ctx, conn, name)
	}
	err = conn.EachRow(ctx, "SELECT ordinal, result FROM "+schema.GroupsTable+current, func(row engine.Row) (err error) {
		*entry(&fit.Results, int(row.Int(0))), err = decodeResult(row.Bytes(1))
		return err
	}, engine.TextValue(name), engine.TextValue(fit.fingerprint))
	if err == nil && len(fit.Results) == 0 {
		err = changedMeanwhile(name)
	}
	return fit, err
}

const identityColumns = "fingerprint, features_key, design_key, data_hash, outdated"

func scanIdentity(c *cursor) identity {
	return identity{fingerprint: c.text(), featuresKey: c.text(), designKey: c.text(), dataHash: c.text(), Outdated: c.bool()}
}

const fitSelection = `model, dataset, features, memory, responses, dimensions, catdb_version, created_by, epoch_us(created_at), seconds,
	` + identityColumns + `, options`

func (f *Fit) scan(c *cursor) (err error) {
	f.Model, f.Dataset = c.text(), c.text()
	f.Origin = dataset.Origin{Features: c.text(), Memory: c.text(), Responses: c.text(), Dimensions: c.text()}
	f.Release, f.CreatedBy, f.CreatedAt, f.Seconds = c.text(), c.text(), time.UnixMicro(c.int()), c.float()
	f.identity = scanIdentity(c)
	if f.Options, err = tagged.Unmarshal[models.Options](c.bytes()); err != nil {
		return fmt.Errorf("the stored options of fit %q: %w", f.Name, err)
	}
	return nil
}

// storedResult is a result without its predictions, which are in the table of items unless they are densities.
type storedResult struct {
	Result  models.Result
	Failure string
}

func encodeResult(result models.Result, densities bool) []byte {
	stored := storedResult{Result: result}
	if !densities {
		stored.Result.LogP, stored.Result.HeldoutLogP = nil, nil
	}
	if result.Err != nil {
		stored.Failure = result.Err.Error()
	}
	return tagged.Marshal(stored)
}

func decodeResult(bytes []byte) (models.Result, error) {
	stored, err := tagged.Unmarshal[storedResult](bytes)
	if stored.Failure != "" {
		stored.Result.Err = errors.New(stored.Failure)
	}
	return stored.Result, err
}

// findIdentity is zero when there is no such fit.
func (s *Store) findIdentity(ctx context.Context, call Caller, name string) (id identity, err error) {
	switch fit, mayExist, _ := s.recent.find(name); {
	case call.InTransaction():
	case fit != nil:
		return fit.identity, nil
	case !mayExist:
		return id, nil
	}
	err = call.Conn().EachRow(ctx, "SELECT "+identityColumns+" FROM "+schema.FitsTable+" WHERE fit = "+engine.Literal(name), func(row engine.Row) error {
		id = scanIdentity(&cursor{Row: row})
		return nil
	})
	return id, err
}

func fitNames(ctx context.Context, conn *engine.Conn) (map[string]bool, error) {
	names := map[string]bool{}
	return names, conn.EachRow(ctx, "SELECT fit FROM "+schema.FitsTable, func(row engine.Row) error {
		names[row.Text(0)] = true
		return nil
	})
}

func unknownFit(ctx context.Context, conn *engine.Conn, name string) error {
	names, err := fitNames(ctx, conn)
	if err != nil {
		return err
	}
	return pgerr.New(pgerrcode.UndefinedObject, "%v", phrase.Unknown("fit", name, slices.Sorted(maps.Keys(names))))
}
