package estimate

import (
	"context"
	"math"
	"slices"

	"catdb/models"
)

// discountLuck draws the best point back toward start, where the even phase ended. The watched
// answers chose that point, so on noise it would keep whatever happened to suit them.
func (t *stopper) discountLuck(ctx context.Context, start checkpoint, even phase) (err error) {
	end, kept := t.checkpoint, t.credit(start.judgment)
	if t.checkpoint = start; kept < 0.95 { // the start now counts, and was only roughly found
		even.rate, even.progress, even.patience = even.rate/4, minProgress, 2
		if t.judgment, err = t.judge(ctx, even, t.best); err != nil {
			return err
		}
		if err := t.runPhase(ctx, even); err != nil {
			return err
		}
	}
	if kept > 0 {
		for i, at := range end.best {
			t.best[i] += kept * (at - t.best[i])
		}
		t.bestSeen = end.bestSeen
	}
	return nil
}

// credit is the James-Stein factor of the best point's gain on the watched answers: 1 − (standard error / gain)², or 0.
func (t *stopper) credit(before judgment) float64 {
	gain := before.nll - t.nll
	if gain <= 0 {
		return 0
	}
	if math.IsInf(gain, 1) {
		return 1
	}
	k, squares := len(t.member.group.Outcomes), 0.0
	for _, u := range t.units {
		own := 0.0
		for _, tally := range u.Tallies {
			row, _ := slices.BinarySearch(t.watched.Items, tally.Cell/k)
			cell := row*k + tally.Cell%k
			own += tally.N * (t.logP[cell] - before.logP[cell])
		}
		squares += own * own
	}
	return max(1-squares/(gain*gain), 0)
}

// unitsByRow makes a unit of each item's answers.
func unitsByRow(answers models.Rows, outcomes int) []models.Unit {
	units := make([]models.Unit, len(answers.Items))
	for cell, n := range answers.Counts {
		if row := cell / outcomes; n > 0 {
			units[row].Tallies = append(units[row].Tallies, models.Tally{Cell: answers.Items[row]*outcomes + cell%outcomes, N: n})
		}
	}
	return units
}
