package store

import (
	"slices"
	"sync"
	"time"
)

const (
	maxRecentBytes = 128 << 20
	// A larger fit stays this long, since a scalar function asks for it once a chunk.
	largeFitStays = 10 * time.Second
)

// recent is what this process knows of the committed fits without asking DuckDB.
// No other process can write the file, and every change passes through [recent.change].
type recent struct {
	mu       sync.Mutex
	fits     []*Fit // the last used comes last
	bytes    int
	names    map[string]bool // has every committed name, and perhaps others
	changing map[string]int
	changes  int // counts those that have ended
}

// find returns a fit if it is held, and the moment to give to add.
func (r *recent) find(name string) (fit *Fit, mayExist bool, moment int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if fit = r.take(name); fit != nil {
		r.push(fit)
	}
	return fit, r.names[name], r.changes
}

// withFeatures returns a fit that has the features of that key, if one is held.
func (r *recent) withFeatures(key string) *Fit {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.fits, func(fit *Fit) bool { return fit.featuresKey == key }); i >= 0 {
		return r.fits[i]
	}
	return nil
}

// add holds a fit that was read after a moment, unless it may have changed since.
func (r *recent) add(fit *Fit, moment int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if moment != r.changes || r.changing[fit.Name] > 0 {
		return
	}
	r.take(fit.Name)
	r.push(fit)
	if r.trim(1); r.bytes > maxRecentBytes {
		time.AfterFunc(largeFitStays, r.dropLarge)
	}
}

// change forgets a fit until ended is called, once the change is committed or rolled back.
// ended takes the fit that is known to be committed, or nil.
func (r *recent) change(name string) (ended func(committed *Fit)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.take(name)
	r.names[name] = true
	r.changing[name]++
	return func(committed *Fit) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.changes++
		if r.changing[name]--; r.changing[name] == 0 {
			delete(r.changing, name)
		}
		if committed != nil && committed.bytes <= maxRecentBytes {
			r.push(committed)
			r.trim(0)
		}
	}
}

// dropped records that a name is free.
func (r *recent) dropped(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.names, name)
}

func (r *recent) dropLarge() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trim(0)
}

func (r *recent) trim(least int) {
	for len(r.fits) > least && r.bytes > maxRecentBytes {
		r.take(r.fits[0].Name)
	}
}

func (r *recent) push(fit *Fit) { r.fits, r.bytes = append(r.fits, fit), r.bytes+fit.bytes }

func (r *recent) take(name string) *Fit {
	i := slices.IndexFunc(r.fits, func(fit *Fit) bool { return fit.Name == name })
	if i < 0 {
		return nil
	}
	fit := r.fits[i]
	r.fits, r.bytes = slices.Delete(r.fits, i, i+1), r.bytes-fit.bytes
	return fit
}
