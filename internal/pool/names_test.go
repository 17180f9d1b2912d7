package pool_test

import (
	"testing"

	"condor-balancer/internal/pool"
)

func TestTheIdsOfAJob(t *testing.T) {
	t.Parallel()
	run := pool.Run{ID: "ap.example.org#12.0#1", Schedd: "ap.example.org", Cluster: 12}
	for id, names := range map[string]bool{
		run.ID: true, "12.0": true, "12": true, "012.000": true, "ap#12": true, "AP.example.org#12.0": true,
		"12.1": false, "1": false, "a#12.0": false, "ap.example#12.0": false, "ap.example.org#12.0#2": false, "": false,
	} {
		if run.Named(id) != names {
			t.Errorf("%q should name it: %v", id, names)
		}
	}
}
