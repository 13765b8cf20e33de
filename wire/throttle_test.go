package wire

import (
	"testing"
	"time"
)

func TestThrottle(t *testing.T) {
	var th throttle
	now := time.Unix(1e9, 0)
	guesser := suspect{"10.0.0.1", "ann"}
	wait := func(who suspect, valid bool) time.Duration {
		turn, admitted := th.admit(who, valid, now, now.Add(10*time.Second))
		if !admitted {
			return -1
		}
		return turn.Sub(now)
	}
	// Guesses that arrive together queue up, until the queue outlasts the deadline.
	for i, ms := range []time.Duration{100, 300, 700, 1500, 3100, 5100, 7100, 9100, 11100} {
		if got := wait(guesser, false); got != ms*time.Millisecond {
			t.Errorf("guess %d waits %v, want %d ms", i, got, ms)
		}
	}
	if wait(guesser, true) != -1 || wait(guesser, false) != -1 {
		t.Error("a right and a wrong guess should both be turned away")
	}
	if wait(suspect{"10.0.0.2", "ann"}, true) != 0 || wait(suspect{"10.0.0.1", "bob"}, true) != 0 {
		t.Error("others should not wait")
	}
	now = now.Add(time.Hour)
	if wait(guesser, false) != firstPenalty || wait(guesser, true) != firstPenalty {
		t.Error("old failures should be forgotten")
	}
}
