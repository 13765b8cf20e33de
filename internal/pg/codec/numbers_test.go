package codec

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestShortCutsSpellTheSame(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for i := range int64(500_000) {
		// Every group of four digits appears in both halves, then any size and sign.
		n := i % 10000 * 10001
		if i >= 10000 {
			n = int64(random.Uint64()) >> random.IntN(64)
		}
		if got, want := string(appendInt(nil, n)), strconv.FormatInt(n, 10); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		short := float64(n) / math.Pow10(random.IntN(10))
		for _, v := range []float64{short, math.Nextafter(short, 0)} {
			if got, want := string(appendDouble(nil, v)), string(appendFloat(nil, v, 64)); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
}
