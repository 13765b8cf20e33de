package catalog

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"catdb/internal/pg/pgtypes"
)

// The rows of pg_catalog that describe schemas and relations.

func (o *objects) namespaceRows() []row {
	return each(o.namespaces, func(n *namespace) row {
		return row{"oid": n.oid, "nspname": listedName(n.name), "nspowner": n.owner}
	})
}

func (o *objects) classRows() []row {
	return each(o.relations, func(r *relation) row {
		return row{
			"oid": r.oid, "relname": r.name, "relnamespace": r.schema.oid, "relowner": r.schema.owner, "relkind": string(r.kind),
			"relam":          either(r.kind == table, heapOID, either(r.kind == index, btreeOID, 0)),
			"relpersistence": either(r.isTemporary(), "t", "p"),
			"relreplident":   either(r.kind == table, "d", "n"),
			"reltuples":      -1, "relispopulated": true, "relnatts": len(r.columns), "relchecks": r.count(check),
			"relhasindex": len(r.indexes) > 0, "relhasrules": r.kind == view, "relhastriggers": r.hasForeignKeys(),
		}
	})
}

func (r *relation) count(kind contype) (n int) {
	for _, c := range r.constraints {
		if c.kind == kind {
			n++
		}
	}
	return n
}

// hasForeignKeys stands for relhastriggers: psql looks for keys only in a table with triggers.
func (r *relation) hasForeignKeys() bool { return r.referenced || r.count(foreignKey) > 0 }

// perColumn builds a row for each column of the relations, but for those that give nil.
func perColumn(relations []*relation, build func(*relation, *column) row) (rows []row) {
	for _, r := range relations {
		for _, c := range r.columns {
			if built := build(r, c); built != nil {
				rows = append(rows, built)
			}
		}
	}
	return rows
}

// systemAttributes are most of pg_attribute, and never change.
var systemAttributes = sync.OnceValue(func() []row { return attributesOf(systemRelations().relations) })

func (o *objects) attributeRows() []row {
	return slices.Concat(systemAttributes(), attributesOf(o.relations[len(systemRelations().relations):]))
}

func attributesOf(relations []*relation) []row {
	return perColumn(relations, func(r *relation, c *column) row {
		return row{
			"attrelid": r.oid, "attname": c.Name, "attnum": c.number, "atttypmod": int(c.Type.Mod),
			"attndims": either(c.Type.IsArray(), 1, 0), "attnotnull": c.notNull, "atthasdef": c.defaultOID != 0,
			"attgenerated": either(c.generated, "s", ""), "attstattarget": -1, "attcacheoff": -1, "attislocal": true,
		}.with(typeStorage()[oid(c.Type.OID)])
	})
}

func (o *objects) defaultRows() []row {
	return perColumn(o.ofKind(table), func(r *relation, c *column) row {
		if c.defaultOID == 0 {
			return nil
		}
		return row{"oid": c.defaultOID, "adrelid": r.oid, "adnum": c.number, "adbin": c.expression}
	})
}

func (o *objects) dependencyRows() []row {
	return perColumn(o.ofKind(table), func(r *relation, c *column) row {
		if c.serial == nil {
			return nil
		}
		return row{"classid": classClassOID, "objid": c.serial.oid, "refclassid": classClassOID, "refobjid": r.oid, "refobjsubid": c.number, "deptype": "a"}
	})
}

func (o *objects) descriptionRows() (rows []row) {
	add := func(class, object oid, part int64, text string) {
		if text != "" {
			rows = append(rows, row{"classoid": class, "objoid": object, "objsubid": part, "description": text})
		}
	}
	for _, n := range o.namespaces {
		add(namespaceClassOID, n.oid, 0, schemaComments[n.name])
	}
	for _, r := range o.relations {
		add(classClassOID, r.oid, 0, r.comment)
		for _, c := range r.columns {
			add(classClassOID, r.oid, c.number, c.comment)
		}
	}
	for _, p := range o.procs {
		add(procClassOID, p.oid, 0, p.Summary)
	}
	return rows
}

func (o *objects) indexRows() []row {
	return each(o.ofKind(index), func(r *relation) row {
		var expressions []string
		for _, c := range r.columns {
			if c.expression != "" {
				expressions = append(expressions, c.expression)
			}
		}
		return row{
			"indexrelid": r.oid, "indrelid": r.index.table.oid, "indnatts": len(r.columns), "indnkeyatts": len(r.columns),
			"indisunique": r.index.unique, "indisprimary": r.index.primary,
			"indimmediate": true, "indisvalid": true, "indisready": true, "indislive": true,
			"indkey": r.index.keys, "indoption": make([]int64, len(r.columns)), "indexprs": orNull(strings.Join(expressions, ", ")),
			"indcollation": each(r.columns, func(c *column) oid { return builtinTypes()[oid(c.Type.OID)].oid("typcollation") }),
			"indclass":     each(r.columns, func(c *column) oid { return operatorClass(c.Type) }),
		}
	})
}

// operatorClass gives a type with no class of its own the one for text.
func operatorClass(t pgtypes.Type) oid {
	for _, class := range operatorClasses() {
		if class.oid("opcintype") == oid(t.OID) {
			return class.oid("oid")
		}
	}
	return operatorClass(pgtypes.Text)
}

func (o *objects) allConstraints() []*constraint {
	return each(slices.Sorted(maps.Keys(o.constraints)), func(id oid) *constraint { return o.constraints[id] })
}

func (o *objects) constraintRows() []row {
	return each(o.allConstraints(), func(c *constraint) row {
		built := row{
			"oid": c.oid, "conname": c.name, "connamespace": c.table.schema.oid, "contype": string(c.kind), "conrelid": c.table.oid,
			"conkey": columnNumbers(c.columns), "convalidated": true, "conislocal": true, "connoinherit": c.kind != check,
			"confupdtype": " ", "confdeltype": " ", "confmatchtype": " ",
		}
		switch c.kind {
		case check:
			return built.with(row{"conbin": c.expression})
		case foreignKey:
			return built.with(row{"conindid": c.target.index.oid, "confrelid": c.target.table.oid, "confkey": columnNumbers(c.targets),
				"confupdtype": "a", "confdeltype": "a", "confmatchtype": "s"})
		}
		return built.with(row{"conindid": c.index.oid})
	})
}

func (o *objects) sequenceRows() []row {
	return each(o.ofKind(sequence), func(r *relation) row {
		s := r.sequence
		return row{"seqrelid": r.oid, "seqtypid": oid(pgtypes.Int8.OID), "seqstart": s.start, "seqincrement": s.increment,
			"seqmax": s.max, "seqmin": s.min, "seqcache": 1, "seqcycle": s.cycles}
	})
}

func (o *objects) sequenceListRows() []row {
	return each(o.ofKind(sequence), func(r *relation) row {
		s := r.sequence
		return row{"schemaname": listedName(r.schema.name), "sequencename": r.name, "sequenceowner": o.roleName(r.schema.owner),
			"data_type": oid(pgtypes.Int8.OID), "start_value": s.start, "min_value": s.min, "max_value": s.max,
			"increment_by": s.increment, "cycle": s.cycles, "cache_size": 1}
	})
}

func (o *objects) tableListRows() []row {
	return each(o.ofKind(table), func(r *relation) row {
		return row{"schemaname": listedName(r.schema.name), "tablename": r.name, "tableowner": o.roleName(r.schema.owner),
			"hasindexes": len(r.indexes) > 0, "hasrules": false, "hastriggers": r.hasForeignKeys(), "rowsecurity": false}
	})
}

func (o *objects) viewListRows() []row {
	return each(o.ofKind(view), func(r *relation) row {
		return row{"schemaname": listedName(r.schema.name), "viewname": r.name, "viewowner": o.roleName(r.schema.owner), "definition": orNull(r.query)}
	})
}

func (o *objects) indexListRows() []row {
	return each(o.ofKind(index), func(r *relation) row {
		on := r.index.table
		return row{"schemaname": listedName(r.schema.name), "tablename": on.name, "indexname": r.name, "indexdef": r.indexDefinition(on.qualifiedName())}
	})
}

// statisticsRows leaves the counters NULL, since nothing counts scans and writes.
func (o *objects) statisticsRows() []row {
	return each(o.ofKind(table), func(r *relation) row {
		return row{"relid": r.oid, "schemaname": r.schema.name, "relname": r.name}
	})
}
