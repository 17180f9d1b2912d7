package steer

import (
	"fmt"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// Reservation sets part of a slot aside for some jobs. Others may have only what is free beyond it, or backfill.
type Reservation struct {
	SlotID int
	Member *classad.Expr
	Amount pool.Resources
	// Beside must stay free too. It is room that running jobs may give back, and that is not for others either.
	Beside pool.Resources
	// Short is true while less than Amount is free. No other job may then take over a claim that ends.
	Short bool
	Until time.Time

	Backfill []Filler
}

// Filler is a kind of job that should end in time, if it starts before StartBy.
// It names no single job or cluster, which would give each its own autocluster.
type Filler struct {
	Owner           string     `json:"owner"`
	Cores           pool.Cores `json:"cores"`
	DeclaredSeconds int64      `json:"declaredSeconds"`
	StartBy         time.Time  `json:"startBy"`
}

func (k Reservation) equal(other Reservation) bool {
	return k.SlotID == other.SlotID && k.Member == other.Member && k.Amount == other.Amount && k.Short == other.Short &&
		k.Beside == other.Beside && k.Until.Equal(other.Until) && slices.Equal(k.Backfill, other.Backfill)
}

func spareOf(name string) *classad.Expr {
	return classad.MustParse("(MY." + name + " - (TARGET.Request" + name + " ?: 0) >= Amount) =?= true")
}

var (
	spareTemplates      = []*classad.Expr{spareOf("Cpus"), spareOf("Memory"), spareOf("Disk"), spareOf("GPUs")}
	reservationTemplate = classad.MustParse(
		`time() >= Until || MY.SlotID =!= Slot || Member =?= true || (MY.DynamicSlot =?= true ? Enough : Spare)`,
	)
	// A job's kind is spelt as Filler.key spells it. One list for each deadline keeps a guard short.
	// No job backfills by preempting, since its deadline might pass after the eviction and before its start.
	fillerTemplate = classad.MustParse(`time() < Until && Free && identicalMember(` +
		`strcat(TARGET.Owner, " ", int(TARGET.RequestCpus), " ", int(Declared ?: 0)), Kinds) =?= true`)
	clearingTemplate = classad.MustParse(`time() < Until && MY.SlotID =?= Slot ? Cores : Otherwise`)
	reuseTemplate    = classad.MustParse(`time() < Until && MY.SlotID =?= Slot && (Short || MY.DynamicSlot =!= true)`)
	notClearing      = classad.Literal(classad.IntValue(0))
)

func (k Reservation) expr(declared *classad.Expr) *classad.Expr {
	var spare []*classad.Expr
	for i, amount := range k.Amount.Plus(k.Beside).List() {
		if amount > 0 {
			spare = append(spare, spareTemplates[i].Fill(pool.SetInt("Amount", amount)))
		}
	}
	admits := []*classad.Expr{reservationTemplate.Fill(
		until(k.Until),
		pool.SetInt("Slot", k.SlotID),
		pool.Set("Enough", classad.BoolValue(!k.Short)),
		classad.Attribute{Name: "Member", Expr: k.Member},
		classad.Attribute{Name: "Spare", Expr: classad.All(spare...)},
	)}
	return classad.Any(append(admits, backfillTerms(k.Backfill, declared)...)...)
}

func (k Reservation) stopsReuse() *classad.Expr {
	return reuseTemplate.Fill(until(k.Until), pool.SetInt("Slot", k.SlotID), pool.Set("Short", classad.BoolValue(k.Short)))
}

func backfillTerms(fillers []Filler, declared *classad.Expr) (admits []*classad.Expr) {
	byDeadline := slices.SortedStableFunc(slices.Values(fillers), func(a, b Filler) int {
		return b.StartBy.Compare(a.StartBy)
	})
	var kinds []*classad.Expr
	for i, f := range byDeadline {
		kinds = append(kinds, f.key())
		if i+1 == len(byDeadline) || !byDeadline[i+1].StartBy.Equal(f.StartBy) {
			admits = append(admits, fillerTemplate.Fill(
				classad.Attribute{Name: "Free", Expr: notBusy},
				until(f.StartBy),
				classad.Attribute{Name: "Declared", Expr: declared},
				classad.Attribute{Name: "Kinds", Expr: classad.ListOf(kinds...)},
			))
			kinds = nil
		}
	}
	return admits
}

func (f Filler) key() *classad.Expr {
	return classad.Literal(classad.StringValue(fmt.Sprint(f.Owner, " ", int64(f.Cores), " ", f.DeclaredSeconds)))
}

// clearing returns the value of ClearingAttr, which is otherwise on the startd's other slots.
func (k Reservation) clearing(otherwise *classad.Expr) *classad.Expr {
	return clearingTemplate.Fill(
		until(k.Until),
		pool.SetInt("Slot", k.SlotID),
		pool.SetInt("Cores", k.Amount.Cpus),
		classad.Attribute{Name: "Otherwise", Expr: otherwise},
	)
}
