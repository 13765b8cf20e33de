package network

// IsMap reports whether a layer has channels, rows and columns.
func (s Shape) IsMap() bool { return len(s) == 3 }

// channelsFirst returns a map's channels, rows and columns, and how far apart its values lie.
func (l Layer) channelsFirst() (shape Shape, channelStep, cellStep int) {
	s := l.Shape
	if l.channelsLast {
		return Shape{s[2], s[0], s[1]}, 1, s[2]
	}
	return s, s[1] * s[2], 1
}

// Pooled is the shape of a map that is averaged down to at most side × side, channels first.
func (l Layer) Pooled(side int) Shape {
	whole, _, _ := l.channelsFirst()
	return Shape{whole[0], min(whole[1], side), min(whole[2], side)}
}

// Pool averages one picture's map over the windows of PyTorch's adaptive_avg_pool2d.
func (l Layer) Pool(values []float32, side int) []float32 {
	whole, channelStep, cellStep := l.channelsFirst()
	small := l.Pooled(side)
	window := func(axis, at int) (first, end int) {
		return at * whole[axis] / small[axis], ((at+1)*whole[axis] + small[axis] - 1) / small[axis]
	}
	means := make([]float32, small.Len())
	for row := range small[1] {
		top, bottom := window(1, row)
		for column := range small[2] {
			left, right := window(2, column)
			for channel := range small[0] {
				sum := 0.0
				for y := top; y < bottom; y++ {
					for x := left; x < right; x++ {
						sum += float64(values[channel*channelStep+(y*whole[2]+x)*cellStep])
					}
				}
				means[(channel*small[1]+row)*small[2]+column] = float32(sum / float64((bottom-top)*(right-left)))
			}
		}
	}
	return means
}
