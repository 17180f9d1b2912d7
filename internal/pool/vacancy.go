package pool

import (
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/pool/reason"
)

// Vacancy is a partitionable or static slot as it will be once some jobs have come and gone.
type Vacancy struct {
	slot      *Slot
	ad        *classad.Ad
	unsized   *classad.Ad // ad, but for what is free
	now       time.Time
	free      Resources
	gpusTaken GPUs
}

// NewVacancy starts from the slot as it is, with the attributes of assume, which may be nil, put over it.
func NewVacancy(slot *Slot, assume *classad.Ad, now time.Time) *Vacancy {
	ad := assume.Over(slot.Ad)
	return &Vacancy{slot: slot, ad: ad, unsized: ad, now: now, free: slot.Free()}
}

var unclaimed = classad.NewAd(
	SetText("State", "Unclaimed"), SetText("Activity", "Idle"),
	Set("RemoteOwner", classad.Value{}), Set("RemoteUser", classad.Value{}),
)

// Release gives back what a job held.
func (v *Vacancy) Release(size Resources) {
	if v.slot.Kind != Partitionable {
		v.free = v.slot.Size
		v.ad = unclaimed.Over(v.ad)
		return
	}
	v.setFree(v.free.Plus(size))
}

// Empty gives back everything.
func (v *Vacancy) Empty() { v.Release(v.slot.Total().Minus(v.free)) }

// Reserve sets resources aside for a job that the slot's ad does not show yet.
func (v *Vacancy) Reserve(size Resources) {
	if v.slot.Kind != Partitionable {
		v.free = Resources{}
		return
	}
	v.gpusTaken += size.GPUs
	v.setFree(v.free.Minus(size))
}

// Free returns what is left.
func (v *Vacancy) Free() Resources { return v.free }

var (
	sizeTemplate = classad.Template("Cpus", "Memory", "Disk", "GPUs")
	sizeNames    = [...]classad.Name{attrCpus, attrMemory, attrDisk, attrGPUs}
)

// Changes reports whether Release can change an attribute of a slot.
func Changes(name classad.Name) bool {
	return slices.Contains(sizeNames[:], name) || unclaimed.Lookup(name) != nil
}

func (v *Vacancy) setFree(free Resources) {
	values := free.literals()
	for i, name := range sizeNames {
		if v.slot.Ad.Lookup(name) == nil {
			values[i] = nil
		}
	}
	v.free = free
	v.ad = sizeTemplate.Like(values...).Over(v.unsized)
}

// Take starts a job there. A startd tests the plain request but carves the rounded one.
func (v *Vacancy) Take(job *classad.Ad) {
	c := classad.Context{My: job, Target: v.ad, Now: v.now}
	v.Reserve(Request(c).Rounded())
	for _, tag := range CustomResources(v.slot.Ad) {
		if wanted := Amount(c.Attr(classad.NameOf("Request" + tag))); wanted > 0 {
			left := Set(tag, classad.RealValue(Amount(c.Swapped().Attr(classad.NameOf(tag)))-wanted))
			v.ad = v.ad.With(left)
			v.unsized = v.unsized.With(left)
		}
	}
}

// CustomResources names the resources that a site has added to a slot.
func CustomResources(slot *classad.Ad) []string {
	return slices.DeleteFunc(config.List(viewOf(slot, time.Time{}).text(attrResources)), func(tag string) bool {
		return slices.Contains([]string{"cpus", "memory", "disk", "swap", "gpus"}, classad.Fold(tag))
	})
}

var suitableGPUs = classad.MustParse("countMatches(MY.RequireGPUs, TARGET.AvailableGPUs)")

// Refusal says why a job could not start there.
func (v *Vacancy) Refusal(job *classad.Ad) reason.Reason {
	if job.Meter().Spent() {
		return reason.Of(reason.NotTried)
	}
	c := classad.Context{My: job, Target: v.ad, Now: v.now}
	request := Request(c)
	lacking := v.free.Lacking(request)
	switch {
	case v.slot.closed != "":
		return v.slot.Closed()
	case v.slot.Kind == Static && v.free.IsZero():
		return reason.Of(reason.InUse)
	case lacking != "":
		return reason.Named(reason.ShortOf, lacking)
	case v.lacksSuitableGPUs(c, request.GPUs):
		return reason.Named(reason.ShortOf, "GPUs of the kind required")
	case !c.Attr(attrRequirements).IsTrue():
		return reason.Of(reason.JobRequirements)
	case !c.Swapped().Accepts():
		return reason.Of(reason.StartRefuses)
	}
	return reason.None
}

// Takes reports whether a job could start there.
func (v *Vacancy) Takes(job *classad.Ad) bool { return !v.Refusal(job).Applies() }

// lacksSuitableGPUs assumes that earlier arrivals get the very devices that this job needs, since that is not known.
func (v *Vacancy) lacksSuitableGPUs(c classad.Context, wanted GPUs) bool {
	if v.gpusTaken == 0 || wanted == 0 {
		return false
	}
	if c.My.Lookup(attrRequireGPUs) == nil || v.ad.Lookup(attrAvailableGPUList) == nil {
		return false
	}
	return GPUs(Amount(c.Eval(suitableGPUs))) < wanted+v.gpusTaken
}
