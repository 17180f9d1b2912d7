package match

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
)

// Vacancy is a partitionable or static slot as it will be once some jobs have come and gone.
type Vacancy struct {
	slot      *pool.Slot
	ad        *classad.Ad
	unsized   *classad.Ad // ad, but for what is free
	now       time.Time
	free      pool.Resources
	gpusTaken pool.GPUs
	closed    reason.Code

	// Nodes says how the site rounds a request up. It may be nil.
	Nodes *site.Startd
}

// NewVacancy starts from the slot as it is, with the attributes of assume, which may be nil, put over it.
func NewVacancy(slot *pool.Slot, assume *classad.Ad, now time.Time) *Vacancy {
	ad := assume.Over(slot.Ad)
	return &Vacancy{slot: slot, ad: ad, unsized: ad, now: now, free: slot.Free(), closed: slot.Closed().Code}
}

var unclaimed = classad.NewAd(
	pool.SetText("State", "Unclaimed"), pool.SetText("Activity", "Idle"),
	pool.Set("RemoteOwner", classad.Value{}), pool.Set("RemoteUser", classad.Value{}),
)

// Release gives back all that some jobs hold.
func (v *Vacancy) Release(jobs ...*pool.Job) {
	var size pool.Resources
	var devices []string
	for _, j := range jobs {
		size = size.Plus(j.Size(v.now))
		if j.Size(v.now).GPUs > 0 {
			devices = append(devices, j.GPUDevices()...)
		}
	}
	for _, tag := range pool.CustomResources(v.slot.Ad) {
		amount := pool.Amount(classad.Context{My: v.ad, Now: v.now}.Attr(classad.NameOf(tag)))
		for _, j := range jobs {
			amount += j.Holds(tag, v.now)
		}
		v.set(pool.Set(tag, classad.RealValue(amount)))
	}
	v.offerGPUs(devices)
	v.giveBack(size)
}

// Empty gives back everything, and wakes a node that sleeps.
func (v *Vacancy) Empty() {
	for _, tag := range pool.CustomResources(v.slot.Ad) {
		total := cmp.Or(v.slot.Ad.Lookup(classad.NameOf("TotalSlot"+tag)), v.slot.Ad.Lookup(classad.NameOf("Total"+tag)))
		if total != nil && v.slot.Kind == pool.Partitionable {
			v.set(classad.Attribute{Name: tag, Expr: total})
		}
	}
	if v.slot.Asleep() {
		v.closed = ""
	}
	v.offerGPUs(pool.AssignedGPUs(v.slot.Ad))
	v.giveBack(v.slot.Total().Minus(v.free))
}

func (v *Vacancy) giveBack(size pool.Resources) {
	if v.slot.Kind != pool.Partitionable {
		v.free = v.slot.Size
		v.ad = unclaimed.Over(v.ad)
		return
	}
	v.setFree(v.free.Plus(size))
}

func (v *Vacancy) set(a classad.Attribute) {
	v.ad = v.ad.With(a)
	v.unsized = v.unsized.With(a)
}

// offerGPUs adds devices to those whose properties a job's RequireGPUs is tried on.
func (v *Vacancy) offerGPUs(devices []string) {
	available := v.ad.Lookup(availableGPUs)
	if available == nil || len(devices) == 0 {
		return
	}
	for _, r := range available.References() {
		devices = append(devices, r.Spelling)
	}
	slices.Sort(devices)
	if list, err := classad.Parse("{"+strings.Join(slices.Compact(devices), ",")+"}", classad.NewSyntax); err == nil {
		v.set(classad.Attribute{Name: "AvailableGPUs", Expr: list})
	}
}

// Reserve sets resources aside for a job that the slot's ad does not show yet.
func (v *Vacancy) Reserve(size pool.Resources) {
	if v.slot.Kind != pool.Partitionable {
		v.free = pool.Resources{}
		return
	}
	v.gpusTaken += size.GPUs
	v.setFree(v.free.Minus(size))
}

// Ad returns the slot's ad as it would then be.
func (v *Vacancy) Ad() *classad.Ad { return v.ad }

// Free returns what is left.
func (v *Vacancy) Free() pool.Resources { return v.free }

var (
	sizeTemplate = classad.Template("Cpus", "Memory", "Disk", "GPUs")
	sizeNames    = [...]classad.Name{
		classad.NameOf("Cpus"), classad.NameOf("Memory"), classad.NameOf("Disk"), classad.NameOf("GPUs"),
	}
	availableGPUs = classad.NameOf("AvailableGPUs")
	requireGPUs   = classad.NameOf("RequireGPUs")
)

// changes reports whether Release can change an attribute of a slot.
func changes(s *pool.Slot, name classad.Name) bool {
	if slices.Contains(sizeNames[:], name) || unclaimed.Lookup(name) != nil || name == availableGPUs {
		return true
	}
	return slices.ContainsFunc(pool.CustomResources(s.Ad), func(tag string) bool { return classad.NameOf(tag) == name })
}

func (v *Vacancy) setFree(free pool.Resources) {
	values := free.Literals()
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
	v.Reserve(pool.Carved(c, v.Nodes))
	for _, tag := range pool.CustomResources(v.slot.Ad) {
		if wanted := pool.Amount(c.Attr(classad.NameOf("Request" + tag))); wanted > 0 {
			v.set(pool.Set(tag, classad.RealValue(pool.Amount(c.Swapped().Attr(classad.NameOf(tag)))-wanted)))
		}
	}
}

var suitableGPUs = classad.MustParse("countMatches(MY.RequireGPUs, TARGET.AvailableGPUs)")

// Refusal says why a job could not start there. Every other answer to that question is a shortcut to this one.
func (v *Vacancy) Refusal(job *classad.Ad) reason.Reason {
	if job.Meter().Spent() {
		return reason.Of(reason.NotTried)
	}
	c := classad.Context{My: job, Target: v.ad, Now: v.now}
	request := pool.Request(c)
	lacking := v.free.Lacking(request)
	switch {
	case v.closed != "":
		return v.slot.Closed()
	case v.slot.Kind == pool.Static && v.free.IsZero():
		return reason.Of(reason.InUse)
	case lacking != "":
		return reason.Named(reason.ShortOf, lacking)
	case v.lacksSuitableGPUs(c, request.GPUs):
		return reason.Named(reason.ShortOf, "GPUs of the kind required")
	case !c.Attr(requirements).IsTrue():
		return reason.Of(reason.JobRequirements)
	case !c.Swapped().Accepts():
		return reason.Of(reason.StartRefuses)
	}
	return reason.None
}

// Takes reports whether a job could start there.
func (v *Vacancy) Takes(job *classad.Ad) bool { return !v.Refusal(job).Applies() }

// lacksSuitableGPUs assumes that earlier arrivals get the very devices that this job needs, since that is not known.
func (v *Vacancy) lacksSuitableGPUs(c classad.Context, wanted pool.GPUs) bool {
	if v.gpusTaken == 0 || wanted == 0 {
		return false
	}
	if c.My.Lookup(requireGPUs) == nil || v.ad.Lookup(availableGPUs) == nil {
		return false
	}
	return pool.GPUs(pool.Amount(c.Eval(suitableGPUs))) < wanted+v.gpusTaken
}

// Carves returns the size of the slot that a job would get.
func (v *Vacancy) Carves(job *classad.Ad) pool.Resources {
	if v.slot.Kind != pool.Partitionable {
		return v.free
	}
	return pool.Carved(classad.Context{My: job, Target: v.ad, Now: v.now}, v.Nodes).Min(v.free)
}

// Resize says what a slot has free, whichever jobs have come and gone.
func (v *Vacancy) Resize(free pool.Resources) {
	if v.slot.Kind != pool.Partitionable {
		v.free = free
		return
	}
	v.setFree(free)
}

// RefusesAll reports whether a root slot's START is false whatever the job, and not just by a guard of ours.
func RefusesAll(root *pool.Slot, now time.Time) bool {
	unguarded := *root
	unguarded.Ad = steer.Unguarded.Over(root.Ad)
	return unguarded.RefusesAll(now)
}
