package usage

import (
	"time"

	"condor-balancer/internal/pool"
)

// Widths names the classes of jobs whose waits are reported. Every class but the first counts as wide.
var Widths = [...]string{"1-3 cores", "4-15 cores", "16+ cores"}

// WidthOf returns a job's place in Widths.
func WidthOf(cores pool.Cores) int {
	switch {
	case cores >= 16:
		return 2
	case cores >= wideCores:
		return 1
	}
	return 0
}

// Wait is how long jobs waited for their first start, in seconds.
type Wait struct {
	Jobs   int     `json:"jobs"`
	Median float64 `json:"median"`
	P95    float64 `json:"p95"`
}

// Point is the pool at one moment.
type Point struct {
	Hours      float64 `json:"hours"`
	Use        float64 `json:"use"`
	Idle       int     `json:"idleJobs"`
	WideIdle   int     `json:"idleWideJobs"`
	EmptyNodes int     `json:"emptyNodes"`
	Violations int     `json:"violations"`
}

// wideCores is from how many cores on a job is called wide.
const wideCores = 4

// PointOf looks at a pool that has so many violations.
func PointOf(state *pool.State, violations int) Point {
	point := Point{Hours: float64(state.Now.Unix()) / time.Hour.Seconds(), Violations: violations}
	var cores, free pool.Cores
	for _, root := range state.Roots {
		total := root.Total().Cpus
		cores += total
		free += root.Free().Cpus
		if root.Free().Cpus == total {
			point.EmptyNodes++
		}
	}
	point.Use = float64((cores - free) / max(cores, 1))
	for _, j := range state.Jobs {
		if j.Status != pool.Idle {
			continue
		}
		point.Idle++
		if j.Cores(state.Now) >= wideCores {
			point.WideIdle++
		}
	}
	return point
}
