package forecast

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"condor-balancer/internal/pool"
)

// sample is a time that a job might take in all, and how much that counts.
type sample struct{ seconds, weight float64 }

// How much one of the owner's runs says about a job.
const (
	ofSameBatch       = 4
	ofSameKind        = 1
	ofSameDeclaration = 0.25
	ofAnyOther        = 0.025
	// ofOwnDeclaration is small, so that one run that passes its declared time outweighs the next declaration.
	ofOwnDeclaration = 0.15
	// fading is how much less the earlier runs count for each later one of the same kind.
	fading = 0.1
)

func likeness(job, other *pool.JobKind) float64 {
	switch {
	case job.DeclaredSeconds != other.DeclaredSeconds:
		return ofAnyOther
	case job.Cores != other.Cores:
		return ofSameDeclaration
	case job.Batch == other.Batch && job.Batch != pool.Batch{}:
		return ofSameBatch
	}
	return ofSameKind
}

// sampleOf takes a job to use the same share of its declared time as another did.
func sampleOf(job, other *pool.JobKind, seconds float64) sample {
	if job.DeclaredSeconds > 0 && other.DeclaredSeconds > 0 {
		seconds *= float64(job.DeclaredSeconds) / float64(other.DeclaredSeconds)
	}
	return sample{seconds, likeness(job, other)}
}

func samplesFor(job pool.JobKind, runs []pool.FinishedRun) []sample {
	samples := make([]sample, 0, len(runs)+1)
	recency := 1.0
	for i := len(runs) - 1; i >= 0; i-- {
		s := sampleOf(&job, &runs[i].JobKind, float64(runs[i].Seconds))
		samples = append(samples, sample{s.seconds, s.weight * recency})
		recency *= 1 - fading*min(s.weight, 1)
	}
	if job.DeclaredSeconds > 0 {
		samples = append(samples, sample{float64(job.DeclaredSeconds), ofOwnDeclaration})
	}
	return samples
}

// curve is samples, the shortest first. It is never changed.
type curve []point

type point struct {
	sample
	fromHere float64 // the weight of this sample and all longer ones
}

func newCurve(samples []sample) curve { return curve(nil).with(samples) }

// with returns the curve with more samples, which it sorts.
func (c curve) with(more []sample) curve {
	slices.SortFunc(more, func(a, b sample) int { return cmp.Compare(a.seconds, b.seconds) })
	merged := make(curve, len(c)+len(more))
	weight := 0.0
	for i := range slices.Backward(merged) {
		if len(more) == 0 || len(c) > 0 && c[len(c)-1].seconds > more[len(more)-1].seconds {
			merged[i].sample = c[len(c)-1].sample
			c = c[:len(c)-1]
		} else {
			merged[i].sample = more[len(more)-1]
			more = more[:len(more)-1]
		}
		weight += merged[i].weight
		merged[i].fromHere = weight
	}
	return merged
}

func (c curve) after(age time.Duration) Remaining {
	seconds := age.Seconds()
	outlived := sort.Search(len(c), func(i int) bool { return c[i].seconds > seconds })
	return Remaining{longer: c[outlived:], age: seconds, outlivedSome: outlived > 0}
}

// Remaining is the distribution of the time that a job has yet to run.
type Remaining struct {
	longer       curve // the samples that it has not outlived
	age          float64
	outlivedSome bool
	widening     widening
	declared     float64 // seconds in all, or 0
	// isEnded reports whether something will have ended the job after some more time. It may be nil.
	isEnded func(time.Duration) bool
}

// Blind reports whether the forecast rests on the job's age alone.
func (r Remaining) Blind() bool { return len(r.longer) == 0 }

// shortestGuess keeps a job that has only just begun from seeming about to end.
const shortestGuess = 20 * time.Minute

// longest keeps sums of forecasts in range, whatever a job declares.
const longest = 365 * 24 * time.Hour

// Quantile returns the time within which a share of such jobs end. The share is below 1.
func (r Remaining) Quantile(share float64) time.Duration {
	seconds := r.guess() * share / (1 - share)
	if !r.Blind() {
		beyond := r.longer[0].fromHere * (1 - share)
		last := sort.Search(len(r.longer)-1, func(i int) bool { return r.longer[i+1].fromHere <= beyond })
		seconds = r.longer[last].seconds - r.age
	}
	widened := seconds * r.widening.factor(share)
	// Only the owner's own runs are reason to expect more than a declared time, and the moment it takes to enforce one.
	const toEnforce = 0.05
	if left := r.declared - r.age; seconds <= left {
		widened = min(widened, left+toEnforce*r.declared)
	}
	return r.bounded(time.Duration(min(widened, longest.Seconds()) * float64(time.Second)))
}

// bounded cuts a time short where something ends the job sooner, to within a thousandth.
func (r Remaining) bounded(d time.Duration) time.Duration {
	if r.isEnded == nil || !r.isEnded(d) {
		return d
	}
	var runs time.Duration
	for d-runs > max(d/1000, time.Second) {
		if middle := (runs + d) / 2; r.isEnded(middle) {
			d = middle
		} else {
			runs = middle
		}
	}
	return d
}

// IsEndedWithin reports whether a limit will have ended the job within some time, however long it needs.
func (r Remaining) IsEndedWithin(d time.Duration) bool { return r.isEnded != nil && r.isEnded(d) }

// Median returns the time within which half of such jobs end.
func (r Remaining) Median() time.Duration { return r.Quantile(0.5) }

// within returns the share of such jobs that end within some time. It must not be Blind.
func (r Remaining) within(d time.Duration) float64 {
	later := r.longer.after(d + time.Duration(r.age*float64(time.Second))).longer
	if len(later) == 0 {
		return 1
	}
	return 1 - later[0].fromHere/r.longer[0].fromHere
}

// guess is the median for a job with nothing to go by: as long again as it has run. One that has outlived a few short
// runs is still likely to be short.
func (r Remaining) guess() float64 {
	if r.outlivedSome {
		return r.age + min(r.age, shortestGuess.Seconds())
	}
	return r.age + shortestGuess.Seconds()
}
