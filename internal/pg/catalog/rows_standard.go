package catalog

import (
	"fmt"
	"slices"
	"strconv"

	"catdb/engine"
	"catdb/internal/pg/pgtypes"
)

// The rows of information_schema.

func yesOrNo(yes bool) string { return either(yes, "YES", "NO") }

// named gives the three cells by which the standard names a thing.
func named(prefix string, schema *namespace, name string) row {
	return row{prefix + "_catalog": engine.Catalog, prefix + "_schema": listedName(schema.name), prefix + "_name": name}
}

func (r *relation) tableCells() row { return named("table", r.schema, r.name) }

func (c *constraint) nameCells() row { return named("constraint", c.table.schema, c.name) }

func catalogNameRows(*objects) []row { return []row{{"catalog_name": engine.Catalog}} }

func characterSetRows(*objects) []row {
	return []row{{"character_set_name": "UTF8", "character_repertoire": "UCS", "form_of_use": "UTF8"}}
}

func (o *objects) schemaRows() []row {
	return each(o.namespaces, func(n *namespace) row {
		return row{"catalog_name": engine.Catalog, "schema_name": listedName(n.name), "schema_owner": o.roleName(n.owner)}
	})
}

func (o *objects) tableRows() []row {
	return each(o.ofKind(table, view), func(r *relation) row {
		kind := either(r.isTemporary(), "LOCAL TEMPORARY", either(r.kind == view, "VIEW", "BASE TABLE"))
		return r.tableCells().with(row{"table_type": kind, "is_insertable_into": yesOrNo(r.isWritable()), "is_typed": "NO"})
	})
}

func (o *objects) viewRows() []row {
	return each(o.ofKind(view), func(r *relation) row {
		return r.tableCells().with(row{"view_definition": orNull(r.query), "check_option": "NONE", "is_updatable": "NO", "is_insertable_into": "NO",
			"is_trigger_updatable": "NO", "is_trigger_deletable": "NO", "is_trigger_insertable_into": "NO"})
	})
}

func (o *objects) columnRows() []row {
	return perColumn(o.ofKind(table, view), func(r *relation, c *column) row {
		return row{
			"column_name": c.Name, "ordinal_position": c.number, "dtd_identifier": strconv.FormatInt(c.number, 10),
			"is_nullable": yesOrNo(!c.notNull), "is_self_referencing": "NO", "is_identity": "NO", "identity_cycle": "NO",
			"is_generated": either(c.generated, "ALWAYS", "NEVER"), "is_updatable": yesOrNo(r.isWritable()),
			either(c.generated, "generation_expression", "column_default"): orNull(c.expression),
		}.with(r.tableCells()).with(typeCells(c.Type, "udt")).with(sizeCells(c.Type))
	})
}

func typeCells(t pgtypes.Type, prefix string) row {
	return named(prefix, pgCatalogNamespace, t.Info().Name).with(row{"data_type": either(t.IsArray(), "ARRAY", t.Bare().String())})
}

func sizeCells(t pgtypes.Type) row {
	const longestText, bytesPerCharacter = 1 << 30, 4
	switch t.Bare() {
	case pgtypes.Int2, pgtypes.Int4, pgtypes.Int8:
		return row{"numeric_precision": 8 * int(t.Info().Length), "numeric_precision_radix": 2, "numeric_scale": 0}
	case pgtypes.Float4, pgtypes.Float8:
		return row{"numeric_precision": either(t.Is(pgtypes.Float4), 24, 53), "numeric_precision_radix": 2}
	case pgtypes.Numeric:
		if precision, scale, ok := t.PrecisionScale(); ok {
			return row{"numeric_precision": precision, "numeric_precision_radix": 10, "numeric_scale": scale}
		}
		return row{"numeric_precision_radix": 10}
	case pgtypes.Text, pgtypes.Varchar, pgtypes.BPChar:
		if length, ok := t.MaxLength(); ok {
			return row{"character_maximum_length": length, "character_octet_length": bytesPerCharacter * length}
		}
		return row{"character_octet_length": longestText}
	case pgtypes.Date:
		return row{"datetime_precision": 0}
	case pgtypes.Time, pgtypes.Timetz, pgtypes.Timestamp, pgtypes.Timestamptz, pgtypes.Interval:
		decimals, declared := t.Decimals()
		return row{"datetime_precision": either(declared, decimals, 6)}
	}
	return nil
}

func (o *objects) standardSequenceRows() []row {
	return each(o.ofKind(sequence), func(r *relation) row {
		s := r.sequence
		return named("sequence", r.schema, r.name).with(sizeCells(pgtypes.Int8)).with(row{"data_type": "bigint", "start_value": fmt.Sprint(s.start),
			"minimum_value": fmt.Sprint(s.min), "maximum_value": fmt.Sprint(s.max), "increment": fmt.Sprint(s.increment), "cycle_option": yesOrNo(s.cycles)})
	})
}

func (o *objects) constraintsOfKind(kinds ...contype) []*constraint {
	return slices.DeleteFunc(o.allConstraints(), func(c *constraint) bool { return !slices.Contains(kinds, c.kind) })
}

func (o *objects) tableConstraintRows() []row {
	return each(o.allConstraints(), func(c *constraint) row {
		return c.nameCells().with(c.table.tableCells()).with(row{"constraint_type": constraintWords[c.kind],
			"is_deferrable": "NO", "initially_deferred": "NO", "enforced": "YES", "nulls_distinct": orNull(either(c.kind == unique, "YES", ""))})
	})
}

func (o *objects) checkConstraintRows() []row {
	return each(o.constraintsOfKind(check), func(c *constraint) row { return c.nameCells().with(row{"check_clause": "(" + c.expression + ")"}) })
}

func (o *objects) referenceRows() []row {
	return each(o.constraintsOfKind(foreignKey), func(c *constraint) row {
		return c.nameCells().with(named("unique_constraint", c.table.schema, c.target.name)).
			with(row{"match_option": "NONE", "update_rule": "NO ACTION", "delete_rule": "NO ACTION"})
	})
}

func (o *objects) keyColumnRows() (rows []row) {
	for _, c := range o.constraintsOfKind(primaryKey, unique, foreignKey) {
		for i, column := range c.columns {
			built := c.nameCells().with(c.table.tableCells()).with(row{"column_name": column.Name, "ordinal_position": i + 1})
			if c.kind == foreignKey {
				built["position_in_unique_constraint"] = slices.Index(c.target.columns, c.targets[i]) + 1
			}
			rows = append(rows, built)
		}
	}
	return rows
}

func (o *objects) constraintColumnRows() (rows []row) {
	for _, c := range o.allConstraints() {
		on, columns := c.table, c.columns
		if c.kind == foreignKey {
			on, columns = c.target.table, c.targets
		}
		for _, column := range columns {
			rows = append(rows, c.nameCells().with(on.tableCells()).with(row{"column_name": column.Name}))
		}
	}
	return rows
}

func (o *objects) grantRows() (rows []row) {
	for _, r := range o.ofKind(table, view) {
		for _, grantee := range o.roles {
			for _, privilege := range tablePrivileges {
				if grantee.mayUseRelation(r, privilege) {
					rows = append(rows, r.tableCells().with(row{"grantor": admin, "grantee": grantee.Name, "privilege_type": privilege,
						"is_grantable": "NO", "with_hierarchy": yesOrNo(privilege == "SELECT")}))
				}
			}
		}
	}
	return rows
}

func (p *proc) specificCells() row {
	return named("specific", p.schema, fmt.Sprint(p.Name, "_", p.oid))
}

func (o *objects) routineRows() []row {
	return each(o.procs, func(p *proc) row {
		return p.specificCells().with(named("routine", p.schema, p.Name)).with(typeCells(p.Returns, "type_udt")).
			with(row{"routine_type": "FUNCTION", "routine_body": "EXTERNAL", "external_language": "INTERNAL", "security_type": "INVOKER"})
	})
}

func (o *objects) parameterRows() (rows []row) {
	for _, p := range o.procs {
		for i, a := range p.allArguments() {
			rows = append(rows, p.specificCells().with(typeCells(a.Type, "udt")).with(row{"ordinal_position": i + 1,
				"parameter_mode": either(i < len(p.Arguments), "IN", "OUT"), "parameter_name": orNull(a.Name), "parameter_default": orNull(a.Default)}))
		}
	}
	return rows
}
