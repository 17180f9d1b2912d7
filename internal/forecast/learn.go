package forecast

import (
	"cmp"
	"hash/crc32"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// maxSkew is how far ahead a schedd's clock may be. A job that claims to end later would hide all until then.
const maxSkew = 2 * time.Minute

// seenPerSchedd is twice as many jobs as are read of a schedd's history at once.
const seenPerSchedd = 2000

type finished struct {
	pool.FinishedRun
	id string
}

// Learn adds the jobs of a pool's history that it has not seen, and returns how many those were.
func (m *Model) Learn(state *pool.State, declared *classad.Expr) (learned int) {
	var all []*finished
	read := map[string]int{}
	for _, j := range state.Finished() {
		if run, tells := j.FinishedRun(declared, state.Now); tells && run.Ended <= state.Now.Add(maxSkew).Unix() {
			all = append(all, &finished{run, j.ID})
			read[j.Schedd]++
		}
	}
	slices.SortStableFunc(all, func(a, b *finished) int { return cmp.Compare(a.Ended, b.Ended) })

	m.mutex.Lock()
	defer m.mutex.Unlock()
	readings := map[string]*reading{}
	for schedd, count := range read {
		readings[schedd] = newReading(m.readUpTo[schedd], count)
	}
	for _, f := range all {
		if readings[f.Batch.Schedd].isNew(f) {
			m.add(f.FinishedRun)
			learned++
		}
	}
	for schedd, r := range readings {
		r.Seen = r.Seen[max(len(r.Seen)-seenPerSchedd, 0):]
		m.readUpTo[schedd] = r.HistoryMark
	}
	return learned
}

// reading goes through one schedd's history, in the order of the jobs' ends.
type reading struct {
	pool.HistoryMark
	seen map[uint32]bool
	// knowsAll is true if the mark lists all that was read before of so many jobs.
	knowsAll bool
}

func newReading(mark pool.HistoryMark, jobs int) *reading {
	r := &reading{HistoryMark: mark, seen: make(map[uint32]bool, len(mark.Seen))}
	r.knowsAll = len(mark.Seen) > 0 && jobs <= seenPerSchedd
	r.Seen = slices.Clip(r.Seen)
	for _, sum := range mark.Seen {
		r.seen[sum] = true
	}
	return r
}

// isNew also notes the job as read.
func (r *reading) isNew(f *finished) bool {
	sum := crc32.ChecksumIEEE([]byte(f.id))
	isLatest := f.Ended > r.Ended || f.Ended == r.Ended && !slices.Contains(r.Jobs, f.id)
	isLate := r.knowsAll && !r.seen[sum]
	if !r.seen[sum] {
		r.seen[sum] = true
		r.Seen = append(r.Seen, sum)
	}
	if f.Ended > r.Ended {
		r.Ended = f.Ended
		r.Jobs = nil
	}
	if isLatest {
		r.Jobs = append(slices.Clip(r.Jobs), f.id)
	}
	return isLatest || isLate
}
