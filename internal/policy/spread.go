package policy

import (
	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// slotWithFree is a node of eight cores, with a one-core job on each that is not free.
func slotWithFree(cores int) *classad.Ad {
	return classad.NewAd(
		pool.SetInt("Rank", 0),
		pool.SetInt("SlotID", 1),
		pool.SetInt("Cpus", cores),
		pool.SetInt("Memory", 2048*cores),
		pool.SetInt("Disk", 1<<20*cores),
		pool.SetInt("TotalCpus", 8),
		pool.SetInt("TotalSlotCpus", 8),
		pool.SetInt("TotalMemory", 2048*8),
		pool.SetInt("TotalSlotMemory", 2048*8),
		pool.SetInt("NumDynamicSlots", 8-cores),
		pool.SetInt("TotalLoadAvg", 8-cores),
		pool.SetInt("TotalCondorLoadAvg", 8-cores),
	)
}

// Spreads reports whether a rank, which may be nil, prefers an empty node to a busy one.
func Spreads(rank *classad.Expr) bool {
	job := classad.NewAd(pool.SetInt("RequestCpus", 1), pool.SetInt("RequestMemory", 2048))
	empty, _ := classad.Context{My: slotWithFree(8), Target: job}.Eval(rank).Float()
	busy, _ := classad.Context{My: slotWithFree(1), Target: job}.Eval(rank).Float()
	return empty > busy
}
