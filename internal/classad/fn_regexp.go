package classad

import "strings"

func regexpMatch(s *scope, args []string) Value {
	p := compilePattern(s.run, args[0], optional(args, 2, ""))
	if p == nil {
		return errorValue
	}
	return BoolValue(len(p.find(s.run, args[1], 1)) > 0)
}

func regexpMember(s *scope, args []Value) Value {
	var options string
	if len(args) == 3 {
		if args[2].kind != String {
			return errorValue
		}
		options = args[2].text()
	}
	if args[0].kind != String || args[1].kind != List {
		return errorValue
	}
	return anyMatch(s, args[0].text(), options, args[1].Items())
}

func anyMatch(s *scope, pattern, options string, subjects []Value) Value {
	result := BoolValue(false)
	for _, subject := range subjects {
		switch subject.kind {
		case Undefined:
			result = subject
		case String:
			if found := regexpMatch(s, []string{pattern, subject.text(), options}); found.kind == Error || found.IsTrue() {
				return found
			}
		default:
			return errorValue
		}
	}
	return result
}

// substitute has two options of its own: f keeps the text around the matches, and g takes every match.
func substitute(implied string) func(*scope, []string) Value {
	return func(s *scope, args []string) Value {
		subject := args[1]
		template := args[2]
		options := optional(args, 3, "")
		p := compilePattern(s.run, args[0], options)
		if p == nil {
			return errorValue
		}
		if implied != "" {
			options = implied
		}
		most := 1
		if strings.Contains(options, "g") {
			if p.mayMatchEmpty() {
				return substituteAroundEmpty(s.run, p, subject, template, strings.Contains(options, "f"))
			}
			most = -1
		}
		var result strings.Builder
		keep := strings.Contains(options, "f")
		done := 0
		for _, match := range p.find(s.run, subject, most) {
			if keep {
				result.WriteString(subject[done:match[0]])
			}
			done = match[1]
			if !expand(s.run, &result, template, subject, match) {
				return errorValue
			}
		}
		if keep {
			result.WriteString(subject[done:])
		}
		return StringValue(result.String())
	}
}

// substituteAroundEmpty follows HTCondor's loop. After an empty match it takes only matches that start right there
// and are not empty. When there is none it copies one byte, and at the end of the subject that is an error.
func substituteAroundEmpty(run *evaluation, p *pattern, subject, template string, keep bool) Value {
	var result strings.Builder
	done := 0
	afterEmpty := false
	for done <= len(subject) {
		find := p.backtracking().Find
		if afterEmpty {
			find = p.backtracking().NonEmptyAt
		}
		match := find(subject, done, run.spend)
		switch {
		case match == nil && afterEmpty:
			result.WriteByte(byteAt(subject, done))
			done++
			afterEmpty = false
			continue
		case match == nil && keep:
			return StringValue(result.String() + subject[done:])
		case match == nil:
			return StringValue(result.String())
		case keep:
			result.WriteString(subject[done:match[0]])
		}
		if !expand(run, &result, template, subject, match) {
			break
		}
		done = match[1]
		afterEmpty = afterEmpty || match[0] == match[1]
	}
	return errorValue
}

// lastMatched returns where in a match the last group that took part begins. PCRE does not count those after it.
func lastMatched(match []int) int {
	last := len(match) - 2
	for last > 0 && match[last] < 0 {
		last -= 2
	}
	return last
}

// expand writes template with \0 to \9 replaced by what those groups matched.
func expand(run *evaluation, out *strings.Builder, template, subject string, match []int) bool {
	for i := 0; i < len(template); i++ {
		if template[i] != '\\' || !isDigit(byteAt(template, i+1)) {
			out.WriteByte(template[i])
			continue
		}
		i++
		group := 2 * int(template[i]-'0')
		if group > lastMatched(match) || !run.spend((match[group+1]-match[group])/bytesPerStep) {
			return false
		}
		if match[group] >= 0 {
			out.WriteString(subject[match[group]:match[group+1]])
		}
	}
	return run.spend(1 + len(template)/bytesPerStep)
}
