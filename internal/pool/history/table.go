package history

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"condor-balancer/internal/classad"
)

// maxRows bounds a table, and longestHeader what is looked at to find one.
const (
	maxRows       = 3_000_000
	longestHeader = 4096
)

// tooLarge is more than any request, and less than any recent time in milliseconds.
const tooLarge = 1e11

var (
	headerWord = regexp.MustCompile(`[A-Za-z_]\w*`)
	word       = regexp.MustCompile(`\S+`)
	// The columns that must hold numbers or expressions, and those that are text whatever they look like.
	numeric = regexp.MustCompile(`(?i)^(Request(Cpus|Memory|Disk|GPUs)|MemoryUsage|ResidentSetSize|CpusUsage|` +
		`QDate|JobCurrentStartDate|CompletionDate|EnteredCurrentStatus|RemoteWallClockTime|JobStatus|ClusterId|ProcId)$`)
	textual = regexp.MustCompile(`(?i)^(Owner|User|AccountingGroup|AcctGroup|JobBatchName|GlobalJobId)$`)
	// A table has the values of these, which depended on a slot, and not the expressions.
	meaningless = regexp.MustCompile(`(?i)^(Requirements|Rank)$`)
)

func headerOf(input *bufio.Reader) string {
	head, _ := input.Peek(longestHeader) // an error comes again on reading
	header, _, _ := strings.Cut(strings.TrimLeft(string(head), "\r\n"), "\n")
	return header
}

// IsTable reports whether some text begins with a line of the names of job attributes.
func IsTable(input *bufio.Reader) bool {
	header := headerOf(input)
	return !strings.ContainsAny(header, "=:[{<#*") &&
		slices.ContainsFunc(headerWord.FindAllString(header, -1), numeric.MatchString)
}

// table is a CSV file, or the output of condor_history -af:h.
type table struct {
	file    string
	columns []column
	header  []string
	jobs    []*classad.Ad
}

type column struct {
	name                 string
	isNumeric, isTextual bool
}

func readTable(input *bufio.Reader, file string) (jobs []*classad.Ad, err error) {
	t := &table{file: file}
	if at := strings.IndexAny(headerOf(input), ",;\t"); at >= 0 {
		err = t.readSeparated(input, rune(headerOf(input)[at]))
	} else {
		err = t.readAligned(input)
	}
	return t.jobs, err
}

func (t *table) readSeparated(input io.Reader, separator rune) error {
	rows := csv.NewReader(input)
	rows.Comma = separator
	rows.FieldsPerRecord = -1
	rows.TrimLeadingSpace = separator != '\t'
	for {
		cells, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if bad, isBad := errors.AsType[*csv.ParseError](err); isBad {
			return fmt.Errorf("%s:%d: %w", t.file, bad.Line, bad.Err)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", t.file, err)
		}
		line, _ := rows.FieldPos(0)
		if err := t.add(cells, line); err != nil {
			return err
		}
	}
}

// readAligned goes by the header's columns where a value has spaces in it, or is empty.
func (t *table) readAligned(input io.Reader) error {
	lines := bufio.NewScanner(input)
	lines.Buffer(nil, 1<<20)
	var words [][]int // of the header
	number := 0
	for lines.Scan() {
		number++
		line := lines.Text()
		cells := strings.Fields(line)
		if t.header == nil || slices.Equal(cells, t.header) {
			words = word.FindAllStringIndex(line, -1)
		} else if len(cells) > 0 && len(cells) != len(words) {
			cells = cutAt(line, words, cells)
		}
		if err := t.add(cells, number); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%s:%d: %w", t.file, number+1, err)
	}
	return nil
}

// cutAt returns otherwise if the line is not aligned with the header's words.
func cutAt(line string, words [][]int, otherwise []string) (cells []string) {
	for i, word := range words {
		from, to := word[0], len(line)
		if from >= len(line) || i > 0 && line[from-1] != ' ' {
			return otherwise
		}
		if i+1 < len(words) {
			to = min(words[i+1][0], to)
		}
		cells = append(cells, line[from:to])
	}
	return cells
}

func (t *table) readHeader(cells []string, line int) error {
	t.header = cells
	for _, name := range cells {
		meant := strings.NewReplacer(" ", "", "_", "").Replace(name)
		switch {
		case strings.Contains(name, "\r"):
			return fmt.Errorf("%s:%d: the lines end in carriage returns alone; save it with line feeds", t.file, line)
		case meant != name && (numeric.MatchString(meant) || textual.MatchString(meant)):
			return fmt.Errorf("%s:%d: a column is named %q; use the attribute's name, %s", t.file, line, name, meant)
		case !classad.IsIdentifier(name) || meaningless.MatchString(name):
			name = ""
		}
		t.columns = append(t.columns, column{name, numeric.MatchString(name), textual.MatchString(name)})
	}
	return nil
}

func (t *table) add(cells []string, line int) error {
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	switch {
	case strings.Join(cells, "") == "" || slices.Equal(cells, t.header):
		return nil
	case t.header == nil:
		return t.readHeader(cells, line)
	case len(cells) != len(t.columns):
		return fmt.Errorf("%s:%d: this line has %d values, and the header %d; if values have spaces, use -af:ht",
			t.file, line, len(cells), len(t.columns))
	case len(t.jobs) == maxRows:
		return fmt.Errorf("%s:%d: there are more than %d jobs", t.file, line, maxRows)
	}
	var attributes []classad.Attribute
	for i, c := range t.columns {
		if c.name == "" || cells[i] == "" || strings.EqualFold(cells[i], "undefined") {
			continue
		}
		value := c.parse(cells[i])
		if value == nil {
			return fmt.Errorf("%s:%d: %s is %.40q; use a number, and for a time Unix seconds", t.file, line, c.name, cells[i])
		}
		attributes = append(attributes, classad.Attribute{Name: c.name, Expr: value})
	}
	t.jobs = append(t.jobs, classad.NewAd(attributes...))
	return nil
}

// parse returns nil for a cell that the column cannot hold.
func (c column) parse(cell string) *classad.Expr {
	number, err := strconv.ParseFloat(cell, 64)
	switch isNumber := err == nil && math.Abs(number) < 1e18; {
	case c.isTextual:
	case c.isNumeric && number > tooLarge:
		return nil
	case isNumber && number == math.Trunc(number):
		return classad.Literal(classad.IntValue(int64(number)))
	case isNumber:
		return classad.Literal(classad.RealValue(number))
	case c.isNumeric:
		// Only a call or a formula, since a date or a word would parse too.
		if e, err := classad.Parse(cell, classad.OldSyntax); err == nil && strings.Contains(cell, "(") {
			return e
		}
		return nil
	case strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false"):
		return classad.Literal(classad.BoolValue(strings.EqualFold(cell, "true")))
	}
	return classad.Literal(classad.StringValue(cell))
}
