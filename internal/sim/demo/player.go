package demo

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/daemon"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/sim"
)

// Player runs the demo at its reader's pace. Hold its lock to call any method, or to read its daemon.
type Player struct {
	sync.Mutex
	settings *load.Settings
	driver   *sim.Driver
	start    usage.Point
	chapter  chapter
	minute   int
	playing  bool
	summary  string
}

// watched is for how long the daemon has only looked, so that the report has a time to compare with.
const watched = 15 * time.Minute

// NewPlayer returns the demo at its start.
func NewPlayer(ctx context.Context) (*Player, error) {
	settings, err := load.Source{Text: Config, Simulated: true}.Load()
	if err != nil {
		return nil, err
	}
	p := &Player{settings: settings}
	return p, p.rewind(ctx)
}

func (p *Player) rewind(ctx context.Context) error {
	p.driver = sim.NewDriver(Scenario(), sim.Balanced("demo", p.settings), hclog.NewNullLogger())
	p.Daemon().RecordInMemory()
	if err := errors.Join(p.Daemon().Pause("until you press Play"), p.driver.RunUntil(ctx, watched)); err != nil {
		return err
	}
	p.start = p.now()
	p.chapter = problem
	p.minute = 0
	p.playing = false
	return nil
}

// Daemon returns the daemon, which is a new one after a replay.
func (p *Player) Daemon() *daemon.Daemon { return p.driver.Daemon }

func (p *Player) now() usage.Point {
	timeline := p.Daemon().Status().Timeline
	return timeline[len(timeline)-1]
}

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

// Tick lets a minute pass, if the demo is playing.
func (p *Player) Tick(ctx context.Context) error {
	if !p.playing {
		return nil
	}
	return p.advance(ctx)
}

// advance stops at the end of a chapter's work, so that nobody misses it.
func (p *Player) advance(ctx context.Context) error {
	if p.chapter == problem {
		p.chapter = repair
		if err := p.Daemon().Resume(ctx, false); err != nil {
			return err
		}
	}
	if err := p.driver.RunUntil(ctx, p.driver.Uptime()+time.Minute); err != nil {
		return err
	}
	p.minute++
	switch now := p.now(); {
	case p.chapter == repair && now.Violations == 0:
		p.chapter = clearing
		p.playing = false
	case p.chapter == clearing && now.WideIdle == 0:
		p.chapter = summary
		p.playing = false
		p.summary = p.sumUp()
	}
	return nil
}
