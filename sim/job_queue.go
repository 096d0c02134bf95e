package sim

import (
	"time"

	"github.com/ecssim/ecssim/sim/internal/puma"
)

// maxBufferedJobs is the length from which a queue only counts new jobs: 32 kB of requests.
const maxBufferedJobs = 1024

// jobQueue is one of a worker service's queues. It stores only the jobs near its front:
// a cursor regenerates the others when they reach it, so memory does not grow with the queue.
type jobQueue struct {
	interrupted puma.Queue // by a stop; they precede all others, as in Sidekiq
	retried     puma.Queue // due retries, which merge with the new jobs by time
	buffered    puma.Queue // the oldest new jobs

	unbufferedCount int64             // the new jobs behind buffered
	cursor          *arrivalGenerator // at the second of the first of those
	isBuffering     bool              // the current second's jobs go to buffered

	depthSum int64         // over the seconds of the current minute
	maxAge   time.Duration // in the current minute
}

// jobQueues are a worker service's queues.
type jobQueues struct {
	queues         []jobQueue // highest priority first
	endpointQueues []int      // the index in queues, by endpoint
}

func newJobQueues(s *Service, arrivals *arrivalGenerator) *jobQueues {
	j := &jobQueues{queues: make([]jobQueue, len(s.ListQueues())), endpointQueues: s.listEndpointQueues()}
	for i := range j.queues {
		j.queues[i].cursor = arrivals.clone()
	}
	return j
}

func (j *jobQueues) getQueue(job *puma.Request) *jobQueue {
	return &j.queues[j.endpointQueues[job.Endpoint]]
}

// pushNewJobs adds one second's jobs, which a generator produced from position.
func (j *jobQueues) pushNewJobs(jobs []puma.Request, position generatorPosition) {
	for i := range j.queues {
		q := &j.queues[i]
		q.isBuffering = q.unbufferedCount == 0 && q.buffered.Len() < maxBufferedJobs
		if q.unbufferedCount == 0 {
			q.cursor.generatorPosition = position
		}
	}
	for i := range jobs {
		if q := j.getQueue(&jobs[i]); q.isBuffering {
			q.buffered.Push(jobs[i])
		} else {
			q.unbufferedCount++
		}
	}
}

// findFront returns the part of the queue at index that holds its next job, or nil if the queue is empty.
func (j *jobQueues) findFront(index int) *puma.Queue {
	if q := &j.queues[index]; q.interrupted.Len() > 0 {
		return &q.interrupted
	}
	return j.findOldestUninterrupted(index)
}

func (j *jobQueues) findOldestUninterrupted(index int) *puma.Queue {
	q := &j.queues[index]
	for q.buffered.Len() == 0 && q.unbufferedCount > 0 {
		for _, job := range q.cursor.generateSecond() {
			if j.getQueue(&job) == q {
				q.buffered.Push(job)
				q.unbufferedCount--
			}
		}
	}
	switch {
	case q.retried.Len() > 0 && (q.buffered.Len() == 0 || q.retried.Front().Sent < q.buffered.Front().Sent):
		return &q.retried
	case q.buffered.Len() > 0:
		return &q.buffered
	}
	return nil
}

// getNextJobTime returns the earliest enqueue time at the front of any queue, or puma.Never.
// It can be later than the current time, because a second's jobs are pushed at its start.
func (j *jobQueues) getNextJobTime() int64 {
	earliest := puma.Never
	for i := range j.queues {
		if front := j.findFront(i); front != nil {
			earliest = min(earliest, front.Front().Sent)
		}
	}
	return earliest
}

// popJob removes the front job of the first queue that has one at now, which must be at least getNextJobTime.
func (j *jobQueues) popJob(now int64) *puma.Request {
	for i := 0; ; i++ {
		if front := j.findFront(i); front != nil && front.Front().Sent <= now {
			return front.Pop()
		}
	}
}

// measureQueue returns the length of the queue at index, and how long its oldest job has waited at second now.
func (j *jobQueues) measureQueue(index, now int) (depth int64, age time.Duration) {
	q := &j.queues[index]
	for _, part := range [...]*puma.Queue{&q.interrupted, j.findOldestUninterrupted(index)} {
		if part != nil && part.Len() > 0 {
			age = max(age, time.Duration(secondsToNanos(now)-part.Front().Sent))
		}
	}
	return q.unbufferedCount + int64(q.buffered.Len()+q.retried.Len()+q.interrupted.Len()), age
}

// measureQueues returns the total depth and the highest age of the queues in selection.
func (j *jobQueues) measureQueues(selection queueSelection, now int) (depth int64, age time.Duration) {
	for i := range j.queues {
		if selection.includes(i) {
			queueDepth, queueAge := j.measureQueue(i, now)
			depth, age = depth+queueDepth, max(age, queueAge)
		}
	}
	return depth, age
}

// recordSecond adds the state at second now to the minute's sums. It returns the total depth, the
// highest age, and the number of stored jobs, which unlike buffered ones are unbounded.
func (j *jobQueues) recordSecond(now int) (depth int64, age time.Duration, storedCount int64) {
	for i := range j.queues {
		q := &j.queues[i]
		queueDepth, queueAge := j.measureQueue(i, now)
		q.depthSum, q.maxAge = q.depthSum+queueDepth, max(q.maxAge, queueAge)
		depth, age = depth+queueDepth, max(age, queueAge)
		storedCount += int64(q.retried.Len() + q.interrupted.Len())
	}
	return depth, age, storedCount
}

// closeMinute returns Minute.Queues for a minute of the given seconds, and resets the sums.
func (j *jobQueues) closeMinute(seconds int) (minutes []QueueMinute) {
	if j == nil || len(j.queues) == 1 {
		return nil
	}
	for i := range j.queues {
		q := &j.queues[i]
		minutes = append(minutes, QueueMinute{Backlog: float64(q.depthSum) / float64(seconds), OldestJob: q.maxAge})
		q.depthSum, q.maxAge = 0, 0
	}
	return minutes
}
