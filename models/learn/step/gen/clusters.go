package main

// A cluster's record is "size" elements, and begins with these rows. Lanes differ in their clusters,
// so a record that a lane has not used is all 0 there, and every choice is a row of 0s and 1s.
const (
	used  = iota // above 0 in the lanes that have the cluster
	score        // what the clusters compete with
	wins         // 1 in the lanes where it is the winner
	header
)

// eachCluster visits the first records, at the same place in each as field has in the first.
func (b builder) eachCluster(count string, field pointer, visit func(record, field pointer)) {
	record, own := b.Arg("clusters"), b.Copy(field)
	b.each(count, func() {
		visit(record, own)
		b.Step(b.Stride("size"), record, own)
	})
}

// eachRecord visits the first records.
func (b builder) eachRecord(count string, visit func(record pointer)) {
	record := b.Arg("clusters")
	b.each(count, func() {
		visit(record)
		b.skip("size", record)
	})
}

// eachAbreastOf is [builder.eachCluster] for several records at once. The last few that it visits may be empty.
func (b builder) eachAbreastOf(count string, field pointer, visit func(record, field pointer)) {
	record, own := b.Arg("clusters"), b.Copy(field)
	b.eachAbreast(count, func() {
		visit(record, own)
		size := b.Stride("size")
		for range b.abreast() {
			b.Step(size, record, own)
		}
	})
}

// fields returns the ith row past p in each of the records that are abreast.
func (b builder) fields(p pointer, i int) (v vec) {
	p, size := b.Copy(p), b.Stride("size")
	for range b.abreast() {
		v = append(v, b.row(p, i)...)
		b.Step(size, p)
	}
	return v
}

// body points to the row after a record's header.
func (b builder) body(record pointer) pointer {
	p := b.Copy(record)
	b.Advance(header*b.width(), p)
	return p
}

// pickWinner marks the oldest cluster that ties with the best score, and returns its number from 1.
func (b builder) pickWinner(count string, best vec) vec {
	const tie = 1e-12
	least, waiting, number := b.Mul(best, b.Const(1-tie)), b.variable(1), b.zero()
	b.eachRecord(count, func(record pointer) {
		b.AddTo(number, waiting)
		won := b.IfLess(b.row(record, score), least, b.Const(0), waiting)
		b.put(record, wins, won)
		b.Set(waiting, b.Sub(waiting, won))
	})
	return number
}

// ofWinner returns a field of the winner.
func (b builder) ofWinner(count string, field pointer) vec {
	value := b.zero()
	b.eachCluster(count, field, func(record, own pointer) { b.AddProduct(value, b.row(record, wins), b.row(own, 0)) })
	return value
}

// addToWinner changes a field of the winner.
func (b builder) addToWinner(count string, field pointer, change vec) {
	b.eachCluster(count, field, func(record, own pointer) { b.put(own, 0, b.MulAdd(b.row(record, wins), change, b.row(own, 0))) })
}
