package steer

import (
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// KeptRoom passes the room of a slot's wide jobs on to others as wide. Whenever such a job would fit, no other may
// take so much that it no longer does. Until then it refuses nobody, so it leaves no core idle and ends no claim.
type KeptRoom struct {
	SlotID int
	Member *classad.Expr
	// Size is that of one job, and Jobs for how many there is room to keep.
	Size  pool.Resources
	Jobs  int
	Until time.Time
}

var keptTemplate = classad.MustParse(`time() >= Until || MY.SlotID =!= Slot || MY.PartitionableSlot =!= true || ` +
	`Member =?= true || (min(After) >= min(Before)) =!= false`)

// fitTemplates count how many jobs fit in one resource of a slot, before and after another job has had its part.
var fitTemplates = func() (all [len(pool.RequestNames)]struct{ before, after *classad.Expr }) {
	for i, request := range pool.RequestNames {
		free := "MY." + strings.TrimPrefix(request, "Request")
		all[i].before = classad.MustParse("int(" + free + " / Amount)")
		all[i].after = classad.MustParse("int((" + free + " - (TARGET." + request + " ?: 0)) / Amount)")
	}
	return all
}()

func (k KeptRoom) expr() *classad.Expr {
	jobs := classad.Literal(classad.IntValue(int64(k.Jobs)))
	before, after := []*classad.Expr{jobs}, []*classad.Expr{jobs}
	for i, amount := range k.Size.List() {
		if amount >= 1 {
			before = append(before, fitTemplates[i].before.Fill(pool.SetInt("Amount", amount)))
			after = append(after, fitTemplates[i].after.Fill(pool.SetInt("Amount", amount)))
		}
	}
	return keptTemplate.Fill(
		until(k.Until),
		pool.SetInt("Slot", k.SlotID),
		classad.Attribute{Name: "Member", Expr: k.Member},
		classad.Attribute{Name: "Before", Expr: classad.ListOf(before...)},
		classad.Attribute{Name: "After", Expr: classad.ListOf(after...)},
	)
}
