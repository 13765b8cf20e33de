package tests

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"catdb/internal/testenv"
	"catdb/internal/testenv/postgres"
)

var (
	runningPostgres *postgres.Server // stopped by TestMain
	postgresCount   atomic.Int32

	startPostgresOnce = sync.OnceValue(func() (err error) {
		runningPostgres, err = postgres.Start()
		return err
	})
)

// connectPostgres connects to a new, empty database in a real PostgreSQL that the run's tests share.
func connectPostgres(t testing.TB) *pgx.Conn {
	t.Helper()
	if err := startPostgresOnce(); errors.Is(err, postgres.ErrNotInstalled) {
		testenv.Missing(t, "PostgreSQL")
	} else if err != nil {
		t.Fatal(err)
	}
	config, err := pgx.ParseConfig(runningPostgres.URL)
	if err != nil {
		t.Fatal(err)
	}
	name := fmt.Sprint("test", postgresCount.Add(1))
	mustExec(t, connectWith(t, config), "CREATE DATABASE "+name)
	config.Database = name
	return connectWith(t, config)
}
