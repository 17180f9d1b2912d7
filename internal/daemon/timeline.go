package daemon

import (
	"slices"

	"condor-balancer/internal/pool"
)

// Point is the pool at one moment.
type Point struct {
	Hours      float64 `json:"hours"`
	Use        float64 `json:"use"`
	Idle       int     `json:"idleJobs"`
	WideIdle   int     `json:"idleWideJobs"`
	EmptyNodes int     `json:"emptyNodes"`
	Violations int     `json:"violations"`
}

// timelinePoints is a day of cycles at the default interval.
const timelinePoints = 1440

// wideCores is from how many cores on a chart calls a job wide.
const wideCores = 4

// chart adds the last cycle to the timeline, in a copy, since the old one has been published.
func (s *Status) chart() {
	point, cores, free := Point{Hours: float64(s.State.Now.Unix()) / 3600, Violations: len(s.Plan.Violations)}, pool.Cores(0), pool.Cores(0)
	for _, place := range s.State.Places {
		total := place.Total().Cpus
		if cores, free = cores+total, free+place.Free().Cpus; place.Free().Cpus == total {
			point.EmptyNodes++
		}
	}
	for _, j := range s.State.Jobs {
		if j.Status == pool.Idle {
			if point.Idle++; j.Cores(s.State.Now) >= wideCores {
				point.WideIdle++
			}
		}
	}
	point.Use = float64((cores - free) / max(cores, 1))
	s.Timeline = append(slices.Clip(s.Timeline[max(len(s.Timeline)+1-timelinePoints, 0):]), point)
}
