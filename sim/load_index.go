package sim

import (
	"time"

	"github.com/ecssim/ecssim/sim/internal/mintree"
	"github.com/ecssim/ecssim/sim/internal/puma"
)

// loadIndex orders tasks by next event and by load, for one tick. Least outstanding
// requests and job queues need every task's current load for each selection.
type loadIndex struct {
	instances      []*taskInstance
	slots          []indexSlot // parallel to instances
	start          int64       // of the tick; event times are kept relative to it
	byEvent        mintree.Tree
	byLoad         mintree.Tree // ties go to the least recently selected task
	selectionCount uint64
}

// indexSlot is what an event needs of a taskInstance, so that a large fleet uses less CPU cache.
type indexSlot struct {
	task    *puma.Task
	loadKey uint64 // in byLoad
}

// A key of byEvent is time | slot, and one of byLoad is load | selection | slot, from the high bits down.
const (
	slotBits      = 16
	selectionBits = 28
	loadShift     = selectionBits + slotBits
	unknownLoad   = 1<<(64-loadShift) - 1
	slotMask      = 1<<slotBits - 1
)

func (index *loadIndex) reset(instances []*taskInstance, start int64) {
	if len(instances) != len(index.instances) {
		index.byEvent, index.byLoad = mintree.New(len(instances)), mintree.New(len(instances))
	}
	index.instances, index.slots, index.start = instances, index.slots[:0], start
	for slot, instance := range instances {
		index.slots = append(index.slots, indexSlot{task: instance.Task})
		index.setSelection(slot, instance.target.selectedAt)
	}
}

// setSelection is updateSlot for a task whose sequence number of selection has changed.
func (index *loadIndex) setSelection(slot int, selectedAt uint64) {
	index.instances[slot].target.selectedAt = selectedAt
	index.slots[slot].loadKey = unknownLoad<<loadShift | selectedAt<<slotBits | uint64(slot)
	index.updateSlot(slot)
}

func (index *loadIndex) updateSlot(slot int) {
	s := &index.slots[slot]
	index.byEvent.Set(slot, uint64(min(s.task.GetNextEventTime()-index.start, int64(time.Second)))<<slotBits|uint64(slot))
	if load := uint64(min(s.task.CountOutstanding(), unknownLoad-1)); load != s.loadKey>>loadShift {
		s.loadKey = load<<loadShift | s.loadKey&(1<<loadShift-1)
		index.byLoad.Set(slot, s.loadKey)
	}
}

// getNextEventTime returns the time of the earliest event of any task, or the end of the tick.
func (index *loadIndex) getNextEventTime() int64 {
	return index.start + int64(index.byEvent.Min()>>slotBits)
}

// advanceTasks runs every task's events before the given time.
func (index *loadIndex) advanceTasks(until int64) {
	for index.getNextEventTime() < until {
		slot := int(index.byEvent.Min() & slotMask)
		index.slots[slot].task.Advance(until)
		index.updateSlot(slot)
	}
}

// getMinLoad returns the outstanding requests of the task that admitRequest would select.
func (index *loadIndex) getMinLoad() int {
	return int(index.byLoad.Min() >> loadShift)
}

func (index *loadIndex) getLeastLoadedSlot() int { return int(index.byLoad.Min() & slotMask) }

func (index *loadIndex) admitRequest(r *puma.Request, now int64) bool {
	slot := index.getLeastLoadedSlot()
	admitted := index.slots[slot].task.Admit(r, now)
	index.selectionCount++
	index.setSelection(slot, index.selectionCount%(1<<selectionBits))
	return admitted
}
