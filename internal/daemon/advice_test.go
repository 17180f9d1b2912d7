package daemon

import (
	"testing"

	"condor-balancer/internal/advise"
	"condor-balancer/internal/plan/explain"
)

func TestTheAdviceKeepsNoOtherReaderWaiting(t *testing.T) {
	t.Parallel()
	began, answered := make(chan struct{}), make(chan struct{})
	d := &Daemon{}
	d.last.Store(&lastCycle{advice: func() advise.Advice {
		close(began)
		<-answered
		return advise.Advice{Nodes: 1}
	}})
	go func() {
		<-began
		d.Picture()
		_, _ = d.Ask(explain.Question{}) // that there is no pool yet is answer enough
		close(answered)
	}()
	if d.Advice().Nodes != 1 {
		t.Error("the advice is not that of the last cycle")
	}
}
