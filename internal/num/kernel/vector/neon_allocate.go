package vector

import "fmt"

// allocate numbers the registers of the current function by a linear scan.
func (n *neon) allocate() ([]int, error) {
	last := n.lastUses()
	numbers, assigned := make([]int, len(last)), make([]bool, len(last))
	// For each physical register, the first instruction at which it is free.
	// R0 to R15 are all that no platform or linker reserves.
	freeFrom := map[bool][]int{false: make([]int, 16), true: make([]int, 32)}
	for at, in := range n.code {
		for _, r := range in.registers {
			if assigned[r] {
				continue
			}
			file, number := freeFrom[n.isVector[r]], 0
			for number < len(file) && file[number] > at {
				number++
			}
			if number == len(file) {
				return numbers, fmt.Errorf("too many registers are live in %s", n.name)
			}
			numbers[r], assigned[r], file[number] = number, true, last[r]
		}
	}
	return numbers, nil
}

// lastUses finds where each register dies. One that enters a loop lives through it.
func (n *neon) lastUses() []int {
	first, last := make([]int, len(n.isVector)), make([]int, len(n.isVector))
	for at := len(n.code) - 1; at >= 0; at-- {
		for _, r := range n.code[at].registers {
			first[r], last[r] = at, max(last[r], at)
		}
	}
	for _, loop := range n.loops {
		for r := range last {
			if first[r] < loop[0] && last[r] > loop[0] {
				last[r] = max(last[r], loop[1])
			}
		}
	}
	return last
}
