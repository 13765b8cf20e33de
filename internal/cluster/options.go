package cluster

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"catdb/internal/pg/pgerr"
)

// Resources are passed to sbatch as they are. An empty one takes the cluster's default.
type Resources struct {
	Partition, Time, Memory, Account, CPUs, QOS string
	// Options are any others of sbatch's, such as "--constraint=avx2".
	Options []string
}

// merge takes the resources that are given in place of r's, and returns them all as options.
func (r *Resources) merge(given Resources) (options []string) {
	if given.Options != nil {
		r.Options = slices.DeleteFunc(given.Options, func(option string) bool { return option == "" })
	}
	options = slices.Clone(r.Options)
	for _, option := range []struct {
		flag, given string
		kept        *string
	}{
		{"--partition=", given.Partition, &r.Partition}, {"--time=", given.Time, &r.Time}, {"--mem=", given.Memory, &r.Memory},
		{"--account=", given.Account, &r.Account}, {"--cpus-per-task=", given.CPUs, &r.CPUs}, {"--qos=", given.QOS, &r.QOS},
	} {
		if *option.kept = cmp.Or(option.given, *option.kept); *option.kept != "" {
			options = append(options, option.flag+*option.kept)
		}
	}
	return options
}

// ownOptions would lose the job, or submit none.
var ownOptions = []string{"--array", "--clusters", "--error", "--help", "--job-name", "--output", "--test-only", "--usage", "--version", "--wait", "--wrap"}

const clustersHint = "To use another cluster, set SLURM_CLUSTERS for every catdb cluster command."

func checkOptions(options []string) error {
	if cluster := os.Getenv("SBATCH_CLUSTERS"); cluster != "" && cluster != os.Getenv("SLURM_CLUSTERS") {
		return pgerr.Invalid("SBATCH_CLUSTERS would send the job where status and cancel do not look").WithHint(clustersHint)
	}
	for _, option := range options {
		name, _, _ := strings.Cut(option, "=")
		if !strings.HasPrefix(name, "--") || name == "--" {
			return pgerr.Invalid("--sbatch takes one long option, such as --sbatch=--constraint=avx2, and not %q", option)
		}
		// sbatch takes the start of a name for the name.
		if at := slices.IndexFunc(ownOptions, func(own string) bool { return strings.HasPrefix(own, name) }); at >= 0 {
			refusal := pgerr.Invalid("catdb could not follow a job that has %s", option)
			if ownOptions[at] == "--clusters" {
				return refusal.WithHint(clustersHint)
			}
			return refusal
		}
	}
	return nil
}

var (
	maxArraySize  = regexp.MustCompile(`(?m)^MaxArraySize\s*=\s*(\d+)`)
	maxArrayTasks = regexp.MustCompile(`\bmax_array_tasks=(\d+)`)
)

// MostTasks returns how many of the wanted tasks one job array may have on this cluster.
func MostTasks(ctx context.Context, wanted int) (int, error) {
	config, err := slurm(ctx, "scontrol", "show", "config")
	if err != nil {
		return wanted, nil // some clusters keep scontrol from users, and sbatch will object if it must
	}
	limit := func(setting *regexp.Regexp, less int) int {
		found := setting.FindStringSubmatch(config)
		if found == nil {
			return wanted
		}
		number, _ := strconv.Atoi(found[1])
		return number - less
	}
	// The size counts a task 0.
	most := min(limit(maxArraySize, 1), limit(maxArrayTasks, 0))
	if most < 1 && wanted >= 1 {
		return 0, fmt.Errorf("this cluster allows no job arrays: %s", maxArraySize.FindString(config))
	}
	return min(wanted, most), nil
}
