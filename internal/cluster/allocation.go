package cluster

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
)

// allocation is what Slurm gave this task. Many clusters only count it, and hold no task to it.
type allocation struct {
	cores     int
	megabytes int // 0 if the cluster does not share out memory
}

func currentAllocation() allocation {
	number := func(variable string) int {
		value, _ := strconv.Atoi(os.Getenv(variable))
		return value
	}
	a := allocation{cores: number("SLURM_CPUS_ON_NODE"), megabytes: number("SLURM_MEM_PER_NODE")}
	if a.megabytes == 0 {
		a.megabytes = a.cores * number("SLURM_MEM_PER_CPU")
	}
	return a
}

// enforce holds Go to the allocation. DuckDB reads the number of cores from Slurm by itself.
func (a allocation) enforce() {
	if a.cores > 0 {
		runtime.GOMAXPROCS(a.cores)
	}
	if a.megabytes > 0 {
		debug.SetMemoryLimit(int64(a.megabytes) << 20 * 3 / 4)
	}
}

func (a allocation) String() string {
	if a.megabytes == 0 {
		return fmt.Sprintf("cores: %d", runtime.GOMAXPROCS(0))
	}
	return fmt.Sprintf("cores: %d, memory: %d MB", runtime.GOMAXPROCS(0), a.megabytes)
}
