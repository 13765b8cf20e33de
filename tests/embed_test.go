package tests

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"catdb/internal/testenv"
)

// proto is an encoded message of onnx.proto.
type proto []byte

func (p proto) bytes(field protowire.Number, value []byte) proto {
	return protowire.AppendBytes(protowire.AppendTag(p, field, protowire.BytesType), value)
}

func (p proto) number(field protowire.Number, value int) proto {
	return protowire.AppendVarint(protowire.AppendTag(p, field, protowire.VarintType), uint64(value))
}

func (p proto) weights(name string, values []float32, shape ...int) proto {
	raw, _ := binary.Append(nil, binary.LittleEndian, values)
	tensor := proto{}.bytes(8, []byte(name)).number(2, 1).bytes(9, raw)
	for _, length := range shape {
		tensor = tensor.number(1, length)
	}
	return p.bytes(5, tensor)
}

// writeNetwork takes steps such as "y Add x b". The input is x, with 0 for an axis of any length, and the last step is the output.
func (s shell) writeNetwork(name string, graph proto, input []int, steps ...string) {
	s.t.Helper()
	var output string
	for _, step := range steps {
		words := strings.Fields(step)
		output = words[0]
		node := proto{}.bytes(2, []byte(output)).bytes(4, []byte(words[1]))
		for _, input := range words[2:] {
			node = node.bytes(1, []byte(input))
		}
		graph = graph.bytes(1, node)
	}
	var shape proto
	for _, length := range input {
		var axis proto
		if length > 0 {
			axis = axis.number(1, length)
		}
		shape = shape.bytes(1, axis)
	}
	floats := proto{}.bytes(1, proto{}.number(1, 1).bytes(2, shape))
	graph = graph.bytes(11, proto{}.bytes(1, []byte("x")).bytes(2, floats)).bytes(12, proto{}.bytes(1, []byte(output)))
	s.write(name, string(proto{}.number(1, 8).bytes(8, proto{}.number(2, 17)).bytes(7, graph)))
}

func embedShell(t *testing.T) shell {
	s, _ := servedShell(t)
	s.env = []string{testenv.ONNXRuntime(t)}
	return s
}

// greatestDifference is a query on two tables of arrays. It also counts their stimuli.
func greatestDifference(a, b, difference string, bound float64) string {
	return fmt.Sprintf(`SELECT count(DISTINCT stimulus), bool_and(coalesce(%s <= %g, false))
		FROM (SELECT stimulus, unnest(a.features) AS a, unnest(b.features) AS b FROM %s a JOIN %s b USING (stimulus)) pairs`, difference, bound, a, b)
}

func TestEmbedReproducesTheReferenceFeatures(t *testing.T) {
	s := embedShell(t)
	data, pictures := testenv.Shared(t, "data"), 203
	if *long {
		pictures = 10000
	}
	const cut = `import sys, numpy as np
for name in "images.npz resnet20.npy resnet56.npy resnet20_logits.npy resnet56_logits.npy resnet20_layer3.npy".split():
    array = np.load(sys.argv[1] + "/cifar10h/" + name)
    if name.endswith("z"):
        np.savez_compressed(name, images=array["images"][:int(sys.argv[2])], labels=array["labels"])
    else:
        np.save(name, array[:int(sys.argv[2])])`
	s.python([]string{"numpy"}, "-c", cut, data, fmt.Sprint(pictures))
	all := fmt.Sprint(pictures, ",t")
	for _, name := range []string{"resnet20", "resnet56"} {
		s.prints("64 dimensions (layer /Flatten_output_0)", "embed", "c", "images.npz", "--network", filepath.Join(data, "networks", name+".onnx"))
		for _, table := range []string{name, name + "_logits"} {
			s.run("load", "reference", "features", table+".npy", "--as", table)
			s.holds(greatestDifference("c."+table, "reference."+table, "abs(a - b)", 1e-3), all)
		}
	}
	s.prints("1,024 dimensions", "embed", "c", "images.npz", "--network", filepath.Join(data, "networks", "resnet20.onnx"),
		"--layer", "/layer3/layer3.2/Relu_1_output_0", "--pool", "4", "--as", "layer3")
	s.run("load", "reference", "features", "resnet20_layer3.npy", "--as", "layer3")
	// float16 rounds to one part in 2,048, and float32 sums differ with their order.
	s.holds(greatestDifference("c.layer3", "reference.layer3", "abs(a - b) - abs(b) / 2048", 1e-4), all)
}

func (s shell) python(modules []string, args ...string) {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), testenv.Python(s.t, modules...), args...)
	cmd.Dir = s.folder
	if output, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%v\n%s", err, output)
	}
}

// A network that returns its input shows what every network is given.
func TestEmbedPreparesPicturesAsPillowDoes(t *testing.T) {
	s := embedShell(t)
	s.python([]string{"numpy", "PIL"}, filepath.Join(testenv.Root(), "tests", "clients", "pictures.py"))
	s.writeNetwork("same.onnx", nil, []int{0, 3, 20, 20}, "y Identity x")
	s.writeNetwork("last.onnx", nil, []int{3, 0, 0, 3}, "y Identity x")
	for table, args := range map[string][]string{
		"plain":   {"--network", "same.onnx"},
		"bicubic": {"--network", "same.onnx", "--bicubic", "--resize", "23"},
		"last":    {"--network", "last.onnx", "--size", "20"},
	} {
		s.prints("turned 14 of the pictures upright", slices.Concat([]string{"embed", "d", "pictures", "--as", table, "--mean", "0", "--std", "1"}, args)...)
		s.run("load", "pillow", "features", table+".npz", "--as", table)
		s.holds(greatestDifference("(SELECT * FROM d."+table+" WHERE stimulus LIKE 'png%')", "pillow."+table, "abs(a - b)", 1e-6), "28,t")
		// Decoders of JPEG round differently.
		s.holds(greatestDifference("(SELECT * FROM d."+table+" WHERE stimulus LIKE 'jpg%')", "pillow."+table, "abs(a - b)", 4.0/255), "8,t")
	}
	s.prints("20×30 colour", "load", "d", "images", "pictures/png_turn*")
	s.run("load", "pillow", "features", "upright.npz", "--as", "upright")
	s.holds(greatestDifference("d.pixels", "pillow.upright", "abs(a - b)", 1e-6), "8,t")
}

// writeClassifier scores "dark" and "light" by a grey picture's mean, and writes eleven pictures that grow lighter.
func (s shell) writeClassifier(name string) {
	weights := proto{}.weights("w", []float32{-1, 1}, 1, 2).weights("b", []float32{0.45, -0.45}, 2)
	s.writeNetwork(name, weights, []int{0, 1, 5, 5},
		"map Relu x", "mean GlobalAveragePool map", "flat Flatten mean", "product MatMul flat w", "scores Add product b", "p Softmax scores")
	var pixels []float32
	for i := range 11 {
		pixels = append(pixels, slices.Repeat([]float32{float32(i) / 10}, 25)...)
	}
	writeArray(s, "images.npy", "'<f4', 'fortran_order': False, 'shape': (11, 5, 5)", pixels)
}

func TestEmbedFindsTheHeadAndScoresIt(t *testing.T) {
	s := embedShell(t)
	s.writeClassifier("My Net.onnx")
	embed := func(args ...string) []string {
		return slices.Concat([]string{"embed", "d", "images.npy", "--network", "My Net.onnx", "--mean", "0", "--std", "1", "--replace"}, args)
	}
	s.prints("flat     1      1  default\nproduct  2      2\nscores   2      2  logits", "embed", "--network", "My Net.onnx", "--list-layers")
	s.run("sql", "-c", "CREATE SCHEMA d; CREATE TABLE d.labels AS SELECT i AS stimulus, CASE WHEN i < 4 THEN 'Dark' ELSE 'Light' END AS category FROM generate_series(0, 9) i")
	s.prints("accuracy 90.0% on 10 labelled pictures, if the outputs are the categories in alphabetical order", embed()...)
	s.prints("accuracy 10.0% on 10 labelled pictures\n", embed("--columns", "light,dark")...)
	s.prints("no accuracy", embed("--columns", "cat,dog")...)
	s.holds("SELECT round(features[1] * 100), round(cat * 100), round(dog * 100) FROM d.my_net JOIN d.my_net_logits USING (stimulus) WHERE stimulus = '9'", "90,-45,45")
	s.prints("accuracy 40.0%", "embed", "d", "images.npy", "--network", "My Net.onnx", "--mean", "0.9", "--as", "wrong")

	s.run(embed("--layer", "map", "--layer", "p", "--pool", "2")...)
	s.holds("SELECT cardinality(m.features), round(p.features[2] * 1000) FROM d.my_net_map m JOIN d.my_net_p p USING (stimulus) WHERE stimulus = '9'",
		fmt.Sprint("4,", math.Round(1000/(1+math.Exp(-0.9)))))

	// Transposing puts the pictures last, where a batch would interleave them.
	s.writeNetwork("encoder.onnx", nil, []int{0, 1, 5, 5}, "y Transpose x")
	s.prints("ends in no classifier", "embed", "d", "images.npy", "--network", "encoder.onnx", "--mean", "0", "--std", "1")
	s.holds("SELECT count(*), max(abs(value - stimulus::int / 10.0)) < 1e-4 FROM (SELECT stimulus, unnest(features) AS value FROM d.encoder) cells", "275,t")
}

func TestEmbedRefusesAndChangesNothing(t *testing.T) {
	s := embedShell(t)
	s.writeClassifier("net.onnx")
	s.run("embed", "d", "images.npy", "--network", "net.onnx")
	const state = "SELECT string_agg(table_name, ' ' ORDER BY table_name), (SELECT sum(features[1]) FROM d.net) FROM information_schema.tables WHERE table_schema = 'd'"
	before := s.run("sql", "-c", state)

	whole, err := os.ReadFile(filepath.Join(s.folder, "net.onnx"))
	if err != nil {
		t.Fatal(err)
	}
	s.write("cut.onnx", string(whole[:len(whole)/2]))
	s.write("text.onnx", "stimulus,x\n1,2\n")
	s.writeNetwork("vector.onnx", nil, []int{0, 25}, "y Relu x")
	s.writeNetwork("any.onnx", nil, []int{0, 1, 0, 0}, "y Relu x")
	s.writeNetwork("strange.onnx", nil, []int{0, 1, 5, 5}, "y Imagine x")
	s.writeNetwork("nan.onnx", nil, []int{0, 1, 5, 5}, "minus Neg x", "y Sqrt minus")
	for args, want := range map[string]string{
		"cut.onnx":                         "cut.onnx: this is not a whole ONNX network",
		"text.onnx":                        "not a whole ONNX network",
		"absent.onnx":                      "absent.onnx: no such file",
		"vector.onnx":                      "input has shape ?×25",
		"any.onnx":                         "--size 224",
		"strange.onnx":                     "Imagine",
		"nan.onnx":                         `gives NaN for the stimulus "5"`,
		"net.onnx --layer nope":            `no layer "nope"`,
		"net.onnx --layer w":               `no layer "w"`,
		"net.onnx --size 8":                "takes pictures of 5×5, and not 8×8",
		"net.onnx --resize 4":              "--resize must be from 5",
		"net.onnx --pool 2":                "--pool needs a map",
		"net.onnx --columns a,b,c":         "3 names for the network's 2 outputs",
		"net.onnx --columns a,A":           `two columns would be named "a"`,
		"net.onnx --mean 0,0,0":            "takes 1 channel",
		"net.onnx --std 0":                 "above 0",
		"net.onnx --layer map --layer map": "two tables would be named",
		"net.onnx --replace=false":         "d.net already exists",
	} {
		s.fails(want, slices.Concat([]string{"embed", "d", "images.npy", "--as", "net", "--replace", "--network"}, strings.Fields(args))...)
	}
	if after := s.run("sql", "-c", state); after != before {
		t.Errorf("the tables were\n%s\nand are\n%s", before, after)
	}
	s.env = []string{"LD_LIBRARY_PATH="}
	s.fails("onnxruntime-cpp", "embed", "d", "images.npy", "--network", "net.onnx", "--replace")
}
