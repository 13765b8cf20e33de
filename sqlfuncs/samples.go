package sqlfuncs

import (
	"context"
	"sync/atomic"

	"github.com/jackc/pgerrcode"

	"catdb/internal/num/parallel"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/models"
)

// maxSampled bounds the numbers that all the samples hold together.
const maxSampled = 100_000_000

// drawSamples computes as many samples as the argument asks for, each of width numbers.
func drawSamples(ctx context.Context, call *session.Call, job *job, fallback, width int, identity string,
	sample func(context.Context, int) ([]float64, error)) ([][]float64, error) {
	if err := checkRange(call, "samples", 2, maxRepeats); err != nil {
		return nil, err
	}
	count := intOr(call, "samples", fallback)
	if count*width > maxSampled {
		return nil, pgerr.New(pgerrcode.ProgramLimitExceeded, "%d samples of %d figures each are more than the limit of %d figures", count, width, maxSampled)
	}
	return perform(ctx, call, func() string { return identity }, count, func(units []int) ([][]float64, error) {
		samples := make([][]float64, len(units))
		var done atomic.Int64
		return samples, parallel.For(ctx, len(units), func(i int) (err error) {
			samples[i], err = sample(ctx, units[i])
			job.report(models.Progress{Stage: "refitting", Done: int(done.Add(1)), Total: len(units)})
			return err
		})
	})
}
