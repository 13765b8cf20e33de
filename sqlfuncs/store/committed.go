package store

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/pgerr"
)

// A few fits stay decoded for a while, since a scalar function asks once a chunk.
const (
	mostCached = 8
	cachedFor  = 10 * time.Second
)

type cache struct {
	mu   sync.Mutex
	fits map[string]*Fit
}

// Committed returns the latest committed fit of a name, for code that has no
// connection, such as a scalar function. Callers must not change it.
func (s *Store) Committed(ctx context.Context, name string) (fit *Fit, err error) {
	s.mu.Lock()
	uncommitted := s.reserved[name] != nil && s.reserved[name].uncommitted
	s.mu.Unlock()
	// The caller may be that very transaction, and would be answered from the old fit.
	if uncommitted {
		return nil, pgerr.New(pgerrcode.LockNotAvailable, "fit %q was changed in a transaction that is still open", name).
			WithHint("COMMIT first, or use predict().")
	}
	err = s.blobs.connected(func(conn *engine.Conn) error {
		id, err := findIdentity(ctx, conn, name)
		if err != nil {
			return err
		}
		if fit = s.cache.get(name); fit != nil && fit.identity == id {
			return nil
		}
		if fit, err = s.Load(ctx, conn, name); err == nil {
			s.cache.add(fit)
		}
		return err
	})
	return fit, err
}

func (c *cache) get(name string) *Fit {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.fits[name]
}

func (c *cache) add(fit *Fit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fits == nil {
		time.AfterFunc(cachedFor, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.fits = nil
		})
	}
	if c.fits == nil || len(c.fits) == mostCached {
		c.fits = map[string]*Fit{}
	}
	c.fits[fit.Name] = fit
}
