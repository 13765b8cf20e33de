package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"catdb/internal/testenv"
)

// TestSlurm runs itself again beside a Slurm of its own.
func TestSlurm(t *testing.T) {
	if os.Getenv("CATDB_IN_NAMESPACE") != "" {
		testOnSlurm(t)
		return
	}
	for _, program := range []string{"sbatch", "slurmctld", "slurmd", "munged", "unshare", "ip"} {
		testenv.Program(t, program)
	}
	if os.Geteuid() != 0 {
		testenv.Missing(t, "root, to start Slurm")
	}
	inner := exec.CommandContext(t.Context(), filepath.Join(testenv.Root(), "internal", "testenv", "with-slurm"), os.Args[0], "-test.run=^TestSlurm$", "-test.v")
	if output, err := inner.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: TestSlurm") {
		t.Fatalf("%v\n%s", err, output)
	}
}

func (s shell) awaitStatus(folder, want string) {
	s.t.Helper()
	var status string
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if status = s.run("cluster", "status", folder); strings.Contains(status, want) {
			return
		}
	}
	log, _ := os.ReadFile(filepath.Join(s.folder, folder, "logs", "1.log"))
	s.t.Fatalf("the status never had %q:\n%s%s", want, status, log)
}

// forget gives a job a name that Slurm does not know, as it will not some minutes after the job's end.
func (s shell) forget(folder string) {
	s.t.Helper()
	manifest, err := os.ReadFile(filepath.Join(s.folder, folder, "job.json"))
	if err != nil {
		s.t.Fatal(err)
	}
	s.write(filepath.Join(folder, "job.json"), strings.Replace(string(manifest), `"catdb-`, `"forgotten-`, 1))
}

// statusAsNobody asks about a copy of a job, since Slurm hides nothing from root.
func (s shell) statusAsNobody(folder string) string {
	s.t.Helper()
	const script = `copy=$(mktemp -d) && cp "$1/job.json" "$1/catdb" "$copy" && chown -R nobody "$copy" &&
		runuser -u nobody -- "$copy/catdb" cluster status "$copy"; rm -r "$copy"`
	return slurmOutput(s.t, "sh", "-c", script, "sh", filepath.Join(s.folder, folder))
}

// differences counts the rows that only one of two queries has.
func differences(a, b string) string {
	return fmt.Sprintf("SELECT count(*), (SELECT count(*) > 0 FROM (%[1]s) a) FROM ((%[1]s EXCEPT ALL %[2]s) UNION ALL (%[2]s EXCEPT ALL %[1]s)) d", a, b)
}

func testOnSlurm(t *testing.T) {
	s := newShell(t)
	s.env = []string{"SQUEUE_PARTITION=main", "SQUEUE_USERS=daemon", "SCANCEL_PARTITION=main", "SCANCEL_STATE=RUNNING"}
	s.run("sql", "-c", `
		CREATE TABLE features AS SELECT i AS stimulus, i AS x, i * i % 5 AS y FROM generate_series(1, 6) i;
		CREATE TABLE exemplars AS SELECT stimulus, x < 4 AS category FROM features;
		CREATE TABLE judgments AS SELECT person, stimulus, CASE WHEN person < 7 THEN (x * 3 + trial * person % 7 < 14) END AS response
		FROM generate_series(1, 7) person, generate_series(1, 20) trial, features;
		SELECT * FROM fit('here', model => 'gcm', group_by => 'person', folds => 2);
		SELECT * FROM fit('rival', model => 'prototype', group_by => 'person')`)

	// Names stay text, and the tasks that Slurm ends are the only ones to run again.
	const folder = `it's $(touch "oops") %a; x`
	s.prints("tasks 1-4 of 4", "cluster", "submit", folder, "--tasks", "4", "--partition", "held", "--time", "5", "--mem", "500M", "--account", "a b",
		"--sbatch=--comment=$(touch oops)", "-c",
		"SELECT * FROM fit('$(there)', model => 'gcm', group_by => 'person', folds => 2)")
	s.awaitStatus(folder, "pending: 1-4")
	s.prints("every task is done, queued or running", "cluster", "submit", folder)
	if status := s.statusAsNobody(folder); !strings.Contains(status, "pending: 1-4") {
		t.Errorf("in a hidden partition the status is\n%s", status)
	}
	queued := strings.Fields(slurmOutput(t, "squeue", "--noheader", "--all", "--format=%F %P %l %m %a %k"))
	if got := strings.Join(queued[1:], " "); got != "held 5:00 500M a b $(touch oops)" {
		t.Errorf("Slurm was asked for %q", got)
	}
	for _, task := range []string{"2", "3"} { // each waits for a reader of its log
		if err := syscall.Mkfifo(filepath.Join(s.folder, folder, "logs", task+".log"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	slurmOutput(t, "scontrol", "update", "JobId="+queued[0], "Partition=main")
	s.awaitStatus(folder, "done: 1,4\nrunning: 2-3")
	slurmOutput(t, "scancel", queued[0]+"_2")
	// A limit is at least a minute, and Slurm looks twice a minute. This brings task 3's forward.
	slurmOutput(t, "scontrol", "update", "JobId="+queued[0]+"_3", "EndTime=now+1")
	s.awaitStatus(folder, "2 of 4 tasks are done\ncancelled: 2\ndone: 1,4\ntimeout: 3")
	s.fails("no result of tasks 2-3", "cluster", "collect", folder)
	s.forget(folder)
	s.prints("done: 1,4\nmissing: 2\ntimeout: 3", "cluster", "status", folder)
	for _, task := range []string{"2", "3"} {
		if err := os.Remove(filepath.Join(s.folder, folder, "logs", task+".log")); err != nil {
			t.Fatal(err)
		}
	}
	s.prints("tasks 2-3 of 4", "cluster", "submit", folder, "--partition", "main")

	const recovery, intervals = "SELECT * FROM recover(ARRAY['here', 'rival'], samples => 7)", "SELECT * FROM bootstrap('here', samples => 9)"
	s.run("cluster", "submit", "recovery", "--tasks", "2", "-c", recovery)
	s.run("cluster", "submit", "intervals", "--tasks", "4", "-c", "CREATE TABLE intervals AS "+intervals)
	for job, tasks := range map[string]int{folder: 4, "recovery": 2, "intervals": 4} {
		s.awaitStatus(job, fmt.Sprintf("%[1]d of %[1]d tasks", tasks))
	}
	if log, err := os.ReadFile(filepath.Join(s.folder, folder, "logs", "2.log")); !strings.Contains(string(log), "task 2 of 4; cores: 1, memory: 500 MB") {
		t.Errorf("the task did not keep to what it was given: %s (%v)", log, err)
	}
	s.prints("stored the results", "cluster", "collect", folder)
	s.prints("stored the results", "cluster", "collect", "recovery")
	s.prints("nothing was added", "cluster", "collect", "recovery")
	s.holds(differences(recovery, "SELECT * FROM cluster.recovery"), "0,t")
	for relation, columns := range map[string]string{
		"fits": "grp, nll, heldout_nll, warnings", "parameters": "grp, parameter, element, value, std_error", "predictions": "grp, stimulus, probability, heldout_probability",
	} {
		query := "SELECT " + columns + " FROM models." + relation + " WHERE fit = "
		s.holds(differences(query+"'here'", query+"'$(there)'"), "0,t")
	}

	// Results of a fit that has since been replaced are refused, and fit again once it is back.
	s.run("sql", "-c", "SELECT * FROM fit('here', model => 'prototype', group_by => 'person', replace => true)")
	s.fails("must have changed", "cluster", "collect", "intervals")
	s.run("sql", "-c", "SELECT * FROM fit('here', model => 'gcm', group_by => 'person', folds => 2, replace => true)")
	s.prints("stored the results", "cluster", "collect", "intervals")
	s.holds(differences(intervals, "SELECT * FROM intervals"), "0,t")

	s.run("cluster", "submit", `back\slash`, "--tasks", "1", "-c", intervals)
	s.awaitStatus(`back\slash`, "1 of 1 tasks")
	s.fails("unknown command", "cluster", "stauts", "recovery")
	s.prints("tasks 1-9 of 9", "cluster", "submit", "unwanted", "--tasks", "50", "--partition", "held", "-c", "SELECT * FROM bootstrap('here', samples => 60)")
	s.run("cluster", "cancel", "unwanted")
	s.awaitStatus("unwanted", "missing: 1-9")
	s.fails("no work to share out", "cluster", "submit", "idle", "-c", "SELECT 1")
	s.fails("invalid partition", "cluster", "submit", "idle", "--partition", "nowhere", "-c", intervals)
	s.fails("could not follow", "cluster", "submit", "idle", "--sbatch=--job=mine", "-c", intervals)
	s.fails("one long option", "cluster", "submit", "idle", "--sbatch=other.sh", "-c", intervals)
	for _, name := range []string{"idle", "oops"} {
		if _, err := os.Stat(filepath.Join(s.folder, name)); err == nil {
			t.Errorf("%s was made", name)
		}
	}
}

func slurmOutput(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
	return string(output)
}
