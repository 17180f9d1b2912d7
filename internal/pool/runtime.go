package pool

import (
	"slices"
	"time"

	"condor-balancer/internal/classad"
)

// batch is a set of jobs that can be expected to take about as long as each other.
type batch struct {
	schedd, owner, name string
	cluster             int
}

func (j *Job) batch(now time.Time) batch {
	if name := viewOf(j.Ad, now).text(attrBatch); name != "" {
		return batch{schedd: j.Schedd, owner: j.Owner, name: name}
	}
	return batch{schedd: j.Schedd, cluster: j.Cluster}
}

// HistoryAttributes are all that is read of a finished job.
var HistoryAttributes = []string{
	"GlobalJobId",
	"ClusterId",
	"ProcId",
	"Owner",
	"JobBatchName",
	"JobStatus",
	"JobCurrentStartDate",
	"CompletionDate",
	"EnteredCurrentStatus",
	"LastRemoteHost",
	"ExitCode",
	"ExitBySignal",
	"JobSuccessExitCode",
}

// fewestSamples is how many finished jobs make a run time typical.
const fewestSamples = 3

func readFinished(history []*classad.Ad, now time.Time) []*Job {
	// These attributes are literals in any honest ad.
	spent := classad.NewMeter(-1)
	jobs := make([]*Job, len(history))
	for i, ad := range history {
		jobs[i] = NewJob(new(ad.Metered(spent)), now)
	}
	return jobs
}

// typicalRunTimes returns the median run time of each batch.
func typicalRunTimes(finished []*Job, now time.Time) map[batch]time.Duration {
	samples := map[batch][]time.Duration{}
	for _, j := range finished {
		end := viewOf(j.Ad, now).moment(attrCompletion)
		if j.Status == Completed && !j.Started.IsZero() && end.After(j.Started) {
			samples[j.batch(now)] = append(samples[j.batch(now)], end.Sub(j.Started))
		}
	}
	typical := map[batch]time.Duration{}
	for b, times := range samples {
		if len(times) >= fewestSamples {
			slices.Sort(times)
			typical[b] = times[len(times)/2]
		}
	}
	return typical
}

// ExpectedEnd returns when a running job's declared run time, or else its typical one, is over.
// It is zero if there is neither.
func (s *State) ExpectedEnd(j *Job, declared *classad.Expr) time.Time {
	if j.StandIn || j.Started.IsZero() {
		return time.Time{}
	}
	expected := Seconds(j.Eval(declared, s.Now))
	if expected == 0 && len(s.Ads.History) > 0 {
		expected = s.typical()[j.batch(s.Now)]
	}
	if expected == 0 {
		return time.Time{}
	}
	return j.Started.Add(expected)
}

// EndsWithin reports whether a job should be over within horizon.
// An estimate that it has outlived by more is taken to be wrong.
func (s *State) EndsWithin(j *Job, declared *classad.Expr, horizon time.Duration) bool {
	if horizon == 0 {
		return false
	}
	end := s.ExpectedEnd(j, declared)
	return !end.IsZero() && end.Sub(s.Now).Abs() <= horizon
}
