package pool

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/site"
)

// Vacancy is a partitionable or static slot as it will be once some jobs have come and gone.
type Vacancy struct {
	slot      *Slot
	ad        *classad.Ad
	unsized   *classad.Ad // ad, but for what is free
	now       time.Time
	free      Resources
	gpusTaken GPUs
	closed    reason.Code

	// Nodes says how the site rounds a request up. It may be nil.
	Nodes *site.Startd
}

// NewVacancy starts from the slot as it is, with the attributes of assume, which may be nil, put over it.
func NewVacancy(slot *Slot, assume *classad.Ad, now time.Time) *Vacancy {
	ad := assume.Over(slot.Ad)
	return &Vacancy{slot: slot, ad: ad, unsized: ad, now: now, free: slot.Free(), closed: slot.closed}
}

var unclaimed = classad.NewAd(
	SetText("State", "Unclaimed"), SetText("Activity", "Idle"),
	Set("RemoteOwner", classad.Value{}), Set("RemoteUser", classad.Value{}),
)

// Release gives back all that some jobs hold.
func (v *Vacancy) Release(jobs ...*Job) {
	var size Resources
	var devices []string
	for _, j := range jobs {
		size = size.Plus(j.Size(v.now))
		if j.Size(v.now).GPUs > 0 {
			devices = append(devices, j.devices()...)
		}
	}
	for _, tag := range CustomResources(v.slot.Ad) {
		amount := viewOf(v.ad, v.now).amount(classad.NameOf(tag))
		for _, j := range jobs {
			amount += j.holds(tag, v.now)
		}
		v.set(Set(tag, classad.RealValue(amount)))
	}
	v.offerGPUs(devices)
	v.giveBack(size)
}

func (j *Job) devices() []string {
	if j.Slot != nil {
		return assignedGPUs(j.Slot.Ad)
	}
	return assignedGPUs(j.Ad)
}

// holds returns how much the job has of a site's own resource. A static slot has it whether it is busy or not.
func (j *Job) holds(tag string, now time.Time) float64 {
	if j.Root != nil && j.Root.Kind == Static {
		return 0
	}
	return Amount(classad.Context{My: j.Ad, Target: j.host(), Now: now}.Attr(classad.NameOf("Request" + tag)))
}

// Empty gives back everything, and wakes a node that sleeps.
func (v *Vacancy) Empty() {
	for _, tag := range CustomResources(v.slot.Ad) {
		total := cmp.Or(v.slot.Ad.Lookup(classad.NameOf("TotalSlot"+tag)), v.slot.Ad.Lookup(classad.NameOf("Total"+tag)))
		if total != nil && v.slot.Kind == Partitionable {
			v.set(classad.Attribute{Name: tag, Expr: total})
		}
	}
	if v.slot.Asleep() {
		v.closed = ""
	}
	v.offerGPUs(assignedGPUs(v.slot.Ad))
	v.giveBack(v.slot.Total().Minus(v.free))
}

func (v *Vacancy) giveBack(size Resources) {
	if v.slot.Kind != Partitionable {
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
	available := v.ad.Lookup(attrAvailableGPUList)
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
func (v *Vacancy) Reserve(size Resources) {
	if v.slot.Kind != Partitionable {
		v.free = Resources{}
		return
	}
	v.gpusTaken += size.GPUs
	v.setFree(v.free.Minus(size))
}

// Ad returns the slot's ad as it would then be.
func (v *Vacancy) Ad() *classad.Ad { return v.ad }

// Free returns what is left.
func (v *Vacancy) Free() Resources { return v.free }

var (
	sizeTemplate = classad.Template("Cpus", "Memory", "Disk", "GPUs")
	sizeNames    = [...]classad.Name{attrCpus, attrMemory, attrDisk, attrGPUs}
)

// Changes reports whether Release can change an attribute of a slot.
func (s *Slot) Changes(name classad.Name) bool {
	if slices.Contains(sizeNames[:], name) || unclaimed.Lookup(name) != nil || name == attrAvailableGPUList {
		return true
	}
	return slices.ContainsFunc(CustomResources(s.Ad), func(tag string) bool { return classad.NameOf(tag) == name })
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
	v.Reserve(Carved(c, v.Nodes))
	for _, tag := range CustomResources(v.slot.Ad) {
		if wanted := Amount(c.Attr(classad.NameOf("Request" + tag))); wanted > 0 {
			v.set(Set(tag, classad.RealValue(Amount(c.Swapped().Attr(classad.NameOf(tag)))-wanted)))
		}
	}
}

// CustomResources names the resources that a site has added to a slot.
func CustomResources(slot *classad.Ad) []string {
	listed := viewOf(slot, time.Time{}).text(attrResources)
	if listed == "" || listed == "Cpus Memory Disk Swap" || listed == "Cpus Memory Disk Swap GPUs" {
		return nil // as on most nodes, and plans ask often
	}
	return slices.DeleteFunc(config.List(listed), func(tag string) bool {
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
	case v.closed != "":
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
