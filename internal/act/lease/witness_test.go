package lease_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	. "condor-balancer/internal/act/acttest"
	"condor-balancer/internal/act/lease"
	"condor-balancer/internal/classad"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

type startds struct {
	mutex sync.Mutex
	marks map[string]steer.Mark
	down  map[string]bool
	// meanwhile happens while the write of that number is on its way.
	meanwhile       func()
	writes, stallAt int
}

func (s *startds) Mark(_ context.Context, startd pool.Startd) (steer.Mark, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.down[startd.Name] {
		return steer.Mark{}, errors.New("no answer")
	}
	return s.marks[startd.Name], nil
}

func (s *startds) SetMark(_ context.Context, startd pool.Startd, mark steer.Mark) error {
	s.beforeWrite()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	mark.Bidder = s.marks[startd.Name].Bidder
	s.marks[startd.Name] = mark
	return nil
}

func (s *startds) SetBidder(_ context.Context, startd pool.Startd, name string) error {
	s.beforeWrite()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	mark := s.marks[startd.Name]
	mark.Bidder = name
	s.marks[startd.Name] = mark
	return nil
}

func (s *startds) beforeWrite() {
	s.mutex.Lock()
	s.writes++
	isTime := s.writes == s.stallAt
	s.mutex.Unlock()
	if isTime {
		s.meanwhile()
	}
}

// splitPool is ten nodes, and two balancers that each have a collector of their own.
type splitPool struct {
	startds
	t             *testing.T
	clock         Clock
	nodes         int
	first, second *lease.Holder
}

func newSplitPool(t *testing.T) *splitPool {
	p := &splitPool{t: t, nodes: 10, startds: startds{marks: map[string]steer.Mark{}, down: map[string]bool{}}}
	holder := func(name string) *lease.Holder {
		b := Balancer(t, name, &p.clock, "BALANCER_MODE = act\nBALANCER_LEASE_TIME = 5m")
		return lease.NewHolder(b, &collector{&p.clock, 0, map[string]lease.Claim{}}, &p.startds)
	}
	p.first = holder("first")
	p.second = holder("second")
	return p
}

// cycle has a balancer renew its lease, and returns why it may not evict.
func (p *splitPool) cycle(h *lease.Holder) string {
	ads := &pool.Ads{Time: p.clock.Now()}
	for i := range p.nodes {
		name := fmt.Sprint("node", i)
		text := fmt.Sprintf("Name = \"slot1@%s\"\nRequirements = START\nStart = %s\n", name, steer.StartClause)
		slots, err := classad.ReadAll(strings.NewReader(text), name)
		Must(p.t, err)
		ads.Slots = append(ads.Slots, classad.NewAd(p.marks[name].Attributes()...).Over(slots[0]))
	}
	h.Observe(pool.NewState(ads))
	Must(p.t, h.Renew(p.t.Context()))
	return Code(h.WhyNotEvict())
}

func TestBalancersWithDifferentCollectorsMeetOnTheNodes(t *testing.T) {
	t.Parallel()
	p := newSplitPool(t)
	Expect(t, "the first", p.cycle(p.first), Code(reason.None))
	Expect(t, "marked nodes", len(p.marks), 3)
	p.clock.Passed = 5*time.Minute - time.Second
	Expect(t, "within the term", p.cycle(p.second), "lease-held(first)")
	p.clock.Passed = 5 * time.Minute
	Expect(t, "after it", p.cycle(p.second), Code(reason.None))
	Expect(t, "the gate", p.second.Gate().Stopped().Code, reason.BudgetsSpent)
	Expect(t, "the first, once it is back", p.cycle(p.first), "lease-held(second)")
}

func TestWitnessesThatAreDownAreReplaced(t *testing.T) {
	t.Parallel()
	p := newSplitPool(t)
	p.cycle(p.first)
	for name := range p.marks {
		p.down[name] = true
	}
	Expect(t, "with no witness", p.cycle(p.first), Code(reason.Of(reason.LeaseNotRenewed)))
	Expect(t, "actions that evict nobody", p.first.Standby(), reason.None)
	Expect(t, "with new ones", p.cycle(p.first), Code(reason.None))
	// The old ones restart, and so forget.
	for name := range p.down {
		delete(p.down, name)
		delete(p.marks, name)
	}
	Expect(t, "the second", p.cycle(p.second), "lease-held(first)")
}

func TestAnUnusedLeaseLeavesNoMark(t *testing.T) {
	t.Parallel()
	p := newSplitPool(t)
	p.cycle(p.first)
	Must(t, p.first.GiveUp(t.Context()))
	Expect(t, "the second", p.cycle(p.second), Code(reason.None))
	Expect(t, "the gate", p.second.Gate().Stopped(), reason.None)
}

func TestTwoBalancersThatFindAWitnessFreeDoNotBothPass(t *testing.T) {
	t.Parallel()
	for write := 1; write <= 2; write++ {
		p := newSplitPool(t)
		p.nodes = 1
		p.stallAt = write
		second := "not asked"
		p.meanwhile = func() { second = p.cycle(p.second) }
		first := p.cycle(p.first)
		Expect(t, fmt.Sprint("with write ", write, " delayed"), first+"|"+second, "lease-held(second)|")
		Expect(t, "the second, next time", p.cycle(p.second), Code(reason.None))
	}
}
