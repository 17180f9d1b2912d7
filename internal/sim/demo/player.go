package demo

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/daemon"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/sim"
)

// Player runs the demo at its reader's pace. Hold its lock to call any method, or to read its daemon.
type Player struct {
	sync.Mutex
	observing, acting *load.Settings
	driver            *sim.Driver
	chapter           chapter
	playing           bool
}

const (
	// watched is for how long the daemon has only looked, so that the report has a time to compare with.
	watched = 45 * time.Minute
	step    = 5 * time.Minute
	// The roll of the first rack.
	maxDown    = 3
	rebootTime = 5 * time.Minute
)

// NewPlayer returns the demo at its start.
func NewPlayer(ctx context.Context) (p *Player, err error) {
	p = &Player{}
	if p.acting, err = (load.Source{Text: siteConfig + advisedConfig, Simulated: true}).Load(); err != nil {
		return nil, err
	}
	if p.observing, err = (load.Source{Text: siteConfig, Simulated: true}).Load(); err != nil {
		return nil, err
	}
	p.observing.Policy.Mode = policy.Observe
	return p, p.rewind(ctx)
}

func (p *Player) rewind(ctx context.Context) error {
	p.driver = sim.NewDriver(scenario(), sim.Balanced("demo", p.acting), hclog.NewNullLogger())
	p.Daemon().Configure(p.observing)
	p.Daemon().RecordInMemory()
	p.chapter, p.playing = problem, false
	return p.driver.RunUntil(ctx, watched)
}

// Daemon returns the daemon, which is a new one after a replay.
func (p *Player) Daemon() *daemon.Daemon { return p.driver.Daemon }

// Press does what a button says.
func (p *Player) Press(ctx context.Context, button string) error {
	switch button {
	case "play", "pause":
		p.playing = button == "play"
		return nil
	case "step":
		p.playing = false
		return p.advance(ctx)
	case "replay":
		return p.rewind(ctx)
	}
	return fmt.Errorf("there is no button %.20q", button)
}

// Tick takes a step, if the demo is playing.
func (p *Player) Tick(ctx context.Context) error {
	if !p.playing {
		return nil
	}
	return p.advance(ctx)
}

// advance stops at the end of a chapter's work, so that nobody misses it.
func (p *Player) advance(ctx context.Context) error {
	if p.chapter == problem {
		p.chapter = sharing
		p.Daemon().Configure(p.acting)
	}
	p.rebootEmptyNodes()
	if err := p.driver.RunUntil(ctx, p.driver.Uptime()+step); err != nil {
		return err
	}
	switch used, due := p.starvedShare(); {
	case p.chapter == sharing && used >= 0.95*due:
		p.chapter, p.playing = patching, false
		return p.orderRoll(ctx)
	case p.chapter == patching && p.patched() == hostsInARack:
		p.chapter, p.playing = summary, false
	}
	return nil
}

func (p *Player) starvedShare() (used, due float64) {
	divisions := p.Daemon().Status().Divisions
	now := divisions[len(divisions)-1]
	return now.Used[starvedGroup], now.Due[starvedGroup]
}

func (p *Player) orderRoll(ctx context.Context) error {
	roll := action.Drain{ID: "patch", MaxDown: maxDown, Until: p.driver.Now().Add(lasts)}
	for host := range hostsInARack {
		roll.Nodes = append(roll.Nodes, hostName(1, 1+host))
	}
	return p.Daemon().Order(ctx, roll)
}

// rebootEmptyNodes stands in for the administrator's script.
func (p *Player) rebootEmptyNodes() {
	for _, roll := range p.driver.Journal.Controls().Drains {
		for node, turn := range roll.Turns {
			if turn.State() == action.NodeEmpty && p.driver.Now().Sub(turn.Empty) >= rebootTime {
				p.driver.Reboot(node)
			}
		}
	}
}

func (p *Player) patched() (nodes int) {
	for _, roll := range p.driver.Journal.Controls().Drains {
		for _, turn := range roll.Turns {
			if turn.State() == action.NodeReopened {
				nodes++
			}
		}
	}
	return nodes
}
