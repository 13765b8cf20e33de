package models

// BlockOfStimuli returns the ID of each stimulus's block, by the stimulus's ID. It is nil if the blocks split a stimulus.
func BlockOfStimuli(groups []*Group, stimuli [][]Unit) map[int]int {
	blockOf := map[int]int{}
	for i, g := range groups {
		ids := g.IDsOf(stimuli[i])
		for _, block := range g.Blocks {
			for _, t := range block.Tallies {
				id := ids[t.Cell/len(g.Outcomes)]
				if other, seen := blockOf[id]; seen && other != block.ID {
					return nil
				}
				blockOf[id] = block.ID
			}
		}
	}
	return blockOf
}

// SampledStimuli returns the blocks if there are enough for a sample and none splits a stimulus, and
// otherwise [Stimuli]. Copies of one base image then count as one unit.
func SampledStimuli(groups ...*Group) [][]Unit {
	stimuli, blocks := Stimuli(groups...), make([][]Unit, len(groups))
	for i, g := range groups {
		if blocks[i] = g.Blocks; g.Blocks == nil || len(g.Blocks) < MinSampled && len(stimuli[i]) >= MinSampled {
			return stimuli
		}
	}
	if CountUnits(blocks...) < MinSampled || BlockOfStimuli(groups, stimuli) == nil {
		return stimuli
	}
	return blocks
}
