package tune

import (
	"testing"
	"time"
)

func TestFrontierOmitsUnconfirmedPointsAndMissesThatTheyDominate(t *testing.T) {
	result := Result{Points: make([]Point, 5)}
	cases := []struct {
		p99                          time.Duration
		meetsSLO, passed, onFrontier bool
	}{
		{9 * time.Second, false, false, true},
		{2 * time.Second, true, false, false}, // it failed a stress trial
		{3 * time.Second, false, false, false},
		{1 * time.Second, true, true, true},
		{1 * time.Second, true, false, false},
	}
	for i, c := range cases {
		point := &result.Points[i]
		point.MonthlyCost, point.P99, point.MeetsSLO, point.Passed = float64(i), c.p99, c.meetsSLO, c.passed
	}
	result.Best = &result.Points[3]
	result.markFrontier()
	for i, c := range cases {
		if actual := result.Points[i].OnFrontier; actual != c.onFrontier {
			t.Errorf("point %d: OnFrontier is %v, expected %v", i, actual, c.onFrontier)
		}
	}
}
