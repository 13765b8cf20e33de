package tests

import "testing"

func TestNowStandsStillInATransaction(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, "CREATE TABLE log (at timestamptz)")
	prepared := func() (now string) {
		if err := conn.QueryRow(t.Context(), "SELECT current_timestamp::text").Scan(&now); err != nil {
			t.Fatal(err)
		}
		return now
	}
	seen := map[string]bool{prepared(): true}
	for _, start := range []string{"BEGIN", "BEGIN", "BEGIN; DELETE FROM log"} {
		mustExec(t, conn, start)
		now := prepared()
		if seen[now] {
			t.Errorf("%s kept the time of an earlier transaction", start)
		}
		seen[now] = true
		wantText(t, conn, "SELECT now()::text", now)
		wantText(t, conn, "INSERT INTO log VALUES (now()) RETURNING at::text", now)
		if later := prepared(); later != now {
			t.Errorf("after %s, the time went from %s to %s", start, now, later)
		}
		mustExec(t, conn, "COMMIT")
	}
	if seen[prepared()] {
		t.Error("the time stood still after COMMIT")
	}
}
