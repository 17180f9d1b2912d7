package report

import (
	"fmt"

	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// Behind is what is behind one cause.
type Behind struct {
	Cause explain.Cause `json:"cause"`
	// Nodes have the cores or GPUs. Groups run on them or wait for them, and Limits keep them back.
	Nodes  []string `json:"nodes"`
	Groups []string `json:"groups"`
	Limits []string `json:"limits"`

	text string
}

// CoreUse is the cores that have one cause.
type CoreUse struct {
	Cores float64 `json:"cores"`
	Behind
}

// GPUUse is the GPUs that have one cause.
type GPUUse struct {
	GPUs float64 `json:"gpus"`
	Behind
}

func newBehind(u *explain.Use) Behind {
	b := Behind{u.Cause, terminal.NonNil(u.Nodes), terminal.NonNil(u.Groups), []string{}, words.CauseInFull(u)}
	for _, limit := range u.Limits {
		b.Limits = append(b.Limits, words.Limit(limit))
	}
	return b
}

func (r *Status) addUses(account *explain.Account) {
	for _, u := range account.Cores {
		r.CoreUse = append(r.CoreUse, CoreUse{u.Amount, newBehind(&u)})
	}
	for _, u := range account.GPUs {
		r.GPUUse = append(r.GPUUse, GPUUse{u.Amount, newBehind(&u)})
	}
}

func (r *Status) printUses(p *terminal.Page) {
	if len(r.CoreUse) > 0 {
		p.Heading("Where the cores are")
	}
	for _, u := range r.CoreUse {
		u.print(p, u.Cores, float64(r.TotalCpus))
	}
	if len(r.GPUUse) > 0 {
		p.Heading("Where the GPUs are")
	}
	for _, u := range r.GPUUse {
		u.print(p, u.GPUs, float64(r.TotalGPUs))
	}
}

func (b *Behind) print(p *terminal.Page, amount, total float64) {
	p.Row(words.Number(amount), fmt.Sprintf("%.0f%%", 100*amount/total), string(b.Cause), b.text)
}
