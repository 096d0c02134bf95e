package ecs

// Fargate bills by the second, with a minimum for each task.
const minimumBilledSeconds = 60

// Usage is billed task-seconds.
type Usage struct {
	Seconds int
	Spot    int // the part of Seconds that is on Spot
}

// Add adds other's seconds.
func (u *Usage) Add(other Usage) {
	u.Seconds += other.Seconds
	u.Spot += other.Spot
}

// BillSeconds returns the usage of some seconds in which no task changes,
// plus the remainder of the billing minimum for tasks that stopped before it.
func (s *Service) BillSeconds(seconds int) Usage {
	u := Usage{seconds*s.Billed + s.unusedMinimum.Seconds, seconds*s.Spot + s.unusedMinimum.Spot}
	s.unusedMinimum = Usage{}
	return u
}

func (s *Service) billMinimum(t *Task, now int) {
	if t.instance != nil {
		return
	}
	unused := max(0, minimumBilledSeconds-(now-t.billedAt))
	s.unusedMinimum.Seconds += unused
	if t.Spot {
		s.unusedMinimum.Spot += unused
	}
}

// Fargate's documented launch rate limits, per service and per account.
const (
	serviceLaunchesPerMinute = 500
	accountLaunchBurst       = 100
	accountLaunchesPerSecond = 20
)

// tokenBucket is a token bucket that starts full.
type tokenBucket struct {
	size, refill float64
	spent        float64
	updatedAt    int
}

func (b *tokenBucket) hasToken(now int) bool {
	b.spent, b.updatedAt = max(0, b.spent-b.refill*float64(now-b.updatedAt)), now
	return b.spent+1 <= b.size
}

func (b *tokenBucket) takeToken() { b.spent++ }

func (c *Cluster) getLaunchBucket(spot bool) *tokenBucket {
	if spot {
		return &c.spotLaunches
	}
	return &c.launches
}
