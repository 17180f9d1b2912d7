package workload

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/history"
)

// Pod is a row of the list of pods in Alibaba's GPU trace.
type Pod struct {
	// Request has whole cores and whole GPUs, which is all that HTCondor can give out.
	Request   pool.Resources
	SharesGPU bool

	quality         string
	submit, runtime time.Duration
	line            int
}

// row is one line of a CSV file. It keeps the first error that its cells gave.
type row struct {
	header, cells []string
	err           error
}

func (r *row) text(column string) string {
	i := slices.Index(r.header, column)
	if i < 0 {
		r.err = fmt.Errorf("there is no column %s", column)
		return ""
	}
	return strings.TrimSpace(r.cells[i])
}

func (r *row) number(column string) float64 {
	text := r.text(column)
	number, err := strconv.ParseFloat(text, 64)
	if r.err == nil && (err != nil || !(number >= 0 && number < maxNumber)) {
		r.err = fmt.Errorf("%s is %.40q; use a number from 0 to %g", column, text, maxNumber)
	}
	return number
}

func (r *row) size(gpuColumn string) pool.Resources {
	return pool.Resources{
		Cpus:   pool.Cores(max(math.Ceil(r.number("cpu_milli")/1000), 1)),
		Memory: pool.MiB(r.number("memory_mib")),
		GPUs:   pool.GPUs(r.number(gpuColumn)),
	}
}

func readRows(input io.Reader, path string, visit func(r *row, line int)) error {
	const maxTableBytes = 128 << 20
	table := &io.LimitedReader{R: input, N: maxTableBytes}
	reader := csv.NewReader(table)
	header, err := reader.Read()
	line := 1
	for i, name := range header {
		header[i] = strings.ToLower(strings.TrimSpace(name))
	}
	if err == nil && !slices.Contains(header, "cpu_milli") {
		err = errors.New("there is no column cpu_milli; the first line must name the columns, with commas between them")
	}
	for err == nil {
		r := row{header: header}
		r.cells, err = reader.Read()
		if err == nil {
			line, _ = reader.FieldPos(0)
			visit(&r, line)
			err = r.err
		}
	}
	if table.N == 0 {
		return lineError(path, line, fmt.Errorf("the table is larger than %d MiB", maxTableBytes>>20))
	}
	if bad, ok := errors.AsType[*csv.ParseError](err); ok {
		return lineError(path, bad.Line, bad.Err)
	}
	return lineError(path, line, err)
}

func parsePods(input io.Reader, path string) (pods []Pod, err error) {
	err = readRows(input, path, func(r *row, line int) {
		seconds := func(column string) time.Duration { return time.Duration(r.number(column)) * time.Second }
		p := Pod{Request: r.size("num_gpu"), quality: r.text("qos"), submit: seconds("creation_time"), line: line}
		p.SharesGPU = p.Request.GPUs > 0 && r.number("gpu_milli") < 1000
		if r.text("scheduled_time") != "" {
			p.runtime = seconds("deletion_time") - seconds("scheduled_time")
		}
		pods = append(pods, p)
	})
	return pods, err
}

// ReadPods reads every pod, even those that never ran.
func ReadPods(path string) (pods []Pod, err error) {
	err = history.ReadText(path, func(input *bufio.Reader) error {
		pods, err = parsePods(input, path)
		return err
	})
	return pods, err
}

// readPods has a pod's quality of service stand in for its owner, which the trace leaves out.
func (t *Trace) readPods(input io.Reader, path string) error {
	pods, err := parsePods(input, path)
	for _, p := range pods {
		t.add(loggedJob{shape{owner: p.quality, request: p.Request}, p.submit, p.runtime, 1, p.line})
		if p.SharesGPU && p.runtime > 0 {
			t.SharedGPUs++
		}
	}
	return err
}

// IsCSV reports whether a file is named like the lists of nodes and pods in Alibaba's GPU trace.
func IsCSV(path string) bool {
	return strings.HasSuffix(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(path), ".gz"), ".zst"), ".csv")
}

// ReadNodeList returns the nodes of such a file.
func ReadNodeList(path string) (nodes []Node, err error) {
	err = history.ReadText(path, func(input *bufio.Reader) error {
		return readRows(input, path, func(r *row, _ int) {
			nodes = append(nodes, NewNode(r.text("sn"), "", r.size("gpu")))
		})
	})
	return nodes, err
}
