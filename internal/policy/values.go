package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/pool"
)

// Each function here returns the parser of one type of knob. Its error says what to write instead.

func text(field *string) func(string) error {
	return func(value string) error {
		*field = value
		return nil
	}
}

func choice[T ~string](field *T, options ...T) func(string) error {
	names := make([]string, len(options))
	for i, option := range options {
		names[i] = string(option)
	}
	return func(value string) error {
		i, err := indexOf(value, names)
		*field = options[i]
		return err
	}
}

// numbered parses the names of constants that count up from first.
func numbered[T ~uint8](field *T, first T, names []string) func(string) error {
	return func(value string) error {
		i, err := indexOf(value, names)
		*field = first + T(i)
		return err
	}
}

func indexOf(value string, names []string) (int, error) {
	if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, value) }); i >= 0 {
		return i, nil
	}
	last := len(names) - 1
	return 0, fmt.Errorf("use %s or %s", strings.Join(names[:last], ", "), names[last])
}

func boolean(field *bool) func(string) error {
	return func(value string) error {
		var ok bool
		*field, ok = config.Bool(value)
		if !ok {
			return errors.New("use true or false")
		}
		return nil
	}
}

func expression(field **classad.Expr) func(string) error {
	return func(value string) (err error) {
		*field, err = classad.Parse(value, classad.OldSyntax)
		if err != nil {
			return fmt.Errorf("that is not a ClassAd expression: %w", err)
		}
		return nil
	}
}

// ParseCondition reads an expression that picks some jobs or nodes. To HTCondor a number would be true of all.
func ParseCondition(text string) (e *classad.Expr, err error) {
	if err := expression(&e)(text); err != nil || len(e.References()) > 0 {
		return e, err
	}
	result := classad.Context{}.Eval(e)
	if f, isNumber := result.Float(); result.Kind() == classad.Boolean || isNumber && f == 0 {
		return e, nil
	}
	return nil, errors.New(`that is the same for every ad; use true, false or a test such as Rack == "r7", ` +
		"or where a knob takes a share, one with its sign, such as 80%")
}

func condition(field **classad.Expr) func(string) error {
	return func(value string) (err error) {
		*field, err = ParseCondition(value)
		return err
	}
}

var quotedAttribute = regexp.MustCompile(`(?i)^"(Machine|Name|Rack|Owner|User|AccountingGroup|AcctGroup)"$`)

// label parses an expression that names a place or a group.
func label(field **classad.Expr) func(string) error {
	return func(value string) error {
		if quotedAttribute.MatchString(value) {
			return errors.New("with quotes it is one name for all; leave them out")
		}
		return expression(field)(value)
	}
}

// arithmetic reads a finite number. As in HTCondor, it may be written as a sum or a product.
func arithmetic(value string) (float64, bool) {
	e, err := classad.Parse(value, classad.OldSyntax)
	if err != nil {
		return 0, false
	}
	v := classad.Context{}.Eval(e)
	f, ok := v.Float()
	return f, ok && v.Kind() != classad.Boolean && !math.IsNaN(f) && !math.IsInf(f, 0)
}

func number(field *float64, least float64) func(string) error {
	return func(value string) error {
		var ok bool
		*field, ok = arithmetic(value)
		if !ok || *field < least {
			return fmt.Errorf("use a number of at least %s", strconv.FormatFloat(least, 'f', -1, 64))
		}
		return nil
	}
}

func integer(field *int, least int) func(string) error {
	return func(value string) error {
		f, ok := arithmetic(value)
		if !ok || f != math.Trunc(f) || f < float64(least) || f > math.MaxInt32 {
			return fmt.Errorf("use a whole number of at least %d", least)
		}
		*field = int(f)
		return nil
	}
}

func share(field *float64) func(string) error {
	return func(value string) error {
		digits, isPercent := strings.CutSuffix(value, "%")
		parsed, ok := arithmetic(digits)
		if isPercent {
			parsed /= 100
		}
		if !ok || parsed < 0.001 || parsed > 1 {
			return errors.New("use a share from 0.001 to 1, or one such as 20%")
		}
		*field = parsed
		return nil
	}
}

var withUnit = regexp.MustCompile(`(?i)^([\d.]+) ?([KMGT])(?:i?B)?$`)

// memory parses MiB, or a size with a unit as condor_submit takes it.
func memory(field *pool.MiB) func(string) error {
	return func(value string) error {
		unit := 1.0
		if parts := withUnit.FindStringSubmatch(value); parts != nil {
			value = parts[1]
			unit = math.Pow(1024, float64(strings.Index("KMGT", strings.ToUpper(parts[2]))-1))
		}
		size, ok := arithmetic(value)
		if size *= unit; !ok || size != 0 && size < 1 {
			return errors.New("use MiB, or a size such as 512M or 2G")
		}
		*field = pool.MiB(size)
		return nil
	}
}

var (
	span = regexp.MustCompile(`^(?:(\d{1,3})w)?(?:(\d{1,4}(?:\.\d+)?)d)?(.*)$`)
	// This may be meant as months, and is not taken for minutes.
	months = regexp.MustCompile(`^\d+M$`)
)

// ParseSpan reads a length of time such as 90m, 6h, 1d12h or 2w, for knobs and flags alike.
func ParseSpan(text string) (d time.Duration, ok bool) {
	text = strings.ReplaceAll(text, " ", "")
	parts := span.FindStringSubmatch(strings.ToLower(text))
	if parts == nil || text == "" || months.MatchString(text) {
		return 0, false
	}
	weeks, _ := strconv.ParseFloat(parts[1], 64) // what is left out is 0
	days, _ := strconv.ParseFloat(parts[2], 64)
	rest, err := time.ParseDuration(cmp.Or(parts[3], "0"))
	d = time.Duration((7*weeks+days)*24*float64(time.Hour)) + rest
	return d, err == nil && rest >= 0 && d >= 0
}

// duration also takes seconds, as HTCondor's own knobs do.
func duration(field *time.Duration, least time.Duration) func(string) error {
	const most = 10 * 365 * 24 * 60 * 60
	return func(value string) error {
		seconds, ok := arithmetic(value)
		if d, isSpan := ParseSpan(value); isSpan {
			seconds = d.Seconds()
			ok = true
		}
		if !ok || seconds < least.Seconds() || seconds > most {
			return fmt.Errorf("use seconds, or a time such as 90s, 10m, 6h or 1d12h, from %v to ten years", least)
		}
		*field = time.Duration(seconds * float64(time.Second))
		return nil
	}
}

func address(field *string) func(string) error {
	return func(value string) error {
		*field = ""
		if strings.EqualFold(value, "none") {
			return nil
		}
		if _, _, err := net.SplitHostPort(value); err != nil {
			return errors.New("use HOST:PORT or none")
		}
		*field = value
		return nil
	}
}

func (r *Rank) parse(value string) error {
	r.Name = ""
	r.Expr = nil
	if name := classad.Fold(value); name == RankNone || name == RankGPU {
		r.Name = name
		return nil
	}
	for _, name := range []string{RankPack, RankAtlas} {
		// A misspelt name would pass for an attribute that no slot has.
		switch distance := levenshtein.ComputeDistance(classad.Fold(value), name); {
		case distance == 0:
			r.Name = name
			return nil
		case distance <= 2 && classad.IsIdentifier(value):
			return fmt.Errorf("use %s, or write MY.%s for the attribute", name, value)
		}
	}
	return expression(&r.Expr)(value)
}
