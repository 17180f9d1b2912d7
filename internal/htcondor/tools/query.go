package tools

import (
	"context"
	"errors"
	"fmt"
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

// A daemon that was too slow with a list of attributes goes without one for a while, and twice as long the next time.
const (
	shortestWholeAds = 10 * time.Minute
	longestWholeAds  = 24 * time.Hour
	// slowFailure is less than a tool waits for a daemon. One that gives up fails just as it does for a dead daemon.
	slowFailure = 10 * time.Second
)

// queryUsers is query for ads that users write, from a schedd or with "" the collector. A daemon adds what the listed
// attributes refer to, and one job whose references branch can make that take hours. Whole ads need no such work.
func (c *Client) queryUsers(
	ctx context.Context,
	tool, schedd string,
	attributes []string,
	arguments ...string,
) (answer, error) {
	if schedd != "" {
		if err := checked(safeName, schedd); err != nil {
			return answer{}, err
		}
		arguments = append([]string{"-name", schedd}, arguments...)
	}
	key := strings.TrimSpace(tool + " " + schedd)
	c.mutex.Lock()
	last := c.wholeAds[key]
	c.mutex.Unlock()
	if attributes == nil || last.lasts() {
		return c.query(ctx, tool, nil, arguments...)
	}
	began := time.Now()
	a, listErr := c.query(ctx, tool, attributes, arguments...)
	if listErr == nil || ctx.Err() != nil || time.Since(began) < min(slowFailure, c.limit()) {
		return a, listErr
	}
	a, err := c.query(ctx, tool, nil, arguments...)
	if err != nil {
		return a, err // the daemon is at fault, and not its ads
	}
	next := last.renewed(shortestWholeAds, longestWholeAds)
	c.Warn(fmt.Sprintf("%s asks for whole ads for %v, which costs more, since with a list of attributes %v",
		key, next.length, listErr))
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.wholeAds[key] = next
	return a, nil
}
