package categorize

import (
	"fmt"
	"sync/atomic"
	"testing"

	"catdb/models"
)

func timeFits(b *testing.B, p Preset, options models.Options, groups ...*models.Group) {
	var steps atomic.Int64
	options.Progress = func(models.Progress) { steps.Add(1) }
	nll := 0.0
	for b.Loop() {
		nll = 0
		for _, r := range fitAll(b, p, groups, options) {
			nll += r.NLL
		}
	}
	b.ReportMetric(nll, "nll")
	b.ReportMetric(float64(steps.Load())/float64(b.N), "steps")
}

func BenchmarkCIFAR10H(b *testing.B) {
	for _, c := range []struct {
		preset   Preset
		features string
	}{
		{ClassicPrototype, "resnet56"}, {LinearPrototype, "resnet56"}, {QuadraticPrototype, "resnet56"},
		{Exemplar, "resnet56"}, {ExemplarAttention, "resnet56"}, {ExemplarAttention, "resnet20"},
		{BaselineLogits, "resnet56_logits"}, {Baseline, "densenet_probs"},
	} {
		for _, folds := range []int{0, 5} {
			b.Run(fmt.Sprintf("%s,%s,folds=%d", c.preset.Called, c.features, folds), func(b *testing.B) {
				timeFits(b, c.preset, models.Options{Folds: folds}, cifar(b, c.features))
			})
		}
	}
}

func BenchmarkParticipants(b *testing.B) {
	groups, _ := study(b, "class_simulated", "A", "B", "C")
	b.Run("separate", func(b *testing.B) { timeFits(b, GCM, models.Options{}, groups...) })
	b.Run("shared", func(b *testing.B) { timeFits(b, GCM, models.Options{Params: `{"bias":"shared"}`}, groups...) })
}

func BenchmarkShapes(b *testing.B) {
	for _, shape := range [][3]int{{3000, 500, 40}, {100000, 8, 3}, {5000, 32, 1000}, {10000, 3072, 10}} {
		for _, p := range withMemory {
			b.Run(fmt.Sprintf("%dx%dx%d,%s", shape[0], shape[1], shape[2], p.Called), func(b *testing.B) {
				timeFits(b, p, models.Options{}, clusters(1, shape[0], shape[1], shape[2]))
			})
		}
	}
}
