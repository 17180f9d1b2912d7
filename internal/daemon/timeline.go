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
	point := Point{Hours: float64(s.State.Now.Unix()) / 3600, Violations: len(s.Plan.Violations)}
	cores := pool.Cores(0)
	free := pool.Cores(0)
	for _, root := range s.State.Roots {
		total := root.Total().Cpus
		cores += total
		free += root.Free().Cpus
		if root.Free().Cpus == total {
			point.EmptyNodes++
		}
	}
	for _, j := range s.State.Jobs {
		if j.Status == pool.Idle {
			point.Idle++
			if j.Cores(s.State.Now) >= wideCores {
				point.WideIdle++
			}
		}
	}
	point.Use = float64((cores - free) / max(cores, 1))
	s.Timeline = append(slices.Clip(s.Timeline[max(len(s.Timeline)+1-timelinePoints, 0):]), point)
}
