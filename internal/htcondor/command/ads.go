package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"condor-balancer/internal/classad"
)

// Answer is the ads of one query, and why others were left out.
type Answer struct {
	Ads      []*classad.Ad
	SetAside []string
}

// Query asks for JSON, since -long lets a string with a line break forge attributes.
func (r *Runner) Query(ctx context.Context, tool string, attributes []string, arguments ...string) (Answer, error) {
	arguments = append(arguments, "-json")
	if attributes != nil {
		arguments = append(arguments, "-attributes", strings.Join(attributes, ","))
	}
	var a Answer
	err := r.Run(ctx, Call{Tool: tool, Arguments: arguments, Read: func(output io.Reader) error {
		for reader := classad.NewReader(output, "the output of "+tool); ; {
			ad, err := reader.Next()
			switch bad, _ := errors.AsType[*classad.ReadError](err); {
			case err == nil:
				a.Ads = append(a.Ads, ad)
			case errors.Is(err, io.EOF):
				return nil
			case bad != nil && bad.Ad != nil:
				a.SetAside = append(a.SetAside, bad.Subject()+": "+bad.Cause)
			default:
				return err
			}
		}
	}})
	if err != nil {
		return Answer{}, err
	}
	return a, nil
}

// Whole fails if any ad was set aside.
func Whole(a Answer, err error) ([]*classad.Ad, error) {
	if err == nil && len(a.SetAside) > 0 {
		return nil, fmt.Errorf("an ad cannot be read: %s", a.SetAside[0])
	}
	return a.Ads, err
}
