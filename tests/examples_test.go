package tests

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"catdb/internal/testenv"
)

// example runs a script, with one setting that makes it quicker.
func (s shell) example(setting, script string, args ...string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), filepath.Join(testenv.Root(), "examples", script), args...)
	cmd.Dir, cmd.Env = s.folder, append(os.Environ(), "CATDB_DB="+s.db, "CATDB="+catdbBinary(s.t), setting)
	cmd.Env = append(cmd.Env, s.env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func (s shell) reportNames(file, fit string) {
	s.t.Helper()
	if page, err := os.ReadFile(filepath.Join(s.folder, file)); err != nil || !strings.Contains(string(page), fit) {
		s.t.Errorf("%s does not name %s (%v)", file, fit, err)
	}
}

// The simulated files are shaped as CIFAR-10H's. The network separates the categories, and the images are noise.
func TestExample2020(t *testing.T) {
	const stimuli, categories = 200, 10
	s := embedShell(t)
	random := rand.New(rand.NewPCG(1, 1))
	labels, counts := make([]int64, stimuli), make([]int64, stimuli*categories)
	network, pictures := make([]float32, stimuli*categories), make([]uint8, stimuli*16*16)
	for i := range labels {
		labels[i] = int64(i % categories)
		counts[i*categories+i%categories], network[i*categories+i%categories] = 40, 4
		for range i % 11 {
			counts[i*categories+random.IntN(categories)]++
		}
	}
	for i := range network {
		network[i] += float32(random.NormFloat64())
	}
	for i := range pictures {
		pictures[i] = uint8(random.Uint32())
	}
	header := func(dtype, rest string) string {
		return fmt.Sprintf("'%s', 'fortran_order': False, 'shape': (%d,%s)", dtype, stimuli, rest)
	}
	writeArray(s, "my data/cifar10h-counts.npy", header("<i8", " 10"), counts)
	writeArray(s, "my data/labels.npy", header("<i8", ""), labels)
	writeArray(s, "my data/net.npy", header("<f4", " 10"), network)
	writeArray(s, "my data/net_logits.npy", header("<f4", " 10"), network)
	writeArray(s, "my data/images.npy", header("|u1", " 16, 16"), pictures)

	head := proto{}.weights("w", network[:categories], 1, categories).weights("b", make([]float32, categories), categories)
	s.writeNetwork("my data/blind.onnx", head, []int{0, 1, 16, 16}, "map Relu x", "mean GlobalAveragePool map", "flat Flatten mean", "y Gemm flat w b")

	s.example("DRAWS=2", "battleday2020.sh", "my data", "net", "net_logits", "hog", "blind_logits", "blind_map")
	s.holds("SELECT DISTINCT cardinality(features) FROM cifar10h.blind_map", "16")
	s.holds(`SELECT features, count(heldout_nll), max(heldout_nll / n) < 1.3, min(heldout_nll / n) > 2.2 FROM models.fits GROUP BY 1 ORDER BY 1`,
		"blind_logits,1,f,t\nblind_map,5,f,t\nhog,5,f,t\nnet,5,t,f\nnet_logits,1,t,f")
	s.holds("SELECT count(*) FROM cifar10h.dimensionality", "245")
	s.reportNames("cifar10h.html", "net_exemplar_attention")
}

func TestExample2002(t *testing.T) {
	s, _ := servedShell(t)
	if output := s.example("STARTS=3", "kahana2002.sh"); !strings.Contains(output, "The answers are simulated") {
		t.Errorf("the output does not say that the answers are simulated:\n%s", output)
	}
	s.holds(`SELECT fit, n, abs(value + 0.84) < 4 * std_error FROM models.parameters JOIN models.fits USING (fit)
		WHERE parameter = 'homogeneity' AND free ORDER BY 1`, "gratings1_simulated_nemo,15975,t\ngratings2_simulated_nemo,3360,t")
	s.reportNames("gratings1_simulated.html", "gratings1_simulated_summed")
	s.reportNames("gratings2_simulated.html", "gratings2_simulated_nemo")
}

func TestTheREADMEsFirstStudy(t *testing.T) {
	readme, err := os.ReadFile(filepath.Join(testenv.Root(), "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(readme), "catdb load study ")
	folder, rest, _ := strings.Cut(rest, "\n")
	_, rest, _ = strings.Cut(rest, "```sql\n")
	script, _, _ := strings.Cut(rest, "```")
	s := newShell(t)
	s.prints("640 judgments", "load", "study", filepath.Join(testenv.Root(), folder))
	s.run("sql", "-c", script)
	s.holds("SELECT fit FROM compare(ARRAY['gcm', 'prototype']) WHERE is_total AND rank = 1", "gcm")
}
