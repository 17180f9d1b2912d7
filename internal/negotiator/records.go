package negotiator

import (
	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// What Read looks at in the record of a submitter, and of an owner.
var (
	SubmitterAttributes = []string{"Name", "IsAccountingGroup", "Priority", "PriorityFactor", "Ceiling", "Floor"}
	OwnerAttributes     = []string{"Owner", "MaxJobsRunning"}
)

// ScheddOfOwner is added to an owner's record, and says at which schedd that is.
const ScheddOfOwner = "ScheddName"

var priority = classad.NameOf("Priority")

// Read takes over the negotiator's record of each submitter, and the schedds' records of the owners that have a limit.
// It must come before any Account.
func (a *Accountant) Read(records []*classad.Ad) {
	for _, ad := range records {
		record := classad.Context{My: ad}
		number := func(name string) (float64, bool) { return record.Attr(classad.NameOf(name)).Float() }
		if most, isSet := number("MaxJobsRunning"); isSet && most >= 0 {
			a.ownerLimit(steer.Text(ad, ScheddOfOwner), steer.Text(ad, "Owner")).Most = most
			continue
		}
		name := pool.WithoutDomain(steer.Text(ad, "Name"))
		if name == "" || record.Attr(classad.NameOf("IsAccountingGroup")).IsTrue() {
			continue
		}
		s := a.Submitter(name)
		if factor, _ := number("PriorityFactor"); factor >= 1 {
			s.Factor = min(factor, maxPriority)
		}
		if effective, _ := record.Attr(priority).Float(); effective > 0 {
			s.RecentUse = min(max(effective, minPriority), maxPriority) / s.Factor
		}
		if ceiling, isSet := number("Ceiling"); isSet && ceiling >= 0 {
			s.Ceiling = ceiling
		}
		s.Floor = pool.Amount(record.Attr(classad.NameOf("Floor")))
	}
}

// These keep sums of priorities, and of their inverses, finite.
const minPriority, maxPriority = 1e-6, 1e30
