package network

// IsMap reports whether a layer has channels, rows and columns.
func (s Shape) IsMap() bool { return len(s) == 3 }

// channelsFirst reads a square map's axes in either order, since ConvNeXt and Swin put the channels last.
func (s Shape) channelsFirst() (shape Shape, channelStep, cellStep int) {
	if s[0] == s[1] && s[1] != s[2] {
		return Shape{s[2], s[0], s[1]}, 1, s[2]
	}
	return s, s[1] * s[2], 1
}

// Pooled is the shape of a map that is averaged down to at most side × side, channels first.
func (s Shape) Pooled(side int) Shape {
	whole, _, _ := s.channelsFirst()
	return Shape{whole[0], min(whole[1], side), min(whole[2], side)}
}

// Pool averages one picture's map over the windows of PyTorch's adaptive_avg_pool2d.
func (s Shape) Pool(values []float32, side int) []float32 {
	whole, channelStep, cellStep := s.channelsFirst()
	small := s.Pooled(side)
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
