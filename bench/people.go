package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// writePeople simulates people who learn to sort a grid of 16 stimuli by a slanted line, and answer
// sooner where they are surer. They also rate as many probes as old or new.
func writePeople(folder string, people, trials int) string {
	var features, exemplars, judgments, ratings strings.Builder
	features.WriteString("stimulus,x,y\n")
	exemplars.WriteString("stimulus,category\n")
	judgments.WriteString("participant,trial,stimulus,response,feedback,rt\n")
	ratings.WriteString("participant,target,rating\n")
	label := map[bool]string{false: "A", true: "B"}
	place := func(stimulus int) (x, y float64, category string) {
		x, y = float64(stimulus%4)/3, float64(stimulus/4)/3
		return x, y, label[2*x+y > 1.5]
	}
	for stimulus := range 16 {
		x, y, category := place(stimulus)
		fmt.Fprintf(&features, "%d,%g,%g\n", stimulus, x, y)
		fmt.Fprintf(&exemplars, "%d,%s\n", stimulus, category)
	}
	random := rand.New(rand.NewPCG(2, 3))
	for person := range people {
		sharpness, pace, weight := 4+6*random.Float64(), 10+40*random.Float64(), 0.5+0.3*random.Float64()
		for trial := range trials {
			stimulus, target := random.IntN(16), trial%2
			x, y, category := place(stimulus)
			logOdds := sharpness * (weight*(x-0.5) + (1-weight)*(y-0.5)) * -math.Expm1(-float64(trial)/pace)
			seconds := 0.3 + math.Exp(0.5*random.NormFloat64())/(2+math.Abs(logOdds))
			fmt.Fprintf(&judgments, "%d,%d,%d,%s,%s,%.3f\n", person, trial+1, stimulus, label[random.Float64()*(1+math.Exp(-logOdds)) < 1], category, seconds)
			familiarity := random.NormFloat64()*(1+0.25*float64(target)) + sharpness/6*float64(target)
			fmt.Fprintf(&ratings, "%d,%t,%.0f\n", person, target == 1, min(6, max(1, 2.7+1.5*familiarity)))
		}
	}
	for name, text := range map[string]*strings.Builder{"features": &features, "exemplars": &exemplars, "judgments": &judgments, "trials": &ratings} {
		check(os.WriteFile(filepath.Join(folder, name+".csv"), []byte(text.String()), 0o644))
	}
	return folder
}
