package categorize

import (
	"catdb/internal/num/kernel"
	"catdb/models/param"
)

// columns are the directions in which derivatives are first taken: the weights
// or scales that a source knows, then the free parameters of the choice rule.
// They are turned into slots only once they are summed.
type columns struct {
	layout *param.Layout
	// width is the number of derivatives of one category's ln S: the
	// dimensions, 1 if only its sensitivity is free, or 0.
	width int
	// The first column of each parameter, or -1 if it is fixed.
	gamma, bias, lapse, shape, metric, background int
	similarity, count                             int // the columns of the source, and all
}

// newColumns leaves attention out unless byAttention.
func (f *family) newColumns(layout *param.Layout, byAttention bool) *columns {
	c := &columns{layout: layout}
	switch {
	case byAttention:
		c.width = f.dims
	case layout.Frees(sensitivity):
		c.width = 1
	}
	c.similarity = c.width * f.runs()
	c.count = c.similarity
	add := func(name string, width int) int {
		if !layout.Frees(name) {
			return -1
		}
		c.count += width
		return c.count - width
	}
	c.gamma, c.bias, c.lapse, c.shape, c.metric = add(gamma, 1), add(bias, f.categories), add(lapse, 1), add(shape, 1), add(metric, 1)
	c.background = add(background, 1)
	return c
}

// link says that a slot's derivative has factor times a column's in it.
// So have the next slots of the next columns, up to count. With shares, the one slot has their sum over those columns.
type link struct {
	slot, column, count int
	factor              float64
	shares              []float64
}

// pull adds derivatives by column to those by slot.
func pull(bySlot, byColumn []float64, links []link) {
	for i := range links {
		switch l := &links[i]; {
		case l.shares != nil:
			bySlot[l.slot] += l.factor * kernel.Dot(l.shares, byColumn[l.column:])
		case l.count == 1:
			bySlot[l.slot] += l.factor * byColumn[l.column]
		default:
			run := bySlot[l.slot:][:l.count]
			kernel.Combine(run, 1, run, l.factor, byColumn[l.column:])
		}
	}
}

// links is the chain rule at some values.
func (f *family) links(links []link, c *columns, v values) []link {
	links = links[:0]
	add := func(value, column int, factor float64) {
		if slot := c.layout.Slot(value); slot >= 0 {
			links = append(links, link{slot: slot, column: column, count: 1, factor: factor})
		}
	}
	add(0, c.gamma, 1)
	for category, bias := range v.bias {
		add(1+category, c.bias+category, 1/bias) // the column is by ln bias
	}
	add(f.lapseAt(), c.lapse, 1)
	add(f.backgroundAt(), c.background, 1)
	if !f.hasMemory() {
		return links
	}
	add(f.shapeAt(), c.shape, 1)
	add(f.metricAt(), c.metric, 1)
	for run, sensitivity := range v.sensitivity {
		if !c.byWeight() {
			add(f.sensitivityAt()+run, run, -1/sensitivity)
			continue
		}
		scale, first := v.scale(run), run*f.dims
		if slot := c.layout.Slot(f.attentionAt() + first); slot >= 0 && c.layout.Slot(f.attentionAt()+first+f.dims-1) == slot+f.dims-1 {
			links = append(links, link{slot: slot, column: first, count: f.dims, factor: scale})
		} else {
			for k := first; k < first+f.dims; k++ {
				add(f.attentionAt()+k, k, scale)
			}
		}
		if slot := c.layout.Slot(f.sensitivityAt() + run); slot >= 0 {
			links = append(links, link{slot, first, f.dims, v.metric / v.shape * scale / sensitivity, v.attention[first:][:f.dims]})
		}
	}
	return links
}

// byWeight is false with one dimension, whose attention is never free.
func (c *columns) byWeight() bool { return c.width > 1 }

// pullMatrix adds a symmetric matrix by column to one by slot. It returns room, to be reused.
func pullMatrix(bySlot, byColumn []float64, links []link, slots, columns int, room []float64) []float64 {
	half := kernel.Resize(room, slots*columns)
	clear(half)
	for _, l := range links {
		for k := range l.count {
			slot, factor := l.slot+k, l.factor
			if l.shares != nil {
				slot, factor = l.slot, l.factor*l.shares[k]
			}
			row := half[slot*columns:][:columns]
			kernel.Combine(row, 1, row, factor, byColumn[(l.column+k)*columns:][:columns])
		}
	}
	for slot := range slots {
		pull(bySlot[slot*slots:][:slots], half[slot*columns:][:columns], links)
	}
	return half
}
