package policy

import (
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/config"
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

func duration(field *time.Duration, least time.Duration) func(string) error {
	const day, most = 24 * 60 * 60, 10 * 365 * 24 * 60 * 60
	return func(value string) error {
		seconds, ok := arithmetic(value)
		if d, err := time.ParseDuration(value); err == nil {
			seconds = d.Seconds()
			ok = true
		} else if days, found := strings.CutSuffix(value, "d"); found {
			seconds, ok = arithmetic(days)
			seconds *= day
		}
		if !ok || seconds < least.Seconds() || seconds > most {
			return fmt.Errorf("use seconds, or a time such as 90s, 10m, 6h or 2d, from %v to ten years", least)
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
