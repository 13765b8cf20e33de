package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

func printHeading(columns ...string) {
	printRow(columns...)
	printRow(slices.Repeat([]string{"---"}, len(columns))...)
}

func printRow(cells ...string) { fmt.Println("|", strings.Join(cells, " | "), "|") }

// faster reports work that should be at least goal times as fast as its peer.
func (b *bench) faster(work string, ours, peer time.Duration, goal float64, note string) {
	b.row(work, spell(ours), spell(peer), speedUp(ours, peer), fmt.Sprintf("%g×", goal), peer.Seconds() >= goal*ours.Seconds(), note)
}

func speedUp(ours, peer time.Duration) string {
	ratio := peer.Seconds() / ours.Seconds()
	if ratio < 1 {
		return fmt.Sprintf("%.2f× as fast", ratio)
	}
	return fmt.Sprintf("%.1f× as fast", ratio)
}

// atMost reports work that should take at most goal times as long as its peer.
func (b *bench) atMost(work string, ours, peer time.Duration, goal float64, note string) {
	ratio := ours.Seconds() / peer.Seconds()
	b.row(work, spell(ours), spell(peer), fmt.Sprintf("%.2f× the time", ratio), fmt.Sprintf("≤ %g×", goal), ratio <= goal, note)
}

// cost reports how many times as long some work takes with an option, which has no goal.
func (b *bench) cost(work string, with, without time.Duration) {
	b.row(work, spell(with), spell(without), fmt.Sprintf("%.2f× the time", with.Seconds()/without.Seconds()), "", true, "")
}

// memory reports a peak, in MB.
func (b *bench) memory(work string, peak, goal float64) {
	b.row(work, fmt.Sprintf("%.0f MB", peak), "", "", fmt.Sprintf("< %g MB", goal), peak < goal, "")
}

// record reports work that has no peer.
func (b *bench) record(work string, ours time.Duration, note string) {
	b.row(work, spell(ours), "", "", "", true, note)
}

func (b *bench) row(work, ours, peer, ratio, goal string, met bool, note string) {
	if !met {
		b.missed++
		goal += " **missed**"
	}
	if b.rows++; b.rows == 1 {
		printHeading("work", "catdb", "peer", "ratio", "goal", "")
	}
	printRow(work, ours, peer, ratio, goal, note)
}

func spell(d time.Duration) string {
	switch {
	case d >= 999500*time.Microsecond:
		return fmt.Sprintf("%.3g s", d.Seconds())
	case d >= 999500*time.Nanosecond:
		return fmt.Sprintf("%.3g ms", d.Seconds()*1e3)
	}
	return fmt.Sprintf("%.3g µs", d.Seconds()*1e6)
}

// timeOf returns how long one run of work takes.
func timeOf(work func()) time.Duration {
	started := time.Now()
	work()
	return time.Since(started)
}

// median repeats a measurement up to runs times, stopping once five seconds have gone by.
func median(runs int, measure func() time.Duration) time.Duration {
	var times []time.Duration
	for started := time.Now(); len(times) < runs && time.Since(started) < 5*time.Second; {
		times = append(times, measure())
	}
	slices.Sort(times)
	return times[len(times)/2]
}

// medianTime is the median time of some runs of work.
func medianTime(runs int, work func()) time.Duration {
	return median(runs, func() time.Duration { return timeOf(work) })
}
