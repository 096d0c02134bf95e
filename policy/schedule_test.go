package policy

import (
	"testing"
	"time"

	"github.com/ecssim/ecssim/metrics"
)

func TestNextFiring(t *testing.T) {
	const friday = "2026-11-13T17:56:00Z"
	for _, c := range []struct{ expression, zone, after, expected string }{
		{"cron(0 10 * * ? *)", "", friday, "2026-11-14T10:00:00Z"},
		{"cron(0 10 * * ? *)", "Asia/Tokyo", friday, "2026-11-14T01:00:00Z"},
		{"cron(0 18 ? * MON-FRI *)", "", friday, "2026-11-13T18:00:00Z"},
		{"cron(0 8 1 * ? *)", "", friday, "2026-12-01T08:00:00Z"},
		{"cron(0/15 * * * ? *)", "", friday, "2026-11-13T18:00:00Z"},
		{"cron(0/5 8-17 ? * MON-FRI *)", "", friday, "2026-11-16T08:00:00Z"},
		{"cron(30 6 ? * MON *)", "", friday, "2026-11-16T06:30:00Z"},
		{"cron(15 10 ? * 6L 2019-2022)", "", friday, ""},
		{"cron(15 10 ? * 6L 2019-2022)", "", "2022-12-01T00:00:00Z", "2022-12-30T10:15:00Z"},
		{"cron(0 0 ? * 2 *)", "", friday, "2026-11-16T00:00:00Z"},
		{"cron(0 0 ? * 7-2 *)", "", "2026-11-14T01:00:00Z", "2026-11-15T00:00:00Z"},
		{"cron(0 0 ? * 3#2 *)", "", friday, "2026-12-08T00:00:00Z"},
		{"cron(0 0 ? * L *)", "", friday, "2026-11-14T00:00:00Z"},
		{"cron(0 0 L * ? *)", "", friday, "2026-11-30T00:00:00Z"},
		{"cron(0 0 15W * ? *)", "", friday, "2026-11-16T00:00:00Z"},
		{"cron(0 20-2 * * ? *)", "", "2026-11-13T23:30:00Z", "2026-11-14T00:00:00Z"},
		{"cron(30 0 18 * * ? *)", "", friday, "2026-11-13T18:00:30Z"},
		{"cron(0 0 1 JAN ? 2100/5)", "", friday, "2100-01-01T00:00:00Z"},
		{"cron(0 0 30 FEB ? *)", "", friday, ""},
		{"cron(0/60 */24 * * ? *)", "", friday, "2026-11-14T00:00:00Z"},
		{"cron(45/15 8-17/12 * * ? *)", "", friday, "2026-11-14T08:45:00Z"},
		{" Cron (00  08 ? jul,nov sat,sun *) ", "", friday, "2026-11-14T08:00:00Z"},
		{"at(2026-11-14T09:00:00)", "Asia/Tokyo", friday, "2026-11-14T00:00:00Z"},
		{"at(2026-11-13T17:56:00)", "", friday, ""},
		{"rate(2 hours)", "", friday, "2026-11-13T19:56:00Z"},
		// New York skips 02:00 to 03:00 on 14 March 2027 and repeats 01:00 to 02:00 on 7 November.
		{"cron(30 2 * * ? *)", "America/New_York", "2027-03-14T00:00:00Z", "2027-03-14T07:00:00Z"},
		{"cron(30 2 * * ? *)", "America/New_York", "2027-03-14T07:00:00Z", "2027-03-15T06:30:00Z"},
		{"cron(30 1 * * ? *)", "America/New_York", "2027-11-07T00:00:00Z", "2027-11-07T05:30:00Z"},
		{"cron(30 1 * * ? *)", "America/New_York", "2027-11-07T05:30:00Z", "2027-11-08T06:30:00Z"},
		{"cron(30 1 * * ? *)", "America/New_York", "2027-11-07T06:10:00Z", "2027-11-08T06:30:00Z"},
	} {
		s, err := ParseSchedule(c.expression, must(loadZone(c.zone)))
		if err != nil {
			t.Error(err)
			continue
		}
		actual := ""
		if next := s.Next(parseTime(c.after)); !next.IsZero() {
			actual = next.Format(time.RFC3339)
		}
		if actual != c.expected {
			t.Errorf("%+v: actual %q", c, actual)
		}
	}
}

var invalidSchedules = []string{
	"", "0 8 * * *", "cron(0 10 * * * *)", "cron(0 10 ? * ? *)", "cron(0 10 * * ?)", "cron(0 10 ? * 3#1,6#3 *)",
	"cron(0 10 ? * MON/2 *)", "cron(0 10 ? * 0 *)", "cron(0 10 ? * 8 *)", "cron(60 10 * * ? *)", "cron(0 24 * * ? *)",
	"cron(? 10 * * ? *)", "cron(, 10 * * ? *)", "cron(0 10 * * ? 1969)", "cron(0 10 * * ? 1-2000000000)", "cron(0/0 10 * * ? *)",
	"rate(0 minutes)", "rate(5 seconds)", "rate(99999999999 days)", "at(2027-02-30T00:00:00)", "at(2027-01-04T08:00:00Z)",
}

func TestInvalidSchedulesAreRejected(t *testing.T) {
	for _, expression := range invalidSchedules {
		_, err := ParseSchedule(expression, time.UTC)
		if t.Log(err); err == nil {
			t.Errorf("%q was accepted", expression)
		}
	}
}

func FuzzParseSchedule(f *testing.F) {
	for _, expression := range append(invalidSchedules, "cron(0/5 20-2 ? JAN-MAR 6L 2027,2030/2)", "cron(1 2 LW * ? *)", "rate(1 day)", "at(2027-03-14T02:30:00)") {
		f.Add(expression)
	}
	zone := must(loadZone("America/New_York"))
	f.Fuzz(func(t *testing.T, expression string) {
		s, err := ParseSchedule(expression, zone)
		if err != nil {
			return
		}
		if next := s.Next(monday); !next.IsZero() && !next.After(monday) {
			t.Errorf("%q goes back to %v", expression, next)
		}
	})
}

func newScheduledPolicy(expression string, low, high *int) Policy {
	return Policy{Name: expression, Scheduled: &Scheduled{Schedule: expression, MinTasks: low, MaxTasks: high}}
}

func TestScheduledBoundsIgnoreCooldownsAndDeploys(t *testing.T) {
	c := fakeService{
		Min: 4, Max: 8, Desired: 6, Policies: []Policy{
			newStepPolicy(time.Hour, newStepBelow(30, Change, -1)),
			newScheduledPolicy("at(2027-01-04T00:02:00)", new(7), nil),
			newScheduledPolicy("cron(3 0 4 1 ? 2027)", new(1), nil),
			newScheduledPolicy("cron(4 0 4 1 ? 2027)", nil, new(6)),
			newScheduledPolicy("cron(5 0 4 1 ? 2027)", new(9), nil),
		},
		signal: newMinuteSignal(10, 50), deploying: func(now int) bool { return now > 60 }, durationSeconds: 600,
	}
	o := c.runScaler(t)
	o.expectDecisions(t, expectedDecision{60, 5}, expectedDecision{150, 7}, expectedDecision{270, 6})
	o.expectHold(t, AtMaximum)
	if low, high := o.GetBounds(); low != 1 || high != 6 {
		t.Errorf("bounds %d to %d", low, high)
	}
	c.Settings.SuspendScheduled = true
	c.runScaler(t).expectDecisions(t, expectedDecision{60, 5})
}

func TestScheduleFiringTimes(t *testing.T) {
	minute := func(n int) time.Time { return monday.Add(time.Duration(n) * time.Minute) }
	for _, c := range []struct {
		name     string
		action   Scheduled
		expected []expectedDecision
	}{
		{"at the start of the run", Scheduled{Schedule: "cron(0 9 ? * MON *)", Timezone: "Asia/Tokyo"}, []expectedDecision{{30, 1}}},
		{"not before the run", Scheduled{Schedule: "at(2027-01-03T23:59:59)"}, nil},
		{"a rate counts from the run", Scheduled{Schedule: "rate(4 minutes)"}, []expectedDecision{{270, 1}, {510, 1}}},
		{"or from its start time", Scheduled{Schedule: "rate(4 minutes)", StartTime: minute(-3)}, []expectedDecision{{90, 1}, {330, 1}, {570, 1}}},
		{"from start to end", Scheduled{Schedule: "cron(0/2 * * * ? *)", StartTime: minute(3), EndTime: minute(6)}, []expectedDecision{{210, 1}, {270, 1}, {390, 1}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.action.MinTasks = new(1)
			// Emptying the service after each second makes every firing a decision.
			empty := func(_ int, s *Scaler) { s.desired = 0 }
			fakeService{Config: newConfig(0, Policy{Scheduled: &c.action}), afterTick: empty, durationSeconds: 600}.runScaler(t).expectDecisions(t, c.expected...)
		})
	}
}

func TestStartingBoundsFollowEarlierActions(t *testing.T) {
	start := monday.Add(11 * time.Hour)
	morning, evening := newScheduledPolicy("cron(0 8 * * ? *)", new(10), nil), newScheduledPolicy("cron(0 20 * * ? *)", new(3), nil)
	limited := func(p Policy, startTime, endTime time.Time) Policy {
		action := *p.Scheduled
		action.StartTime, action.EndTime = startTime, endTime
		return Policy{Scheduled: &action}
	}
	for _, c := range []struct {
		name                     string
		policies                 []Policy
		expectedMin, expectedMax int
	}{
		{"the latest action applies", []Policy{morning, evening}, 10, 20},
		{"Friday's action applies on Monday", []Policy{newScheduledPolicy("cron(0 12 ? * MON-FRI *)", new(10), nil), newScheduledPolicy("cron(0 20 ? * MON-FRI *)", new(3), nil)}, 3, 20},
		{"monthly", []Policy{newScheduledPolicy("cron(0 0 15 * ? *)", nil, new(4))}, 2, 4},
		{"one time, years earlier", []Policy{newScheduledPolicy("at(2020-01-01T00:00:00)", new(5), new(30))}, 5, 30},
		{"one time, later", []Policy{newScheduledPolicy("at(2027-01-04T11:00:01)", new(5), nil)}, 2, 20},
		{"every minute of June", []Policy{newScheduledPolicy("cron(* * * JUN ? *)", new(7), nil), newScheduledPolicy("at(2026-06-30T23:58:30)", new(5), nil)}, 7, 20},
		{"rate", []Policy{newScheduledPolicy("rate(2 hours)", new(6), nil), morning}, 6, 20},
		{"no such date", []Policy{newScheduledPolicy("cron(0 0 30 FEB ? *)", new(6), nil)}, 2, 20},
		{"before StartTime", []Policy{limited(morning, start.Add(day), time.Time{})}, 2, 20},
		{"bounds persist after EndTime", []Policy{limited(morning, time.Time{}, start.AddDate(0, -2, 0))}, 10, 20},
		{"no firing after EndTime", []Policy{limited(morning, time.Time{}, monday), evening}, 3, 20},
		{"minimum above the maximum is refused", []Policy{newScheduledPolicy("cron(0 8 * * ? *)", new(25), nil)}, 2, 20},
		{"maximum raised first", []Policy{newScheduledPolicy("cron(0 8 * * ? *)", new(25), nil), newScheduledPolicy("cron(0 9 * * ? *)", nil, new(40))}, 25, 40},
	} {
		config := Config{Min: 2, Max: 20, Desired: 8, Policies: c.policies, Start: start}
		s := must(NewScaler(config))
		expectedDesired := min(max(8, c.expectedMin), c.expectedMax)
		if minTasks, maxTasks := s.GetBounds(); minTasks != c.expectedMin || maxTasks != c.expectedMax || s.Desired() != expectedDesired {
			t.Errorf("%s: bounds %d to %d, desired %d; expected %d to %d, desired %d",
				c.name, minTasks, maxTasks, s.Desired(), c.expectedMin, c.expectedMax, expectedDesired)
		}
		config.Settings.SuspendScheduled = true
		if minTasks, maxTasks := config.ComputeStartingBounds(); minTasks != 2 || maxTasks != 20 {
			t.Errorf("%s, suspended: bounds %d to %d, expected 2 to 20", c.name, minTasks, maxTasks)
		}
	}
}

func TestForecastAndTheMaximum(t *testing.T) {
	p := &Predictive{Forecast: []int{5, 50, 5}, SchedulingBufferTime: DefaultSchedulingBuffer, MaxCapacityBuffer: 10}
	c := fakeService{Max: 40, Desired: 10, Policies: []Policy{{Predictive: p}}, durationSeconds: 4 * secondsPerHour}
	c.Start = monday.Add(30 * time.Minute)
	c.runScaler(t).expectDecisions(t, expectedDecision{1500, 40})

	// AWS's example: a forecast of 50 with a buffer of 10% raises a maximum of 40 to 55.
	p.IncreaseMaxCapacity = true
	o := c.runScaler(t)
	o.expectDecisions(t, expectedDecision{1500, 50})
	if _, high := o.GetBounds(); high != 55 {
		t.Errorf("maximum %d", high)
	}

	p.Forecast[1] = 100_000
	c.runScaler(t).expectDecisions(t, expectedDecision{1500, ServiceQuota})

	p.ForecastOnly = true
	c.runScaler(t).expectDecisions(t)
}

func TestForecastBlocksScaleInDuringItsHour(t *testing.T) {
	forecast := Policy{Name: "forecast", Predictive: &Predictive{Forecast: []int{8}}}
	o := fakeService{Config: newConfig(2, forecast, newTrackingPolicy(metrics.CPU, 50)), signal: newMinuteSignal(1), durationSeconds: secondsPerHour + 1}.runScaler(t)
	o.expectDecisions(t, expectedDecision{0, 8}, expectedDecision{secondsPerHour, 7})
	if h := o.expectHold(t, Vetoed); h.BlockingPolicy != "forecast" {
		t.Errorf("%+v", h)
	}
}

func TestForecastUsesPreviousWeekElsePreviousDay(t *testing.T) {
	// On the first day only, 09:00 to 10:00 needs 6 tasks at 50%. Each day ends back at 2 tasks.
	busy := func(_ Metric, start int) float64 {
		if start/secondsPerHour == 9 {
			return 150
		}
		return 1
	}
	config := newConfig(2, Policy{Predictive: NewPredictive(metrics.CPU, 50)},
		newScheduledPolicy("cron(0 12 * * ? *)", nil, new(2)), newScheduledPolicy("cron(0 13 * * ? *)", nil, new(20)))
	fakeService{Config: config, signal: busy, durationSeconds: 8 * 24 * secondsPerHour}.runScaler(t).
		expectDecisions(t, expectedDecision{(24+9)*secondsPerHour - 300, 6}, expectedDecision{(24+12)*secondsPerHour + 30, 2}, expectedDecision{(168+9)*secondsPerHour - 300, 6}, expectedDecision{(168+12)*secondsPerHour + 30, 2})
}
