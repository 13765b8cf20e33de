package kernel

import (
	"sync"

	"catdb/internal/num/kernel/simd"
)

// blockDepth rows of a panel fit the first-level cache. Summing in blocks of
// this length also keeps rounding errors small.
const blockDepth = 128

// Product sets c = a·b, on one core. It is fastest when the rows of b and c are
// contiguous and long.
func Product[T Float](c, a, b Matrix[T]) { product(c, a, b, 0) }

// AddProduct adds a·b to c, as [Product] does.
func AddProduct[T Float](c, a, b Matrix[T]) { product(c, a, b, 1) }

func product[T Float](c, a, b Matrix[T], keep int) {
	if c.Rows != a.Rows || a.Cols != b.Rows || c.Cols != b.Cols {
		panic("kernel: the matrices' shapes do not match")
	}
	if c.Rows == 0 || c.Cols == 0 {
		return
	}
	if a.Cols == 0 || c.Rows*c.Cols*a.Cols <= 128 {
		smallProduct(c, a, b, keep)
		return
	}
	if c.ColStep != 1 && c.RowStep == 1 || c.Cols == 1 && a.RowStep == 1 {
		c, a, b = c.T(), b.T(), a.T()
	}
	c.check()
	a.check()
	b.check()
	lanes, perLine := Lanes[T](), lineBytes/simd.Size[T]()
	for top := 0; top < a.Cols; top += blockDepth {
		bottom := min(a.Cols, top+blockDepth)
		for left := 0; left < c.Cols; left += lanes {
			right := min(c.Cols, left+lanes)
			c, a, b := c.Slice(0, c.Rows, left, right), a.Slice(0, a.Rows, top, bottom), b.Slice(top, bottom, left, right)
			// Long rows of b would crowd into a few sets of the cache.
			crowded := b.RowStep > 3*lanes && c.Rows > 48
			if b.ColStep != 1 || c.ColStep != 1 || c.Cols%perLine != 0 || crowded {
				packedProduct(c, a, b, keep)
			} else {
				multiply(c.Data, a.Data, b.Data, c.Rows, a.Cols, c.Cols, c.RowStep, a.RowStep, a.ColStep, b.RowStep, keep)
			}
		}
		keep = 1
	}
}

// packing is room for a block of b and a block of c, in either element type.
type packing [2 * blockDepth * panelBytes / 8]float64

var packings = sync.Pool{New: func() any { return new(packing) }}

// packedProduct multiplies by a block of b that the assembly cannot take as it lies.
func packedProduct[T Float](c, a, b Matrix[T], keep int) {
	room := packings.Get().(*packing)
	defer packings.Put(room)
	cols := Padded[T](c.Cols)
	packed := simd.Reuse[T](room[:])
	packed, staged := packed[:b.Rows*cols], packed[len(packed)/2:]
	if cols != b.Cols {
		clear(packed)
	}
	copyMatrix(Dense(packed, b.Rows, cols).Slice(0, b.Rows, 0, b.Cols), b)
	if c.ColStep == 1 && cols == c.Cols {
		multiply(c.Data, a.Data, packed, c.Rows, a.Cols, cols, c.RowStep, a.RowStep, a.ColStep, cols, keep)
		return
	}
	const height = blockDepth / 6 * 6
	clear(staged[:min(height, c.Rows)*cols])
	for top := 0; top < c.Rows; top += height {
		part := c.Slice(top, min(c.Rows, top+height), 0, c.Cols)
		stage := Dense(staged, part.Rows, cols).Slice(0, part.Rows, 0, c.Cols)
		if keep == 1 {
			copyMatrix(stage, part)
		}
		multiply(staged, a.Data[top*a.RowStep:], packed, part.Rows, a.Cols, cols, cols, a.RowStep, a.ColStep, cols, keep)
		copyMatrix(part, stage)
	}
}

func copyMatrix[T Float](dst, src Matrix[T]) {
	for i := range src.Rows {
		to, from := dst.Data[i*dst.RowStep:], src.Data[i*src.RowStep:]
		if dst.ColStep == 1 && src.ColStep == 1 && src.Cols > 4 {
			copy(to, from[:src.Cols])
			continue
		}
		for j := range src.Cols {
			to[j*dst.ColStep] = from[j*src.ColStep]
		}
	}
}

func smallProduct[T Float](c, a, b Matrix[T], keep int) {
	for i := range c.Rows {
		for j := range c.Cols {
			var sum T
			for k := range a.Cols {
				sum += a.Data[i*a.RowStep+k*a.ColStep] * b.Data[k*b.RowStep+j*b.ColStep]
			}
			if keep == 1 {
				sum += c.Data[i*c.RowStep+j*c.ColStep]
			}
			c.Data[i*c.RowStep+j*c.ColStep] = sum
		}
	}
}

// multiplyPortable sets c = keep·c + a·b, where cols fills whole cache lines.
func multiplyPortable[T Float](c, a, b []T, rows, depth, cols, cStep, aRowStep, aColStep, bStep, keep int) {
	for i := range rows {
		for j := 0; j < cols; j += 4 {
			var s0, s1, s2, s3 T
			for k := range depth {
				x, y := a[i*aRowStep+k*aColStep], (*[4]T)(b[k*bStep+j:])
				s0, s1, s2, s3 = s0+x*y[0], s1+x*y[1], s2+x*y[2], s3+x*y[3]
			}
			out := (*[4]T)(c[i*cStep+j:])
			if keep == 1 {
				s0, s1, s2, s3 = s0+out[0], s1+out[1], s2+out[2], s3+out[3]
			}
			*out = [4]T{s0, s1, s2, s3}
		}
	}
}

// Spin does nothing but n float32 multiply-adds, to measure the peak that other
// kernels are held against. n is a multiple of 384. It returns their sum, near n.
func Spin(n int) float32 {
	var sum [1]float32
	spin(sum[:], n)
	return sum[0]
}

func spinPortable(sum []float32, n int) {
	var s0, s1, s2, s3 float32
	for one := sum[0] + 1; n > 0; n -= 4 {
		s0, s1, s2, s3 = s0+one*one, s1+one*one, s2+one*one, s3+one*one
	}
	sum[0] = s0 + s1 + s2 + s3
}
