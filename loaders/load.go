// Package loaders turns files into the relations of a dataset.
//
// Files are read and checked in an engine of the load's own, written out as
// Parquet, and sent to the server with COPY in one transaction. So the server
// opens no path of the user's, and a load that fails changes nothing.
package loaders

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"catdb/internal/cell"
	"catdb/internal/phrase"
	"catdb/loaders/source"
	"catdb/schema"
)

// Table is the kind for files outside the dataset contract.
const Table = "table"

// Mode says what to do with a table that exists.
type Mode int

// The modes. Create refuses to touch an existing table.
const (
	Create Mode = iota
	Replace
	Append
)

// Request is one table to load. Its fields are the flags of catdb load.
type Request struct {
	Kind string
	// Files are paths, patterns or folders.
	Files []string
	// As names the table. By default the kind does, or for [Table] the first file.
	As string
	// Map holds entries such as "stimulus=image", "stimulus=subject+token" or "participant=file:sub-{}_*".
	Map []string
	// Where is a condition in DuckDB's SQL on the file's columns.
	Where string
	// IDs is a file that names the rows of a matrix.
	IDs string
	// Wide holds patterns for the headers of counts, such as "Cat-{response}".
	Wide []string
	// Drop and Text name columns to leave out, and to store as text.
	Drop, Text []string
	// Missing holds cells that are missing in every column, ids included.
	Missing []string
	// Yes and No replace the usual spellings of the answers in trials.
	Yes, No []string
	// Decimal is "." or ",". The other may then group thousands.
	Decimal string
	// Size is what [Images] are resized to, such as "64" or "64x48".
	Size string
	source.Options
}

// kind is what a file can be loaded as.
type kind struct {
	name string
	// shape plans the columns that the kind gives a meaning.
	shape func(*plan, context.Context) error
	// inspect checks the staged rows, and adds to the summary.
	inspect func(*staged, context.Context) error
}

// kinds is in the order that a folder loads: what names categories and stimuli comes first.
var kinds = []kind{
	{schema.Features, (*plan).features, (*staged).inspectFeatures},
	{schema.Exemplars, (*plan).memory, (*staged).inspectMemory},
	{schema.Labels, (*plan).memory, (*staged).inspectMemory},
	{schema.Judgments, (*plan).judgments, (*staged).inspectJudgments},
	{schema.Trials, (*plan).trials, (*staged).inspectTrials},
	{schema.Pairs, (*plan).pairs, (*staged).inspectPairs},
	{name: Images}, // stored by loadImages
	{Table, (*plan).table, func(*staged, context.Context) error { return nil }},
}

// Kinds lists the kinds by name.
func Kinds() []string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = kind.name
	}
	return names
}

func findKind(name string) (kind, error) {
	at := slices.Index(Kinds(), name)
	if at < 0 {
		return kind{}, phrase.Unknown("kind", name, Kinds())
	}
	return kinds[at], nil
}

// Batch is requests whose files are being read.
type Batch struct {
	requests []Request
	stop     context.CancelFunc
	// read waits for a workspace for each request, or for those before the first that fails.
	read func() ([]*workspace, error)
}

// Read starts on the files, which can go on while the caller opens the database.
func Read(ctx context.Context, requests ...Request) *Batch {
	ctx, stop := context.WithCancel(ctx)
	b := &Batch{requests: requests, stop: stop}
	b.read = sync.OnceValues(func() (read []*workspace, err error) {
		for i := 0; i < len(requests) && !b.isImages(); i++ {
			w, err := readRequest(ctx, requests[i])
			if err != nil {
				return read, err
			}
			read = append(read, w)
		}
		return read, nil
	})
	go b.read() //nolint:errcheck // Store asks again
	return b
}

func (b *Batch) isImages() bool { return len(b.requests) == 1 && b.requests[0].Kind == Images }

// Close removes the temporary files.
func (b *Batch) Close() (err error) {
	b.stop()
	read, _ := b.read()
	for _, w := range read {
		err = errors.Join(err, w.close())
	}
	return err
}

// Store puts all the tables in a dataset, or none of them.
func (b *Batch) Store(ctx context.Context, conn *pgx.Conn, dataset string, mode Mode) (summaries []Summary, err error) {
	if err := schema.CheckDatasetName(dataset); err != nil {
		return nil, err
	}
	target, err := survey(ctx, conn, dataset)
	if err != nil {
		return nil, err
	}
	if b.isImages() {
		return target.loadImages(ctx, b.requests[0], mode)
	}
	for _, request := range b.requests {
		if err := target.checkFree(request.tableName(), mode); err != nil {
			return nil, err
		}
	}
	read, err := b.read()
	if err != nil {
		return nil, err
	}
	for _, w := range read {
		table := target.newTable(w)
		if mode == Append {
			table.storedTypes = target.types[w.tableName()]
		}
		if err := table.fill(ctx); err != nil {
			return nil, err
		}
		target.staged = append(target.staged, table)
	}
	if err := target.store(ctx, mode); err != nil {
		return nil, err
	}
	for _, table := range target.staged {
		summaries = append(summaries, table.summary)
	}
	return summaries, nil
}

func (r Request) tableName() string {
	switch {
	case r.As != "":
		return r.As
	case r.Kind != Table || len(r.Files) == 0:
		return r.Kind
	}
	stem, _ := source.Split(r.Files[0])
	return cell.Name(stem)
}
