CREATE SCHEMA lab;
CREATE SCHEMA "Odd Name";
SET search_path = lab;
CREATE TABLE people (id integer PRIMARY KEY, code text NOT NULL UNIQUE, age smallint CHECK (age > 17), pay numeric(6,2), joined date);
CREATE TABLE trials (
  trial bigserial, person integer REFERENCES people (id), rt double precision, correct boolean DEFAULT true, repeats integer DEFAULT 3,
  seen_at timestamptz, features real[], "Key Press" text, PRIMARY KEY (person, trial)
);
CREATE TABLE kinds (
  a bigint, b numeric, c time, d timestamp, e interval, f uuid, g bytea, h jsonb, i text[],
  j varchar(8) DEFAULT 'it''s', k bigint DEFAULT 0, l date DEFAULT '2024-01-01', m float DEFAULT 0.5, n timestamptz DEFAULT now()
);
CREATE TABLE "Odd Name"."select" ("a""b" integer PRIMARY KEY);
CREATE INDEX trials_by_time ON trials (seen_at, "Key Press");
CREATE VIEW slow AS SELECT person, rt FROM trials WHERE rt > 2;
CREATE SEQUENCE counter START 5 INCREMENT 2;
COMMENT ON TABLE trials IS 'one row a trial';
COMMENT ON COLUMN trials.rt IS 'seconds';
COMMENT ON VIEW slow IS 'it''s slow';
