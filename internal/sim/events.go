package sim

// At one moment, jobs end before the negotiator runs.
const (
	completion = iota
	retired
	departure
	negotiation
)

type event struct {
	at   moment
	job  *job
	run  int // which start of the job it is about
	kind int
}

// events is a binary heap, the earliest first. container/heap would box each of millions of events.
type events []event

func (e event) before(other event) bool {
	return e.at < other.at || e.at == other.at && e.kind < other.kind
}

func (h *events) push(e event) {
	*h = append(*h, e)
	for heap, i := *h, len(*h)-1; i > 0 && heap[i].before(heap[(i-1)/2]); i = (i - 1) / 2 {
		heap[i], heap[(i-1)/2] = heap[(i-1)/2], heap[i]
	}
}

func (h *events) pop() event {
	heap := *h
	first := heap[0]
	last := len(heap) - 1
	heap[0], heap[last] = heap[last], event{}
	heap = heap[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(heap[i]) {
			break
		}
		heap[i], heap[child] = heap[child], heap[i]
	}
	*h = heap
	return first
}
