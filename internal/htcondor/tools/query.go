package tools

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"condor-balancer/internal/classad"
)

// answer is the ads of one query, and why others were left out.
type answer struct {
	ads      []*classad.Ad
	setAside []string
}

// query asks for JSON, since -long lets a string with a line break forge attributes.
func (c *Client) query(ctx context.Context, tool string, attributes []string, arguments ...string) (answer, error) {
	arguments = append(arguments, "-json")
	if attributes != nil {
		arguments = append(arguments, "-attributes", strings.Join(attributes, ","))
	}
	var a answer
	err := c.run(ctx, call{tool: tool, arguments: arguments, read: func(output io.Reader) error {
		for reader := classad.NewReader(output, "the output of "+tool); ; {
			ad, err := reader.Next()
			switch bad, _ := errors.AsType[*classad.ReadError](err); {
			case err == nil:
				a.ads = append(a.ads, ad)
			case errors.Is(err, io.EOF):
				return nil
			case bad != nil && bad.Ad != nil:
				a.setAside = append(a.setAside, bad.Subject()+": "+bad.Cause)
			default:
				return err
			}
		}
	}})
	if err != nil {
		return answer{}, err
	}
	return a, nil
}

// wholeAdsFor is how long a query goes without its list of attributes once that has been too slow.
const wholeAdsFor = 24 * time.Hour

// queryUsers is query for ads that users write. A daemon adds what the listed attributes refer to, and one job whose
// references branch can make that take hours. Whole ads need no such work.
func (c *Client) queryUsers(
	ctx context.Context,
	tool string,
	attributes []string,
	arguments ...string,
) (answer, error) {
	key := tool + " " + strings.Join(arguments, " ")
	c.mutex.Lock()
	since := c.slow[key]
	c.mutex.Unlock()
	if attributes != nil && time.Since(since) > wholeAdsFor {
		// A tool that gives up on a slow daemon fails just as it does for a dead one.
		if a, err := c.query(ctx, tool, attributes, arguments...); err == nil || ctx.Err() != nil {
			return a, err
		}
		since = time.Now()
	}
	a, err := c.query(ctx, tool, nil, arguments...)
	// If this fails too, the daemon is at fault and not its ads.
	if err == nil && !since.IsZero() {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.slow[key] = since
	}
	return a, err
}
