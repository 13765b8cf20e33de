package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/spf13/cobra"

	"catdb/internal/cluster"
)

func (a *app) cluster() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cluster",
		Short: "Run a grouped fit, bootstrap or recovery as a Slurm job array",
		Long: `Shares out the groups of a fit, or the samples of bootstrap or recover, among the
tasks of a Slurm job array. A job is a folder, which every node must be able to read
and write. The results equal those of the same statement run here.`,
		Example: `  catdb cluster submit recovery --tasks 100 --time 30 -c "SELECT * FROM recover(ARRAY['gcm', 'prototype'], samples => 1000)"
  catdb cluster status recovery
  catdb cluster collect recovery`,
		Args: withUsage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	task := &cobra.Command{
		Use: "task FOLDER NUMBER", Hidden: true, Args: withUsage(cobra.ExactArgs(2)),
		RunE: func(cmd *cobra.Command, args []string) error {
			job, err := cluster.Open(args[0])
			number, notNumber := strconv.Atoi(args[1])
			if err := cmp.Or(err, notNumber); err != nil {
				return err
			}
			return job.Run(cmd.Context(), number, a.console.notice)
		},
	}
	cmd.AddCommand(a.clusterSubmit(), task,
		jobCommand("status", "Say which tasks are done, waiting or lost", printStatus),
		jobCommand("collect", "Store a finished job's results, in one transaction", a.collect),
		jobCommand("cancel", "End a job's tasks, keeping the results made so far", func(ctx context.Context, job *cluster.Job) error { return job.Cancel(ctx) }))
	return cmd
}

func jobCommand(name, short string, run func(context.Context, *cluster.Job) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " FOLDER", Short: short, Example: "  catdb cluster " + name + " recovery", Args: withUsage(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error {
			job, err := cluster.Open(args[0])
			if err != nil {
				return err
			}
			return run(cmd.Context(), job)
		},
	}
}

func (a *app) clusterSubmit() *cobra.Command {
	var request cluster.Request
	var file string
	cmd := &cobra.Command{
		Use:   "submit FOLDER [-c SQL | -f FILE]",
		Short: "Start a job, or with no statement run its missing tasks again",
		Example: `  catdb cluster submit people --partition short --mem 2G -c "SELECT * FROM fit('nemo', model => 'nemo', dataset => 'study', group_by => 'participant')"
  catdb cluster submit people --time 4:00:00`,
		Args: withUsage(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if file != "" {
				request.Statement, err = readScript(file)
			}
			if err := cmp.Or(err, cluster.CheckSlurm()); err != nil {
				return err
			}
			if request.Statement != "" {
				return a.startJob(cmd.Context(), args[0], request)
			}
			if cmd.Flags().Changed("tasks") || cmd.Flags().Changed("into") {
				return usageError(cmd, errors.New("--tasks and --into need a statement, and a new folder"))
			}
			job, err := cluster.Open(args[0])
			if err != nil {
				return err
			}
			return submit(cmd.Context(), job, request.Resources)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&request.Statement, "command", "c", "", "the `SQL` to run")
	flags.StringVarP(&file, "file", "f", "", "run the statement in this `FILE`")
	flags.IntVar(&request.Tasks, "tasks", 20, "share the work among this `NUMBER` of tasks")
	flags.StringVar(&request.Into, "into", "", "the `TABLE` for a SELECT's rows (default cluster.FOLDER)")
	flags.StringVar(&request.Resources.Partition, "partition", "", "Slurm's partition")
	flags.StringVar(&request.Resources.Time, "time", "", "Slurm's time limit for a task")
	flags.StringVar(&request.Resources.Memory, "mem", "", "Slurm's memory for a task")
	flags.StringVar(&request.Resources.Account, "account", "", "Slurm's account")
	flags.StringVar(&request.Resources.CPUs, "cpus-per-task", "", "Slurm's cores for a task")
	flags.StringVar(&request.Resources.QOS, "qos", "", "Slurm's quality of service")
	flags.StringArrayVar(&request.Resources.Options, "sbatch", nil, "any other `OPTION` of sbatch, as in --sbatch=--constraint=avx2; may be repeated")
	cmd.MarkFlagsMutuallyExclusive("command", "file")
	return cmd
}

func (a *app) startJob(ctx context.Context, folder string, request cluster.Request) (err error) {
	wanted := request.Tasks
	if request.Tasks, err = cluster.MostTasks(ctx, wanted); err != nil {
		return err
	}
	return a.connectedToExisting(ctx, func(conn *pgx.Conn) error {
		request.Snapshot = func(path string) error { return writeBackup(ctx, conn, path) }
		job, err := cluster.Create(ctx, conn, folder, request)
		if err != nil {
			return err
		}
		if job.Tasks < min(wanted, job.Units) {
			a.console.report(fmt.Sprintf("NOTICE: this cluster allows a job array %d tasks, so each has more of the work than --tasks %d would give it", job.Tasks, wanted), "", "")
		}
		if err := submit(ctx, job, request.Resources); err != nil {
			return errors.Join(err, os.RemoveAll(job.Folder))
		}
		return nil
	})
}

func submit(ctx context.Context, job *cluster.Job, resources cluster.Resources) error {
	numbers, err := job.Submit(ctx, resources)
	switch {
	case err != nil:
		return err
	case numbers == nil:
		fmt.Println("every task is done, queued or running")
	default:
		fmt.Printf("submitted tasks %s of %d, as %s\n", cluster.Ranges(numbers), job.Tasks, job.ID)
	}
	return nil
}

func printStatus(ctx context.Context, job *cluster.Job) error {
	tasks, err := job.Status(ctx)
	if err != nil {
		return err
	}
	byState := map[string][]int{}
	for _, task := range tasks {
		byState[task.State] = append(byState[task.State], task.Number)
	}
	fmt.Printf("%d of %d tasks are done\n", len(byState["done"]), len(tasks))
	for _, state := range slices.Sorted(maps.Keys(byState)) {
		fmt.Printf("%s: %s\n", state, cluster.Ranges(byState[state]))
	}
	if slices.ContainsFunc(tasks, cluster.Task.Lost) {
		fmt.Printf("The tasks' messages are in %s. To run the lost ones again, submit the folder with no statement.\n", printable(job.Logs()))
	}
	if byState["timeout"] != nil {
		fmt.Println("Give those that ran out of time a longer --time.")
	}
	return nil
}

func (a *app) collect(ctx context.Context, job *cluster.Job) error {
	return a.connectedToExisting(ctx, func(conn *pgx.Conn) error {
		switch added, err := job.Collect(ctx, conn); {
		case err != nil:
			return err
		case !added:
			fmt.Println("the job was collected before; nothing was added")
		case job.Into != "":
			fmt.Println("stored the results in", printable(job.Into))
		default:
			fmt.Println("stored the results")
		}
		return nil
	})
}
