set time zone 'Europe/Berlin'
create table t (id integer primary key, subj text not null, cond text, rt double precision, correct boolean, pay numeric(6,2), seen_at timestamptz, run_on date, small smallint, big bigint, weight real, tags text[], lags integer[], doc jsonb, took interval, at_local timestamp)
insert into t values (1, 's1', 'easy', 0.5, true, 1.25, '2024-01-15 10:00:00+00', '2024-01-15', 3, 10000000000, 0.1, '{a,b}', '{1,2,3}', '{"k": 1, "list": [1, 2.50]}', '1 day 02:00:00', '2024-01-15 10:00:01.5')
insert into t values (2, 's1', 'Hard', 0.75, false, 2.50, '2024-01-31 23:30:00+00', '2024-01-31', -7, -3, 2.5, '{"b c",NULL}', '{2,NULL}', '{"k": "two", "o": {"p": null}}', '-3 hours', '2023-12-31 23:59:59')
insert into t values (3, 's2', 'é_%', -0.25, true, 0.10, '2024-03-31 01:15:00+00', '2024-02-29', 0, 7, -1.5, '{}', '{}', '[1, "a", true]', '1 year 2 mons 3 days', '2000-02-29 00:00:00')
insert into t values (4, 's2', '', 1.5, true, -3.05, '2024-10-27 00:30:00+00', '1999-12-31', 100, 0, 1000, '{x}', '{5}', 'null', '0', '1969-07-20 20:17:40')
insert into t (id, subj) values (5, 's3')
create table u (id integer, t_id integer, note text)
insert into u values (1, 1, 'one'), (2, 1, 'two'), (3, 4, null), (9, null, 'none')
