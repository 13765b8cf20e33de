package catalog

import (
	"fmt"
	"hash/fnv"
	"math"
	"slices"
	"strings"
	"sync"

	"catdb/internal/pg/dialect"
)

type oid = int64

// The OIDs that PostgreSQL fixes, and that clients may hold as constants.
const (
	pgCatalogOID         oid = 11
	publicOID            oid = 2200
	informationSchemaOID oid = 13000
	adminOID             oid = 10
	heapOID              oid = 2
	btreeOID             oid = 403
	internalLanguageOID  oid = 12
	tablespaceOID        oid = 1663
	classClassOID        oid = 1259
	procClassOID         oid = 1255
	namespaceClassOID    oid = 2615
	databaseOID          oid = 16384
	firstFreeOID         oid = 16385
)

// relkind is a value of pg_class.relkind.
type relkind string

const (
	table    relkind = "r"
	view     relkind = "v"
	sequence relkind = "S"
	index    relkind = "i"
)

// contype is a value of pg_constraint.contype.
type contype string

const (
	primaryKey contype = "p"
	unique     contype = "u"
	foreignKey contype = "f"
	check      contype = "c"
)

type namespace struct {
	oid, owner oid
	name       string
}

type relation struct {
	oid         oid
	schema      *namespace
	name        string
	kind        relkind
	comment     string
	columns     []*column
	constraints []*constraint
	indexes     []*relation
	referenced  bool // by a foreign key

	query    string    // of a view
	index    indexInfo // of an index
	sequence sequenceInfo
}

type column struct {
	dialect.Column
	number    int64
	notNull   bool
	comment   string
	generated bool
	// expression is the default, or what a generated column computes.
	expression string
	defaultOID oid
	serial     *relation // the sequence that the default draws from
}

type indexInfo struct {
	table           *relation
	unique, primary bool
	keys            []int64 // column numbers, with 0 for an expression
}

type sequenceInfo struct {
	start, min, max, increment int64
	cycles                     bool
}

type constraint struct {
	oid        oid
	name       string
	kind       contype
	table      *relation
	columns    []*column
	index      *relation   // of a key
	expression string      // of a check
	target     *constraint // the key that a foreign key refers to
	targets    []*column
}

// relationSet finds relations by name and by OID.
type relationSet struct {
	relations []*relation
	byName    map[dialect.RelationName]*relation
	byOID     map[oid]*relation
}

func newRelationSet() relationSet {
	return relationSet{byName: map[dialect.RelationName]*relation{}, byOID: map[oid]*relation{}}
}

func (s *relationSet) add(r *relation) *relation {
	s.relations = append(s.relations, r)
	s.byName[dialect.RelationName{Schema: r.schema.name, Name: r.name}], s.byOID[r.oid] = r, r
	return r
}

// objects describes all that a snapshot holds, with the system's own relations.
// It does not change once it is read.
type objects struct {
	relationSet
	namespaces  []*namespace
	constraints map[oid]*constraint
	roles       []*role
	procs       []*proc // catdb's own
	taken       map[oid]bool
	frames      sync.Map // *relation → *engine.Frame
}

// newOID derives an OID from a name, so that it outlasts changes and restarts.
// It fits the signed integers in which some clients keep it.
func (o *objects) newOID(parts ...string) oid {
	hash := fnv.New32a()
	hash.Write([]byte(strings.Join(parts, "\x00")))
	for n := oid(hash.Sum32()); ; n++ {
		if id := firstFreeOID + n%(math.MaxInt32-firstFreeOID); !o.taken[id] {
			o.taken[id] = true
			return id
		}
	}
}

func (o *objects) namespace(name string) *namespace {
	return find(o.namespaces, func(n *namespace) bool { return n.name == innerName(name) })
}

func (o *objects) namespaceByOID(id oid) *namespace {
	return find(o.namespaces, func(n *namespace) bool { return n.oid == id })
}

// ofKind lists the relations of some kinds.
func (o *objects) ofKind(kinds ...relkind) []*relation {
	return slices.DeleteFunc(slices.Clone(o.relations), func(r *relation) bool { return !slices.Contains(kinds, r.kind) })
}

func (r *relation) addColumn(c column) *column {
	c.number = int64(len(r.columns) + 1)
	r.columns = append(r.columns, &c)
	return &c
}

func (r *relation) column(name string) *column {
	return find(r.columns, func(c *column) bool { return c.Name == name })
}

// columnAt returns a column by its number, or nil.
func (r *relation) columnAt(number int64) *column {
	if r == nil || number < 1 || number > int64(len(r.columns)) {
		return nil
	}
	return r.columns[number-1]
}

func (r *relation) dialectColumns() []dialect.Column {
	return each(r.columns, func(c *column) dialect.Column { return c.Column })
}

func (r *relation) isTemporary() bool { return r.schema.name == dialect.TempSchema }

// freeName adds a number to a name until it is not in use, as PostgreSQL does.
func freeName(name string, used func(string) bool) string {
	free := name
	for n := 1; used(free); n++ {
		free = fmt.Sprint(name, n)
	}
	return free
}

func columnNames(columns []*column) []string {
	return each(columns, func(c *column) string { return c.Name })
}

func columnNumbers(columns []*column) []int64 {
	return each(columns, func(c *column) int64 { return c.number })
}

func find[T any](items []*T, matches func(*T) bool) *T {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return items[i]
	}
	return nil
}

func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
