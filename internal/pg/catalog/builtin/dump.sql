-- Writes the CSV files in this folder, which hold the names, OIDs and signatures of PostgreSQL 15 (PostgreSQL License).
-- Run it here, against an empty PostgreSQL 15: psql -f dump.sql
\pset format csv
\pset null '\\N'

\o relations.csv
SELECT c.oid, c.relnamespace::regnamespace AS schema, c.relname AS name, c.relkind AS kind,
       string_agg(a.attname || ':' || coalesce(nullif(t.typbasetype, 0), t.oid) || CASE WHEN a.attnotnull THEN '!' ELSE '' END,
                  ' ' ORDER BY a.attnum) AS columns
FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 JOIN pg_type t ON t.oid = a.atttypid
WHERE c.oid < 16384 AND c.relkind IN ('r', 'v') AND c.relname !~ '^_pg'
GROUP BY c.oid ORDER BY c.oid;

\o pg_type.csv
SELECT oid, typname, typlen, typbyval, typtype, typcategory, typispreferred, typdelim,
       typsubscript::oid, typelem, typarray, typinput::oid, typoutput::oid, typreceive::oid, typsend::oid,
       typalign, typstorage, typcollation
FROM pg_type t
WHERE typnamespace = 11 AND NOT EXISTS (SELECT FROM pg_type e WHERE e.oid IN (t.oid, t.typelem) AND e.typtype IN ('c', 'r', 'm'))
ORDER BY oid;

\o pg_proc.csv
SELECT oid, proname, prokind, provolatile, proretset, prorettype, provariadic, proargtypes
FROM pg_proc p
WHERE pronamespace = 11 AND (
        oid IN (SELECT unnest(ARRAY[typinput, typoutput, typreceive, typsend, typsubscript]) FROM pg_type)
        OR NOT 'internal'::regtype = ANY (proargtypes || prorettype)
           AND coalesce(obj_description(oid, 'pg_proc'), '') !~ '^(implementation of|aggregate|I/O|less-equal|hash)')
ORDER BY oid;

\o pg_opclass.csv
SELECT c.oid, opcname, opcfamily, opcintype FROM pg_opclass c WHERE opcmethod = 403 AND opcdefault ORDER BY oid;

\o keywords.csv
SELECT word, catcode, barelabel FROM pg_get_keywords();
