package backlog_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/backlog"
	"condor-balancer/internal/htcondor/command"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/steer"
)

// schedd evaluates constraints as a real one does, and counts the whole ads that it sends.
type schedd struct {
	jobs []*classad.Ad
	sent int
}

func (s *schedd) matching(constraint string) []*classad.Ad {
	if constraint == "" {
		return slices.Clone(s.jobs)
	}
	test := classad.MustParse(constraint)
	return slices.DeleteFunc(slices.Clone(s.jobs), func(ad *classad.Ad) bool {
		return !classad.Context{My: ad, Now: Now}.Eval(test).IsTrue()
	})
}

func (s *schedd) Jobs(_ context.Context, asked []string, constraint string) (command.Answer, error) {
	ads := s.matching(constraint)
	if slices.Contains(asked, "Owner") {
		s.sent += len(ads)
	}
	return command.Answer{Ads: ads}, nil
}

func (s *schedd) Count(_ context.Context, constraint string) (int, error) {
	return len(s.matching(constraint)), nil
}

func (s *schedd) edit(job int, edits ...classad.Attribute) { s.jobs[job] = s.jobs[job].With(edits...) }

func at(attribute string, after time.Duration) classad.Attribute {
	return pool.SetInt(attribute, Now.Add(after).Unix())
}

func waiting(cluster int) *classad.Ad {
	return classad.NewAd(
		pool.SetInt("ClusterId", cluster), pool.SetInt("ProcId", 0), pool.SetInt("JobStatus", pool.Idle),
		at("EnteredCurrentStatus", -time.Hour), at(steer.WaitAttr, 10*time.Minute),
	)
}

func spelled(ads []*classad.Ad) []string {
	all := make([]string, len(ads))
	for i, ad := range ads {
		for _, name := range []string{"ClusterId", "JobStatus", "EnteredCurrentStatus", "Project", steer.WaitAttr} {
			all[i] += fmt.Sprint(classad.Context{My: ad}.Attr(classad.NameOf(name)), " ")
		}
	}
	slices.Sort(all)
	return all
}

func TestASecondReadingIsTheQueueAsItIsNow(t *testing.T) {
	t.Parallel()
	const size = 2500
	admit := pool.SetInt(steer.WaitAttr, 0)
	for name, c := range map[string]struct {
		change  func(*schedd, *backlog.Cache)
		asksFor string
		sent    int
	}{
		"nothing has changed": {change: func(*schedd, *backlog.Cache) {}},
		"a job is admitted":   {change: func(s *schedd, _ *backlog.Cache) { s.edit(7, admit) }, sent: 1},
		"held": {
			change: func(s *schedd, _ *backlog.Cache) { s.edit(7, pool.SetInt("JobStatus", pool.Held)) }, sent: 1,
		},
		"held and released": {
			change: func(s *schedd, _ *backlog.Cache) { s.edit(7, at("EnteredCurrentStatus", time.Second)) }, sent: 1,
		},
		"removed": {change: func(s *schedd, _ *backlog.Cache) { s.jobs = s.jobs[1:] }},
		"one is admitted and one is removed": {
			change: func(s *schedd, _ *backlog.Cache) { s.edit(7, admit); s.jobs = s.jobs[1:] }, sent: 1,
		},
		"one is admitted, and one comes that seems old": {
			change: func(s *schedd, _ *backlog.Cache) { s.edit(7, admit); s.jobs = append(s.jobs, waiting(size)) },
			sent:   1 + size + 1,
		},
		"a deadline is renewed": {
			change: func(s *schedd, _ *backlog.Cache) { s.edit(7, at(steer.WaitAttr, time.Hour)) }, sent: 1,
		},
		"to one that is sooner": {
			change: func(s *schedd, cache *backlog.Cache) {
				cache.NoteRenewal(Now.Add(5 * time.Minute))
				s.edit(7, at(steer.WaitAttr, 5*time.Minute))
			},
			sent: 1,
		},
		"an attribute is wanted that one job has": {
			change:  func(s *schedd, _ *backlog.Cache) { s.edit(7, pool.SetInt("Project", 1)) },
			asksFor: "Project", sent: 1,
		},
	} {
		var cache backlog.Cache
		s := &schedd{}
		for cluster := range size {
			s.jobs = append(s.jobs, waiting(cluster))
		}
		attributes := []string{"Owner"}
		_, _, err := cache.Read(t.Context(), s, attributes, Now)
		Expect(t, name+": the first reading", err, nil)
		c.change(s, &cache)
		s.sent = 0
		if c.asksFor != "" {
			attributes = append(attributes, c.asksFor)
		}
		got, remembered, err := cache.Read(t.Context(), s, attributes, Now.Add(time.Minute))
		Expect(t, name+": the second", err, nil)
		Expect(t, name+": jobs", len(got.Ads), len(s.jobs))
		Expect(t, name+": as the schedd has them", slices.Equal(spelled(got.Ads), spelled(s.jobs)), true)
		Expect(t, name+": sent", s.sent, c.sent)
		Expect(t, name+": remembered", remembered, c.sent < size)
	}
}
