package backtrack

import (
	"slices"
	"strings"
)

// compiler turns each node into a step that, once it has matched, calls the step that follows it.
type compiler struct {
	registers     int
	size, maxSize int
	failed        bool
}

func (c *compiler) newRegister() int {
	c.registers++
	return c.registers - 1
}

func (c *compiler) compile(n *node, next step) step {
	c.size++
	if c.failed || c.size > c.maxSize {
		c.failed = true
		return next
	}
	switch n.op {
	case oneByte:
		return func(m *machine, at int) bool {
			return m.spend(1) && at < len(m.subject) && n.bytes.has(m.subject[at]) && next(m, at+1)
		}
	case assertion:
		return func(m *machine, at int) bool { return m.spend(1) && n.holds(m.subject, at) && next(m, at) }
	case resetStart:
		return func(m *machine, at int) bool { return m.spend(1) && m.with(0, at, next, at) }
	case sequence:
		for _, part := range slices.Backward(n.parts) {
			next = c.compile(part, next)
		}
		return next
	case alternatives:
		return c.alternatives(n, next)
	case repeat:
		return c.repeat(n, next)
	case capture:
		return c.capture(n, next)
	case backReference:
		return referTo(n, next)
	case lookBehind:
		return c.lookBehind(n, next)
	default:
		return c.withoutReturn(n, next)
	}
}

func (c *compiler) alternatives(n *node, next step) step {
	branches := make([]step, len(n.parts))
	for i, part := range n.parts {
		branches[i] = c.compile(part, next)
	}
	return func(m *machine, at int) bool {
		for _, branch := range branches {
			if !m.spend(1) {
				return false
			}
			if branch(m, at) {
				return true
			}
		}
		return false
	}
}

func either(more, stop step, lazy bool) step {
	if lazy {
		more, stop = stop, more
	}
	return func(m *machine, at int) bool { return m.spend(1) && (more(m, at) || stop(m, at)) }
}

func (c *compiler) repeat(n *node, next step) step {
	body := n.parts[0]
	rest := next
	if n.most == unbounded {
		rest = c.loop(n, next)
	} else if n.most < n.least {
		c.failed = true
	}
	for i := n.least; i < n.most && !c.failed; i++ {
		rest = either(c.compile(body, rest), next, n.lazy)
	}
	for i := 0; i < n.least && !c.failed; i++ {
		rest = c.compile(body, rest)
	}
	return rest
}

// loop ends after a turn that matched nothing, as PCRE does.
func (c *compiler) loop(n *node, next step) step {
	turnStart := c.newRegister()
	var again step
	body := c.compile(n.parts[0], func(m *machine, at int) bool {
		if at == m.registers[turnStart] {
			return next(m, at)
		}
		return again(m, at)
	})
	again = either(func(m *machine, at int) bool { return m.with(turnStart, at, body, at) }, next, n.lazy)
	return again
}

func (c *compiler) capture(n *node, next step) step {
	opened := c.newRegister()
	setEnd := func(m *machine, at int) bool { return m.with(2*n.group+1, at, next, at) }
	body := c.compile(n.parts[0], func(m *machine, at int) bool {
		return m.spend(1) && m.with(2*n.group, m.registers[opened], setEnd, at)
	})
	return func(m *machine, at int) bool { return m.with(opened, at, body, at) }
}

func referTo(n *node, next step) step {
	return func(m *machine, at int) bool {
		from := m.registers[2*n.group]
		to := m.registers[2*n.group+1]
		end := at + to - from
		if !m.spend(1+to-from) || from < 0 || end > len(m.subject) {
			return false
		}
		earlier := m.subject[from:to]
		here := m.subject[at:end]
		return (earlier == here || n.foldCase && strings.EqualFold(earlier, here)) && next(m, end)
	}
}

// withoutReturn compiles an atomic group or a lookahead, whose first match is never gone back into.
func (c *compiler) withoutReturn(n *node, next step) step {
	end := c.newRegister()
	body := c.compile(n.parts[0], func(m *machine, at int) bool {
		m.registers[end] = at
		return true
	})
	return checked(n, body, func(m *machine, at int) bool {
		if n.op == atomicGroup {
			return next(m, m.registers[end])
		}
		return next(m, at)
	})
}

func (c *compiler) lookBehind(n *node, next step) step {
	least, most := n.parts[0].width()
	c.failed = c.failed || most == unbounded
	end := c.newRegister()
	body := c.compile(n.parts[0], func(m *machine, at int) bool { return at == m.registers[end] })
	endsHere := func(m *machine, at int) bool {
		m.registers[end] = at
		for width := least; width <= min(most, at) && m.spend(1); width++ {
			if body(m, at-width) {
				return true
			}
		}
		return false
	}
	return checked(n, endsHere, next)
}

// checked goes on if a test holds, or fails for a negated one. On failure it forgets what the test captured.
func checked(n *node, test, next step) step {
	return func(m *machine, at int) bool {
		if !m.spend(len(m.registers)) {
			return false
		}
		before := slices.Clone(m.registers)
		if test(m, at) != n.negated && next(m, at) {
			return true
		}
		copy(m.registers, before)
		return false
	}
}
