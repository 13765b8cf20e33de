package variable

// Guard is what a decoder keeps while it reads a file: the memory left, and its first error.
type Guard struct {
	Budget Budget
	Err    error
}

// Require marks the file as damaged unless ok, and reports whether there has been no error.
func (g *Guard) Require(ok bool) bool {
	if !ok && g.Err == nil {
		g.Err = ErrDamaged
	}
	return g.Err == nil
}

// Spend takes the memory for count elements, and reports whether there has been no error.
func (g *Guard) Spend(count, size int) bool {
	if g.Err == nil {
		g.Err = g.Budget.Spend(count, size)
	}
	return g.Err == nil
}
