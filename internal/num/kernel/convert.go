package kernel

import "catdb/internal/num/kernel/simd"

// Widen copies float32s to float64s.
func Widen(dst []float64, x []float32) {
	n, x := len(dst)&^(line-1), x[:len(dst)]
	widen(dst, x, n)
	widenPortable(dst[n:], x[n:], len(dst)-n)
}

// Accumulate adds x to sum.
func Accumulate[T Float](sum []float64, x []T) {
	if simd.Size[T]() == 8 {
		Combine(sum, 1, sum, 1, simd.As[float64](x))
		return
	}
	var room [512]float64
	for first := 0; first < len(sum); first += len(room) {
		some := sum[first:min(len(sum), first+len(room))]
		Widen(room[:len(some)], simd.As[float32](x[first:]))
		Combine(some, 1, some, 1, room[:])
	}
}

// Centre sets dst[i] = x[i] − centre[i]. It rounds after subtracting, so that an offset costs no digits.
func Centre[D, S Float](dst []D, x []S, centre []float64) {
	n, x, centre := len(dst)&^(line-1), x[:len(dst)], centre[:len(dst)]
	switch toSingles, fromSingles := simd.Size[D]() == 4, simd.Size[S]() == 4; {
	case toSingles && fromSingles:
		centreSingles(simd.As[float32](dst), simd.As[float32](x), centre, n)
	case toSingles:
		centreNarrowing(simd.As[float32](dst), simd.As[float64](x), centre, n)
	case fromSingles:
		centreWidening(simd.As[float64](dst), simd.As[float32](x), centre, n)
	default:
		combine(simd.As[float64](dst), simd.As[float64](x), centre, n, 1, -1)
	}
	centrePortable(dst[n:], x[n:], centre[n:])
}

// SquareLess sets dst[i] = x[i]² − less[i].
func SquareLess[T Float](dst, x, less []T) {
	n, x, less := len(dst)&^(lineBytes/simd.Size[T]()-1), x[:len(dst)], less[:len(dst)]
	squareLess(dst, x, less, n)
	squareLessPortable(dst[n:], x[n:], less[n:], len(dst)-n)
}

// Convert returns values in another element type, in room if that is large enough.
func Convert[T Float](room []T, values []float64) []T {
	room = Resize(room, len(values))
	if simd.Size[T]() == 8 {
		copy(simd.As[float64](room), values)
		return room
	}
	n, singles := len(values)&^(line-1), simd.As[float32](room)
	narrow(singles, values, n)
	narrowPortable(singles[n:], values[n:], len(values)-n)
	return room
}

func narrowPortable(dst []float32, x []float64, n int) {
	for i, value := range x[:n] {
		dst[i] = float32(value)
	}
}

func widenPortable(dst []float64, x []float32, n int) {
	for i, value := range x[:n] {
		dst[i] = float64(value)
	}
}

func centrePortable[D, S Float](dst []D, x []S, centre []float64) {
	for i := range dst {
		dst[i] = D(float64(x[i]) - centre[i])
	}
}

func squareLessPortable[T Float](dst, x, less []T, n int) {
	for i, value := range x[:n] {
		dst[i] = value*value - less[i]
	}
}
