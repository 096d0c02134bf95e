package puma

import "github.com/ecssim/ecssim/sim/internal/random"

// This file draws the durations of a request's steps.

// durationDraw determines the duration of one step from the request's random stream.
type durationDraw struct {
	distribution *random.Gamma
	offset       random.Stream // from Request.Work to the state of this draw
	mean         float64       // nanoseconds
}

// getDrawOffset gives each step one draw from the request's stream, in order.
func getDrawOffset(stepIndex int) random.Stream { return random.GetOffset(stepIndex + 1) }

func newDurationDraw(distribution *random.Gamma, stepIndex int, mean float64) durationDraw {
	// Sums of a few durations and times must not overflow.
	const maxDuration = 1 << 61
	return durationDraw{distribution, getDrawOffset(stepIndex), min(mean, maxDuration/distribution.GetMax())}
}

// getBits and getNanoseconds are separate so that the compiler inlines both.
func (d *durationDraw) getBits(r *Request) uint64 { return (r.Work + d.offset).GetBits() }

func (d *durationDraw) getNanoseconds(bits uint64) int64 {
	return int64(d.distribution.Sample(bits)*d.mean + 0.5)
}

// takeDuration returns the duration of step o, and draws that of the step after it, if there is one.
func (th *thread) takeDuration(o *op) int64 {
	duration := th.duration
	th.duration = o.nextDraw.getNanoseconds(o.nextDraw.getBits(&th.request))
	return duration
}

// SumCPUTime returns the nanoseconds of the CPU steps, at full speed, of requests whose Work is in streams.
func (p *Program) SumCPUTime(streams []random.Stream) (total float64) {
	for i, step := range p.Steps {
		if step.Kind != Compute {
			continue
		}
		distribution, offset, sum := p.Distribution, getDrawOffset(i), 0.0
		for _, work := range streams {
			sum += distribution.Sample((work + offset).GetBits())
		}
		total += sum * step.Mean
	}
	return total
}

// scaleDuration multiplies nanoseconds by factor, up to Never.
func scaleDuration(duration int64, factor float64) int64 {
	if scaled := float64(duration) * factor; scaled < float64(Never) {
		return int64(scaled + 0.5)
	}
	return Never
}
