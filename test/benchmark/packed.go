package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"condor-balancer/internal/groupcount/problemfile"
)

const (
	hostsPerRack = 40
	jobsPerGroup = 70
	longestRun   = 40
)

// packedPool is a pool as fill-busy-first leaves it: runs of one group's jobs fill host after host, and the
// last hosts are empty. Groups have Zipf sizes, and each has one width.
func packedPool(seed uint64, hosts int, fill float64) *problemfile.Document {
	random := rand.New(rand.NewPCG(seed, uint64(hosts)))
	d := &problemfile.Document{
		ContainerName: "host", Assignment: map[string][]string{},
		Scopes:     map[string]map[string]string{"rack": {}},
		Partitions: map[string]map[string]string{"group": {}},
		Dimensions: map[string]map[string]float64{"cpu": {}},
		Capacities: []problemfile.Capacity{{Dimension: "cpu", Limits: map[string]float64{}}},
		Constraints: []problemfile.Rule{
			{Name: "per-host", Scope: "host", PartitionName: "group", Limit: problemfile.Limit{GlobalLimit: new(4.0)}},
			{
				Name:          "per-rack",
				Scope:         "rack",
				PartitionName: "group",
				Limit:         problemfile.Limit{Type: "RELATIVE", GlobalLimit: new(0.2)},
			},
		},
	}
	free := make([]int, hosts)
	cores := 0
	for host := range hosts {
		free[host] = 32 + 16*random.IntN(3)
		cores += free[host]
		name := fmt.Sprint("host", host)
		d.Assignment[name] = []string{}
		d.Capacities[0].Limits[name] = float64(free[host])
		d.Scopes["rack"][name] = fmt.Sprint("rack", host/hostsPerRack)
	}
	var firstFit [9]int // by width
	for _, job := range shuffledRuns(random, fill*float64(cores)) {
		host := firstFit[job.width]
		for host < hosts && free[host] < job.width {
			host++
		}
		firstFit[job.width] = host
		if host == hosts {
			continue
		}
		free[host] -= job.width
		name := fmt.Sprintf("job%d.%d", job.group, job.number)
		hostName := fmt.Sprint("host", host)
		d.Assignment[hostName] = append(d.Assignment[hostName], name)
		d.Partitions["group"][name] = fmt.Sprint("group", job.group)
		d.Dimensions["cpu"][name] = float64(job.width)
	}
	return d
}

type job struct{ group, number, width int }

func shuffledRuns(random *rand.Rand, cores float64) (jobs []job) {
	const meanWidth = 23.0 / 7
	widths := make([]int, int(cores/meanWidth/jobsPerGroup))
	var coresPerScale float64
	for group := range widths {
		widths[group] = []int{1, 1, 1, 2, 4, 6, 8}[random.IntN(7)]
		coresPerScale += float64(widths[group]) / float64(group+1)
	}
	var runs [][]job
	for group, width := range widths {
		size := int(math.Round(cores / coresPerScale / float64(group+1)))
		for number := 0; number < size; {
			var run []job
			for n := 1 + random.IntN(longestRun); n > 0 && number < size; n, number = n-1, number+1 {
				run = append(run, job{group, number, width})
			}
			runs = append(runs, run)
		}
	}
	for _, i := range random.Perm(len(runs)) {
		jobs = append(jobs, runs[i]...)
	}
	return jobs
}
