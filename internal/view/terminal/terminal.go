// Package terminal prints a report, for people as text and for scripts as JSON.
package terminal

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Report is a result whose JSON is its fields.
type Report interface{ Print(*Page) }

// Write prints a report.
func Write(w io.Writer, r Report, asJSON bool) error {
	if asJSON {
		text, err := json.MarshalIndent(r, "", "  ")
		if err == nil {
			_, err = w.Write(append(escapedJSON(text), '\n'))
		}
		return err
	}
	output := bufio.NewWriter(w)
	p := &Page{output, tabwriter.NewWriter(output, 0, 0, 2, ' ', 0)}
	r.Print(p)
	return errors.Join(p.table.Flush(), output.Flush())
}

// escapedJSON has the same meaning, and no character that a terminal would obey. The encoder sees to those of ASCII.
func escapedJSON(text []byte) []byte {
	escaped := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if r < unicode.MaxASCII || unicode.IsGraphic(r) {
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, half := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, half)
		}
	}
	return escaped
}

// Page is the only way to print text, so that nothing from an ad can move the cursor or forge a line.
type Page struct {
	output io.Writer
	table  *tabwriter.Writer
}

// Verbatim is for a report that is all one text, and none of it from an ad.
func (p *Page) Verbatim(text string) { fmt.Fprint(p.output, text) }

// Line prints one line. An error of the output comes back from Flush.
func (p *Page) Line(parts ...string) { fmt.Fprintln(p.table, Plain(strings.Join(parts, ""))) }

// Row prints an indented line of a table.
func (p *Page) Row(cells ...string) {
	for i, cell := range cells {
		cells[i] = Plain(cell)
	}
	fmt.Fprintln(p.table, strings.TrimRight("  "+strings.Join(cells, "\t"), "\t"))
}

// Heading prints a line after an empty one.
func (p *Page) Heading(parts ...string) {
	p.Line()
	p.Line(parts...)
}

// List prints nothing if there are no items.
func (p *Page) List(title string, items []string) {
	if len(items) > 0 {
		p.Heading(title)
	}
	for _, item := range items {
		p.Line("  - ", item)
	}
}

// Plain writes as an escape each character that a terminal would obey, or not show.
func Plain(s string) string {
	var plain strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) && r != utf8.RuneError {
			plain.WriteRune(r)
		} else {
			plain.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return plain.String()
}

// Abridged cuts the middle out of each line of a message that is too long to read, as when it quotes a huge value.
// The start says where the fault is, and the end what to do.
func Abridged(message string) string {
	const longest, kept = 1000, 250
	lines := strings.Split(message, "\n")
	for i, line := range lines {
		if len(line) > longest {
			cut := fmt.Sprintf("%s[%d bytes left out]%s", line[:kept], len(line)-2*kept, line[len(line)-kept:])
			lines[i] = strings.ToValidUTF8(cut, "")
		}
	}
	return strings.Join(lines, "\n")
}

// PlainWriter passes each line that is written to it through Plain.
type PlainWriter struct{ io.Writer }

func (w PlainWriter) Write(text []byte) (int, error) {
	lines := strings.Split(string(text), "\n")
	for i, line := range lines {
		lines[i] = Plain(line)
	}
	_, err := io.WriteString(w.Writer, strings.Join(lines, "\n"))
	return len(text), err
}

const shownRows = 40

// Rows prints the first rows of a table, or all of them.
func Rows[T any](p *Page, all bool, items []T, show func(i int, item T)) {
	for i, item := range items {
		if i == shownRows && !all {
			p.Line("  ... and ", strconv.Itoa(len(items)-i), " more; --all lists them")
			return
		}
		show(i, item)
	}
}

// NonNil makes JSON print [] for nothing.
func NonNil[T any](items []T) []T { return append([]T{}, items...) }
