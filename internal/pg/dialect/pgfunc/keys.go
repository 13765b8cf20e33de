package pgfunc

import "catdb/engine"

// keyScalars serve foreign keys and ON CONFLICT.
func keyScalars() []engine.Scalar {
	numbers := engine.ListOf(engine.BigInt.Type())
	return []engine.Scalar{
		strict("references", boolean, func(engine.Row) (bool, error) { return true, nil }, text.typ, engine.ListOf(boolean.typ)),
		{Name: "catdb_first_claims", Params: []engine.Type{engine.ListOf(numbers)}, Result: numbers, Run: firstClaims},
	}
}

// firstClaims takes rows in order, each a list of its position and then a number for each of its keys.
// It returns the positions of those whose keys no earlier accepted row has.
func firstClaims(args *engine.Chunk, out *engine.Vector) error {
	type claim struct {
		key   int
		value int64
	}
	lists := args.Vector(0)
	for i := range args.Len() {
		if lists.IsNull(i) {
			out.SetNull(i)
			continue
		}
		var accepted []int64
		taken := map[claim]bool{}
		first, count := lists.List(i)
		for row := first; row < first+count; row++ {
			at, length := lists.Child().List(row)
			numbers := engine.Values[int64](lists.Child().Child())[at : at+length]
			free := true
			for key, value := range numbers[1:] {
				free = free && !taken[claim{key, value}]
			}
			if !free {
				continue
			}
			accepted = append(accepted, numbers[0])
			for key, value := range numbers[1:] {
				taken[claim{key, value}] = true
			}
		}
		offset := out.Extend(len(accepted))
		copy(engine.Values[int64](out.Child())[offset:], accepted)
		out.SetList(i, offset, len(accepted))
	}
	return nil
}
