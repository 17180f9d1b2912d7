package tools

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"condor-balancer/internal/htcondor/command"
)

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
) (command.Answer, error) {
	if schedd != "" {
		if err := command.CheckName(schedd); err != nil {
			return command.Answer{}, err
		}
		arguments = append([]string{"-name", schedd}, arguments...)
	}
	key := strings.TrimSpace(tool + " " + schedd)
	c.mutex.Lock()
	last := c.wholeAds[key]
	c.mutex.Unlock()
	if attributes == nil || last.lasts() {
		return c.Query(ctx, tool, nil, arguments...)
	}
	began := time.Now()
	a, listErr := c.Query(ctx, tool, attributes, arguments...)
	if listErr == nil || ctx.Err() != nil || time.Since(began) < min(slowFailure, c.Timeout()) {
		return a, listErr
	}
	a, err := c.Query(ctx, tool, nil, arguments...)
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

// queueOf is one schedd's queue, for package backlog.
type queueOf struct {
	*Client
	schedd string
}

func (q queueOf) Jobs(ctx context.Context, attributes []string, constraint string) (command.Answer, error) {
	if constraint == "" {
		return q.queue(ctx, q.schedd, attributes)
	}
	return q.queue(ctx, q.schedd, attributes, "-constraint", constraint)
}

var queryTotal = regexp.MustCompile(`Total for query: (\d+) jobs`)

func (q queueOf) Count(ctx context.Context, constraint string) (int, error) {
	totals, err := q.Text(ctx, "condor_q", "-name", q.schedd, "-allusers", "-totals", "-constraint", constraint)
	if total := queryTotal.FindStringSubmatch(totals); err == nil && total != nil {
		return strconv.Atoi(total[1])
	}
	return -1, err
}
