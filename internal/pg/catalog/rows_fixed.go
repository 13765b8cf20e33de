package catalog

import (
	"maps"
	"slices"
	"sync"

	"catdb/engine"
)

// The rows of pg_catalog that are the same in every database.

const utf8Encoding = 6

func accessMethodRows(*objects) []row {
	return []row{{"oid": heapOID, "amname": "heap", "amtype": "t"}, {"oid": btreeOID, "amname": "btree", "amtype": "i"}}
}

func collationRows(*objects) []row {
	collation := func(id oid, name, provider string) row {
		return row{"oid": id, "collname": name, "collnamespace": pgCatalogOID, "collowner": adminOID,
			"collprovider": provider, "collisdeterministic": true, "collencoding": -1}
	}
	return []row{collation(100, "default", "d"), collation(950, "C", "c"), collation(951, "POSIX", "c")}
}

func databaseRows(*objects) []row {
	return []row{{"oid": databaseOID, "datname": engine.Catalog, "datdba": adminOID, "encoding": utf8Encoding, "datlocprovider": "c",
		"datallowconn": true, "datconnlimit": -1, "dattablespace": tablespaceOID, "datcollate": "C", "datctype": "C.UTF-8"}}
}

func languageRows(*objects) []row {
	return []row{{"oid": internalLanguageOID, "lanname": "internal", "lanowner": adminOID}}
}

func tablespaceRows(*objects) []row {
	return []row{{"oid": tablespaceOID, "spcname": "pg_default", "spcowner": adminOID}}
}

func operatorClassRows(*objects) []row {
	return each(operatorClasses(), func(line record) row {
		return systemRow("pg_opclass", line).with(row{"opcmethod": btreeOID, "opcnamespace": pgCatalogOID, "opcowner": adminOID, "opcdefault": true})
	})
}

func typeRows(*objects) []row {
	return each(slices.Sorted(maps.Keys(builtinTypes())), func(id oid) row {
		return systemRow("pg_type", builtinTypes()[id]).with(row{"typnamespace": pgCatalogOID, "typowner": adminOID, "typisdefined": true, "typtypmod": -1})
	})
}

// typeStorage holds the cells of pg_attribute that follow from a column's type.
var typeStorage = sync.OnceValue(func() map[oid]row {
	storage := map[oid]row{}
	for id, t := range builtinTypes() {
		storage[id] = row{"atttypid": id, "attlen": t.oid("typlen"), "attbyval": t["typbyval"] == "t", "attalign": t["typalign"],
			"attstorage": t["typstorage"], "attcollation": t.oid("typcollation")}
	}
	return storage
})

func keywordRows() []row {
	categories := map[string]string{"U": "unreserved", "C": "unreserved (cannot be function or type name)",
		"T": "reserved (can be function or type name)", "R": "reserved"}
	return each(keywords(), func(k record) row {
		return row{"word": k["word"], "catcode": k["catcode"], "barelabel": k["barelabel"] == "t", "catdesc": categories[k["catcode"]]}
	})
}

func settingRow(s Setting) row {
	return row{"name": s.Name, "setting": s.Value, "reset_val": s.Reset, "vartype": "string", "context": "user", "pending_restart": false}
}
