package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Task is what has become of one task.
type Task struct {
	Number int
	// State is "done", a state of Slurm's in lower case, or "missing" if Slurm no longer knows.
	State string
	// Active is set while Slurm may still produce the result.
	Active bool
}

// Lost reports whether the task has no result, and none is on its way.
func (t Task) Lost() bool { return t.State != "done" && !t.Active }

// Status returns every task.
func (j *Job) Status(ctx context.Context) ([]Task, error) {
	tasks := make([]Task, j.Tasks)
	for i := range tasks {
		tasks[i] = Task{Number: i + 1, State: "missing"}
	}
	if j.markDone(tasks) {
		return tasks, nil
	}
	listing, err := slurm(ctx, "squeue", "--name="+j.ID, "--all", "--states=all", "--array", "--noheader", "--format=%F %K %T")
	if err != nil {
		return nil, err
	}
	latest := make([]int, j.Tasks) // the submission that each state comes from
	for line := range strings.Lines(strings.ToLower(listing)) {
		var submission, number int
		var state string
		// Tasks that were cancelled before they began share one line, with no number.
		_, err := fmt.Sscan(line, &submission, &number, &state)
		if err == nil && number >= 1 && number <= j.Tasks && submission > latest[number-1] {
			tasks[number-1], latest[number-1] = Task{number, state, !ended[state]}, submission
		}
	}
	for i, task := range tasks {
		if latest[i] == 0 && j.ranOutOfTime(task.Number) {
			tasks[i].State = "timeout"
		}
	}
	j.markDone(tasks) // again, since a task may have ended meanwhile
	return tasks, nil
}

// ranOutOfTime reads Slurm's last words to a task, since squeue forgets one within minutes of its end.
func (j *Job) ranOutOfTime(task int) bool {
	said, _ := os.ReadFile(j.path(logFolder, strconv.Itoa(task)+slurmLogEnding))
	return bytes.Contains(said, []byte("DUE TO TIME LIMIT"))
}

// slurmLogPattern names each task's file for Slurm, which fills in nothing in a path that has a backslash.
func (j *Job) slurmLogPattern() string {
	if strings.Contains(j.Folder, `\`) {
		return os.DevNull
	}
	return filepath.Join(strings.ReplaceAll(j.Folder, "%", "%%"), logFolder, "%a"+slurmLogEnding)
}

var ended = map[string]bool{
	"boot_fail": true, "cancelled": true, "completed": true, "deadline": true, "failed": true,
	"node_fail": true, "out_of_memory": true, "preempted": true, "timeout": true,
}

func (j *Job) markDone(tasks []Task) (all bool) {
	all = true
	for i := range tasks {
		if _, err := os.Stat(j.resultFile(i + 1)); err == nil {
			tasks[i].State, tasks[i].Active = "done", false
		} else {
			all = false
		}
	}
	return all
}

// Submit queues the tasks that are neither done nor active, and returns their
// numbers. Resources that are given replace the job's.
func (j *Job) Submit(ctx context.Context, given Resources) (numbers []int, err error) {
	tasks, err := j.Status(ctx)
	if err != nil {
		return nil, err
	}
	for _, task := range tasks {
		if task.Lost() {
			numbers = append(numbers, task.Number)
		}
	}
	if numbers == nil {
		return nil, nil
	}
	args := j.Resources.merge(given)
	if err := checkOptions(j.Resources.Options); err != nil {
		return nil, err
	}
	// An option that lacks its value takes the next word, which must not be one that matters.
	args = append(args, "--parsable", "--job-name="+j.ID, "--array="+Ranges(numbers), "--output="+j.slurmLogPattern(), "--open-mode=truncate")
	if _, err := slurm(ctx, "sbatch", append(args, j.path(scriptFile), j.Folder)...); err != nil {
		return nil, err
	}
	return numbers, j.save()
}

// Cancel ends the tasks that are queued or running. Results already made are kept.
func (j *Job) Cancel(ctx context.Context) error {
	_, err := slurm(ctx, "scancel", "--name="+j.ID)
	return err
}

// Ranges writes rising numbers as Slurm does: 1-3,7.
func Ranges(numbers []int) string {
	var parts []string
	for first := 0; first < len(numbers); {
		last := first
		for last+1 < len(numbers) && numbers[last+1] == numbers[last]+1 {
			last++
		}
		part := strconv.Itoa(numbers[first])
		if last > first {
			part += "-" + strconv.Itoa(numbers[last])
		}
		parts, first = append(parts, part), last+1
	}
	return strings.Join(parts, ",")
}

// CheckSlurm fails on a machine that cannot submit.
func CheckSlurm() error {
	if _, err := exec.LookPath("sbatch"); err != nil {
		return errors.New("sbatch is not on PATH; run this on a login node of the cluster")
	}
	return nil
}

func slurm(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	// These narrow what squeue and scancel see, which would hide the job.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "SQUEUE_") || strings.HasPrefix(setting, "SCANCEL_")
	})
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %s", program, cmp.Or(strings.TrimSpace(complaint.String()), err.Error()))
	}
	return string(output), nil
}
