package workload

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"condor-balancer/internal/pool"
)

// The columns of the Standard Workload Format that are used, from 0. A value that is not known is -1.
const (
	swfSubmit      = 1
	swfRuntime     = 3
	swfCores       = 4
	swfAskedCores  = 7
	swfAskedTime   = 8
	swfAskedMemory = 9
	swfUser        = 11
	swfColumns     = 18
)

// MetaCentrum's logs add a list of every core, the queue and the PBS request. The list makes their lines long.
const (
	pbsRequestColumn = 20
	maxLineBytes     = 1 << 20
)

// The limits of a column, which keep times and sizes in range.
const (
	maxNumber = 4e9
	maxBytes  = 1e15
)

// scanLines ends a line at a carriage return too.
func scanLines(data []byte, atEOF bool) (int, []byte, error) {
	end := bytes.IndexAny(data, "\r\n")
	if end >= 0 && end+1 < len(data) && data[end] == '\r' && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (t *Trace) readSWF(input io.Reader, path string) error {
	lines := bufio.NewScanner(input)
	lines.Buffer(nil, maxLineBytes)
	lines.Split(scanLines)
	line := 1
	for ; lines.Scan(); line++ {
		if line > maxRows {
			return lineError(path, line, errTooManyRows)
		}
		fields := strings.Fields(lines.Text())
		if len(fields) == 0 || fields[0][0] == ';' {
			continue
		}
		j, err := parseSWF(fields)
		if err != nil {
			return lineError(path, line, err)
		}
		j.line = line
		t.add(j)
	}
	return lineError(path, line, lines.Err())
}

func (t *Trace) add(j loggedJob) {
	if j.runtime <= 0 || j.request.Cpus <= 0 || j.submit < 0 {
		t.Skipped++
		return
	}
	t.logged = append(t.logged, j)
}

func parseSWF(fields []string) (loggedJob, error) {
	if len(fields) < swfColumns || len(fields) >= 2*swfColumns-1 {
		return loggedJob{}, fmt.Errorf(
			"there are %d columns, and the Standard Workload Format has %d",
			len(fields),
			swfColumns,
		)
	}
	fromPBS := len(fields) > pbsRequestColumn && strings.HasPrefix(fields[swfColumns], "{")
	var row [swfColumns]float64
	for i := range row {
		var err error
		row[i], err = strconv.ParseFloat(fields[i], 64)
		switch size := math.Abs(row[i]); {
		case err != nil || math.IsNaN(size):
			return loggedJob{}, fmt.Errorf("column %d is %.40q; use a number, or -1", i+1, fields[i])
		case i == swfAskedMemory && !fromPBS && size >= maxNumber:
			return loggedJob{}, fmt.Errorf("column %d is %.40s, too much for KiB of memory for each core; is it in bytes?",
				i+1, fields[i])
		case size >= maxBytes || i != swfAskedMemory && size >= maxNumber:
			return loggedJob{}, fmt.Errorf("column %d is %.40s, which is too large", i+1, fields[i])
		}
	}
	seconds := func(column int) time.Duration { return time.Duration(math.Ceil(row[column])) * time.Second }
	cores := math.Ceil(cmp.Or(max(row[swfAskedCores], 0), row[swfCores]))
	j := loggedJob{submit: seconds(swfSubmit), runtime: seconds(swfRuntime)}
	j.owner = "user" + strconv.FormatFloat(row[swfUser], 'f', -1, 64)
	j.declared = max(seconds(swfAskedTime), 0)
	j.request = pool.Resources{Cpus: pool.Cores(cores), Memory: pool.MiB(max(row[swfAskedMemory], 0) * cores / 1024)}
	if fromPBS {
		// These logs give the whole job's memory, in bytes.
		j.request.Memory = pool.MiB(max(row[swfAskedMemory], 0) / (1 << 20))
		j.nodes = min(nodesOf(fields[pbsRequestColumn]), max(int(cores), 0))
	}
	return j, nil
}

var leadingCount = regexp.MustCompile(`^\d{1,6}\b`)

// nodesOf counts the nodes of a request such as 2:ppn=8+node7:ppn=4.
func nodesOf(request string) (nodes int) {
	for part := range strings.SplitSeq(request, "+") {
		count, _ := strconv.Atoi(leadingCount.FindString(part)) // a part that names a node has no count
		nodes += max(count, 1)
	}
	return nodes
}
