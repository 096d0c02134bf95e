// Package ecs simulates the ECS control plane: the task life cycle, deploys, replacements,
// placement and container instances. It has no knowledge of requests. Times are whole
// seconds from the start of the run.
package ecs

import "math"

// State is a stage of the task life cycle. A task passes through them in order, and skips
// some if it is stopped early.
type State uint8

const (
	Unplaced      State = iota // waiting for capacity, or throttled
	Provisioning               // placed; its network interface is being attached
	Pulling                    // billed from here on
	Booting                    // the container runs, and counts in metrics
	Registering                // the application responds, but receives no requests yet
	Activating                 // receives requests, but ECS does not count it as running yet
	Stabilizing                // running, but a deploy does not count it as healthy yet
	Running                    // until it is told to stop
	Deregistering              // told to stop, and still receiving requests
	Draining                   // completing its requests in progress
	Stopped                    // exited; removed at the next tick
)

// IsLive reports whether the task has a container.
func (s State) IsLive() bool { return s >= Booting && s < Stopped }

// IsServing reports whether the task receives new requests.
func (s State) IsServing() bool { return s >= Activating && s <= Deregistering }

func (s State) isRunning() bool { return s == Stabilizing || s == Running }
func (s State) isBilled() bool  { return s >= Pulling && s < Stopped }
func (s State) isActive() bool  { return s <= Running } // not told to stop

// Stages is the duration in seconds of each state that has a timed transition.
type Stages [Stopped]int

const never = math.MaxInt

// Task is one task of a service.
type Task struct {
	State  State
	Spot   bool
	LiveAt int // when its container started

	StopReason StopReason // valid once it has been told to stop
	StoppingAt int        // when it was told to stop

	isProtected    bool
	isStopDeferred bool // the scheduler would stop it, but for its protection
	revision       int
	isUnhealthy    bool
	transitionAt   int // when its state ends
	billedAt       int
	instance       *instance
}

// StopReason is why a task was told to stop.
type StopReason uint8

const (
	Surplus   StopReason = iota // of the newest revision: the desired count fell, or it was unhealthy
	Replaced                    // by a deploy
	Reclaimed                   // Spot capacity
)

// Change records that a task has entered a state.
type Change struct {
	Task  *Task
	State State
}

// Counts are the numbers of a service's tasks in each class of states.
type Counts struct {
	Unplaced, Running, Serving, Live int
	Billed, Spot                     int // Spot tasks are among the billed
}

func (c *Counts) addTask(t *Task, n int) {
	count := func(field *int, isMember bool) {
		if isMember {
			*field += n
		}
	}
	count(&c.Unplaced, t.State == Unplaced)
	count(&c.Running, t.State.isRunning())
	count(&c.Serving, t.State.IsServing())
	count(&c.Live, t.State.IsLive())
	count(&c.Billed, t.State.isBilled())
	count(&c.Spot, t.State.isBilled() && t.Spot)
}
