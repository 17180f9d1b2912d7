package pool

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/classad"
)

// changeInARun are the attributes by which a request may follow what a job has used.
var changeInARun = []string{"MemoryUsage", "ResidentSetSize", "ImageSize", "DiskUsage", "NumJobStarts", "NumHolds"}

var (
	requestsProvisioned = [][2]spelled{
		[2]spelled(spell("RequestCpus", "CpusProvisioned")),
		[2]spelled(spell("RequestMemory", "MemoryProvisioned")),
		[2]spelled(spell("RequestGPUs", "GPUsProvisioned")),
	}
	neverRun = classad.NewAd(Set("MemoryUsage", classad.Value{}), SetInt("NumJobStarts", 0), SetInt("NumHolds", 0))
)

// AsFinished returns the ad of a job from a history with the requests that it was started with, and with what follows
// from the few attributes that some histories keep.
func AsFinished(ad *classad.Ad, now time.Time) *classad.Ad {
	v := ViewOf(ad, now)
	var more []classad.Attribute
	for _, pair := range requestsProvisioned {
		if request, known := requestAtStart(v, pair[0].name, pair[1].name); known {
			more = append(more, SetInt(pair[0].spelling, request))
		}
	}
	if ad.Lookup(AttrStatus) == nil {
		more = append(more, SetInt("JobStatus", Completed))
	}
	ran := Seconds(v.Attr(AttrWallClock))
	started, ended := v.Moment(AttrStartDate, AttrShadowBirth), v.Moment(AttrCompletion, AttrEnteredStatus)
	switch submitted := v.Moment(AttrSubmitted); {
	case ran == 0:
	case started.IsZero() && !ended.IsZero():
		started = ended.Add(-ran)
		more = append(more, SetInt("JobCurrentStartDate", started.Unix()))
	case ended.IsZero() && !cmp.Or(started, submitted).IsZero():
		if started.IsZero() { // its wait is unknown, and not 0
			started = submitted
			more = append(more, Set("QDate", classad.Value{}))
		}
		more = append(more, SetInt("JobCurrentStartDate", started.Unix()), SetInt("CompletionDate", started.Add(ran).Unix()))
	}
	if len(more) == 0 {
		return ad
	}
	return ad.With(more...)
}

// requestAtStart is not known for a request that means at a job's end what it did at its start.
func requestAtStart(job *View, request, provisioned classad.Name) (amount float64, known bool) {
	e := job.My.Lookup(request)
	if e == nil {
		amount = job.Amount(provisioned)
		return amount, amount > 0
	}
	if _, isConstant := e.Constant(); isConstant {
		return 0, false
	}
	changes := false
	job.My.Follow(e, func(r classad.Reference, _ *classad.Expr) {
		changes = changes ||
			slices.ContainsFunc(changeInARun, func(name string) bool { return strings.EqualFold(name, r.Spelling) })
	})
	if !changes && isNumber(job.Eval(e)) {
		return 0, false
	}
	amount = cmp.Or(job.Amount(provisioned), ViewOf(neverRun.Over(job.My), job.Now).Amount(request))
	return amount, amount > 0
}

// WithoutRepeats keeps the first ad of each job, as histories that overlap need. An ad that names no job is kept.
func WithoutRepeats(history []*classad.Ad) []*classad.Ad {
	type identity struct {
		id, owner                string
		cluster, proc, submitted float64
	}
	seen := map[identity]bool{}
	return slices.DeleteFunc(slices.Clone(history), func(ad *classad.Ad) bool {
		var job identity
		if job.id, _ = LiteralIn(ad, AttrGlobalJobID).Text(); job.id == "" && ad.Lookup(AttrProc) != nil {
			job.owner, _ = LiteralIn(ad, AttrOwner).Text()
			job.cluster, job.proc = Amount(LiteralIn(ad, AttrCluster)), Amount(LiteralIn(ad, AttrProc))
			job.submitted = Amount(LiteralIn(ad, AttrSubmitted))
		}
		isRepeat := seen[job] && job != identity{}
		seen[job] = true
		return isRepeat
	})
}
