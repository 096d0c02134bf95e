package puma

// Queue is a first-in, first-out ring of requests. The zero value is empty.
type Queue struct {
	ring       []Request // its length is a power of two
	head, tail int
}

// Len returns the number of queued requests.
func (q *Queue) Len() int { return q.tail - q.head }

// Push adds a request at the back.
func (q *Queue) Push(r Request) {
	if q.Len() == len(q.ring) {
		q.grow()
	}
	q.ring[q.tail&(len(q.ring)-1)] = r
	q.tail++
}

// Front returns the oldest request. The queue must not be empty.
func (q *Queue) Front() *Request { return &q.ring[q.head&(len(q.ring)-1)] }

// Pop removes the front request, which is valid until the next Push.
func (q *Queue) Pop() *Request {
	r := q.Front()
	q.head++
	return r
}

func (q *Queue) grow() {
	ring := make([]Request, max(8, 2*len(q.ring)))
	n := q.Len()
	for i := range n {
		ring[i] = *q.Pop()
	}
	q.ring, q.head, q.tail = ring, 0, n
}
