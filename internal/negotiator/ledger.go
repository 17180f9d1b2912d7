package negotiator

import (
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// Ledger is what each group and submitter is still owed, as room is promised to their jobs one by one. It is for one
// goroutine.
type Ledger struct {
	Dues
	accounts          *Accounts
	promised, givenUp tally
	yields            map[yieldTo]float64
}

// yieldTo is the jobs of one weight in a group.
type yieldTo struct {
	group  *Group
	weight float64
}

// tally adds up weights.
type tally struct {
	bySubmitter map[*Submitter]float64
	byGroup     map[*Group]float64
}

func newTally() tally { return tally{map[*Submitter]float64{}, map[*Group]float64{}} }

func (t tally) add(who *Submitter, weight float64) {
	t.bySubmitter[who] += weight
	t.byGroup[who.Group] += weight
}

// Ledger starts with nothing promised.
func (a *Accounts) Ledger(dues Dues) *Ledger {
	return &Ledger{Dues: dues, accounts: a, promised: newTally(), givenUp: newTally(), yields: map[yieldTo]float64{}}
}

// Promise has WhyNotOwed count an idle job as if it ran.
func (l *Ledger) Promise(j *pool.Job) {
	l.promised.add(l.accounts.Submitter(j), l.accounts.weightOf(j))
}

// WhyNotOwed says whose share an idle job does not fit in. A submitter's job may pass its share if it starts below it,
// since priorities make up for that later. Nothing does so for a group.
func (l *Ledger) WhyNotOwed(j *pool.Job) reason.Reason {
	who := l.accounts.Submitter(j)
	if !l.groupIsOwed(who.Group, l.accounts.weightOf(j)) {
		return reason.Named(reason.HasItsShare, who.Group.Name)
	}
	if who.Used+l.promised.bySubmitter[who] >= l.Submitters[who]-roundingSlack {
		return reason.Named(reason.HasItsShare, who.Name)
	}
	return reason.None
}

// most returns how much a group may have. Shares are seldom whole jobs, so that is the nearest number of jobs of some
// weight, within a tenth of its due. One that is too small for any is rounded up.
func (l *Ledger) most(g *Group, weight float64) float64 {
	due := l.Groups[g]
	if wholeUnits(due) == 0 {
		return 0
	}
	return max(due+min(weight/2, due/10), weight) + roundingSlack
}

func (l *Ledger) groupIsOwed(g *Group, weight float64) bool {
	if !l.HasGroups() {
		return true
	}
	most := l.most(g, weight)
	return g.Used <= most && g.Used+l.promised.byGroup[g]+weight-l.yield(g, weight) <= most
}

// yield returns what those in a group have beyond their dues whose jobs are lighter than some weight. They get no more
// as their jobs end, so the group's share has that much room.
func (l *Ledger) yield(g *Group, weight float64) float64 {
	key := yieldTo{g, weight}
	if _, known := l.yields[key]; !known {
		l.yields[key] = 0
		for _, who := range l.accounts.current.everyone {
			if who.Group == g && who.Used < weight*float64(who.running()) {
				l.yields[key] += max(who.Used-l.Submitters[who], 0)
			}
		}
	}
	return l.yields[key]
}

// Succeeds reports whether an idle job would be owed the room of a running one of its group, once that has ended.
func (l *Ledger) Succeeds(next, running *pool.Job) bool {
	who, leaver := l.accounts.Submitter(next), l.accounts.Submitter(running)
	g, weight := leaver.Group, l.accounts.weightOf(running)
	has := who.Used - l.givenUp.bySubmitter[who]
	if who == leaver {
		has -= weight
	}
	groupIsOver := l.HasGroups() && g.Used-l.givenUp.byGroup[g]-l.yield(g, weight) > l.most(g, weight)
	return who.Group == g && !groupIsOver && has < l.Submitters[who]-roundingSlack
}

// GiveUp has Succeeds count a running job as gone, with none in its place.
func (l *Ledger) GiveUp(j *pool.Job) { l.givenUp.add(l.accounts.Submitter(j), l.accounts.weightOf(j)) }

// NeedsMoreRoom reports whether a running job's submitter can rise to its due only by room that lighter jobs have now.
// The room of its own job will go to its next one, and so brings it no nearer.
func (l *Ledger) NeedsMoreRoom(running *pool.Job) bool {
	who := l.accounts.Submitter(running)
	hasBacklog := l.Wanted[who] > l.Submitters[who]+roundingSlack
	return hasBacklog && l.Succeeds(running, running) &&
		(l.HasGroups() || l.yield(who.Group, l.accounts.weightOf(running)) >= l.accounts.weightOf(running))
}

// HasGroups is false where fair share between users is all that there is.
func (l *Ledger) HasGroups() bool { return l.accounts.current.Groups.AreConfigured() }
