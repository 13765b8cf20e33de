package categorize

import (
	"testing"

	"catdb/models"
)

func TestAPresetCanFreeAnyParameter(t *testing.T) {
	group := clusters(1, 12, 2, 2)
	for _, name := range []string{gamma, bias, lapse, shape, metric, sensitivity, attention, background} {
		preset := Preset{Called: "new", Memory: Exemplars, Shape: 1, Free: []string{name}}
		r := fitOne(t, preset, group, models.Options{PointEstimates: true})
		for _, p := range r.Parameters {
			if p.Free != (p.Name == name) {
				t.Errorf("freeing %s: %s has Free = %t", name, p.Name, p.Free)
			}
		}
	}
}
