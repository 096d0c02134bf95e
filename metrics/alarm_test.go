package metrics

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ecssim/ecssim/internal/proptest"
)

// evaluatePattern evaluates a three-period alarm on one character a minute, newest
// last: 0 is within the threshold, X breaches and - is missing.
func evaluatePattern(pattern string, m int, treatment Treatment, before State) State {
	s := NewSeries(time.Minute, time.Minute)
	a := NewAlarm(Condition{
		EvaluationPeriods: 3, DatapointsToAlarm: m, Comparison: GreaterThan, Threshold: 50, TreatMissingData: treatment,
	}, s)
	a.state = before
	for i, c := range pattern {
		if c != '-' {
			s.Publish(i*60, Single(map[rune]float64{'0': 10, 'X': 90}[c]))
		}
	}
	return a.Evaluate(len(pattern) * 60)
}

// The rows are the two tables in CloudWatch's guide to missing data, and its
// two examples of an alarm that must not fire early.
func TestMissingData(t *testing.T) {
	const keep = State(-1)
	for _, c := range []struct {
		m        int
		pattern  string
		expected [4]State
	}{
		{3, "0-X-X", [4]State{OK, OK, OK, OK}},
		{3, "0----", [4]State{OK, OK, OK, OK}},
		{3, "-----", [4]State{InsufficientData, keep, InAlarm, OK}},
		{3, "0XX-X", [4]State{InAlarm, InAlarm, InAlarm, InAlarm}},
		{3, "--X--", [4]State{InAlarm, keep, InAlarm, OK}},
		{2, "0-X-X", [4]State{InAlarm, InAlarm, InAlarm, InAlarm}},
		{2, "00X0X", [4]State{InAlarm, InAlarm, InAlarm, InAlarm}},
		{2, "0-X--", [4]State{OK, OK, InAlarm, OK}},
		{2, "----0", [4]State{OK, OK, InAlarm, OK}},
		{2, "---X-", [4]State{InAlarm, keep, InAlarm, OK}},
		{3, "----X", [4]State{keep, keep, InAlarm, OK}},
		{3, "---X-", [4]State{keep, keep, InAlarm, OK}},
	} {
		for i, treatment := range []Treatment{Missing, Ignore, Breaching, NotBreaching} {
			for _, before := range []State{InsufficientData, OK, InAlarm} {
				expected := c.expected[i]
				if expected == keep {
					expected = before
				}
				if actual := evaluatePattern(c.pattern, c.m, treatment, before); actual != expected {
					t.Errorf("%d of 3, %s, %s, from %v: actual %v, expected %v", c.m, c.pattern, treatment, before, actual, expected)
				}
			}
		}
	}
}

func TestTimeBeforeTheRunIsNotMissingData(t *testing.T) {
	for _, c := range []struct {
		pattern   string
		m         int
		treatment Treatment
		expected  State
	}{
		{"", 3, Breaching, InsufficientData},
		{"XX", 3, Breaching, InsufficientData},
		{"---", 3, Breaching, InAlarm},
		{"--", 3, NotBreaching, InsufficientData},
		{"00", 3, Missing, InsufficientData},
		{"000", 3, Missing, OK},
		{"XX", 2, Missing, InAlarm},
	} {
		if actual := evaluatePattern(c.pattern, c.m, c.treatment, InsufficientData); actual != c.expected {
			t.Errorf("%+v: actual %v", c, actual)
		}
	}
}

func TestBucketIsInvisibleUntilLagElapses(t *testing.T) {
	for _, c := range []struct {
		name       Name
		resolution time.Duration
		visible    int
	}{{CPU, time.Minute, 180}, {BusyThreads, time.Minute, 60}, {CPU, 20 * time.Second, 40}} {
		s := NewSeries(c.resolution, c.name.DefaultLag(c.resolution))
		a := NewAlarm(Condition{Period: c.resolution, Comparison: GreaterThan}, s)
		s.Publish(0, Single(1))
		if early, due := a.Evaluate(c.visible-1), a.Evaluate(c.visible); early != InsufficientData || due != InAlarm {
			t.Errorf("%+v: %v a second early, then %v", c, early, due)
		}
	}
}

func TestFiveMinutePeriodSlidesByTheMinute(t *testing.T) {
	s := NewSeries(time.Minute, time.Minute)
	a := NewAlarm(Condition{Period: 5 * time.Minute, Comparison: GreaterThan, Threshold: 50}, s)
	for minute, v := range []float64{0, 0, 0, 0, 0, 100, 100, 100} {
		s.Publish(minute*60, Single(v))
		if state := a.Evaluate(minute*60 + 60); (state == InAlarm) != (minute == 7) {
			t.Errorf("after minute %d: %v", minute, state)
		}
	}
	if actual := a.GetDatapoints()[0]; actual != (Datapoint{Start: 180, Value: 60}) {
		t.Errorf("evaluated %+v", actual)
	}
}

func TestStatistics(t *testing.T) {
	// One minute has latencies of 1 to 90 ms, the next of 91 to 100 ms.
	for statistic, expected := range map[Statistic]float64{
		Average: 0.0505, Sum: 5.05, Minimum: 0.001, Maximum: 0.1, SampleCount: 100, "p50": 0.05, "p95": 0.095,
	} {
		s := NewSeries(time.Minute, time.Minute)
		a := NewAlarm(Condition{Statistic: statistic, Period: 2 * time.Minute}, s)
		var reused Histogram
		for minute, ms := range [][2]float64{{1, 90}, {91, 100}} {
			b := Bucket{Min: ms[0] / 1000, Max: ms[1] / 1000, Latency: &reused}
			for v := ms[0]; v <= ms[1]; v++ {
				reused.Record(time.Duration(v) * time.Millisecond)
				b.Count++
				b.Sum += v / 1000
			}
			s.Publish(minute*60, b)
			reused.Reset()
		}
		a.Evaluate(120)
		if actual := a.GetDatapoints()[0].Value; math.Abs(actual-expected) > expected/100 {
			t.Errorf("%s = %v, expected %v", statistic, actual, expected)
		}
	}
}

func TestAlarmAgreesWithCountingBreaches(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 15).Draw(t, "n")
		m := rapid.IntRange(1, n).Draw(t, "m")
		lag := rapid.IntRange(1, 5).Draw(t, "lag")
		second := rapid.IntRange(0, 59).Draw(t, "second")
		high := rapid.SliceOfN(rapid.Bool(), 80, 80).Draw(t, "high")

		s := NewSeries(time.Minute, time.Duration(lag)*time.Minute)
		a := NewAlarm(Condition{EvaluationPeriods: n, DatapointsToAlarm: m, Comparison: GreaterThan, Statistic: "p50"}, s)
		for minute := 1; minute <= len(high); minute++ {
			var h Histogram
			h.Record(map[bool]time.Duration{true: time.Second}[high[minute-1]])
			s.Publish((minute-1)*60, Bucket{Count: 1, Latency: &h})
			breachCount := 0
			for i := max(0, minute-lag-n+1); i <= minute-lag; i++ {
				if high[i] {
					breachCount++
				}
			}
			if state := a.Evaluate(minute*60 + second); (state == InAlarm) != (breachCount >= m) {
				t.Fatalf("minute %d: %v with %d breaches", minute, state, breachCount)
			}
		}
	})
}
