// Package problemfile reads and writes the JSON of "solve", in which everything has a name.
package problemfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Document is a problem as its file spells it. docs/solver.md describes the keys.
type Document struct {
	Description   json.RawMessage               `json:"description,omitempty"`
	Expect        json.RawMessage               `json:"expect,omitempty"`
	Assignment    map[string][]string           `json:"assignment"`
	ContainerName string                        `json:"containerName,omitempty"`
	Scopes        map[string]map[string]string  `json:"scopes,omitempty"`
	Partitions    map[string]map[string]string  `json:"partitions,omitempty"`
	Dimensions    map[string]map[string]float64 `json:"dimensions,omitempty"`
	Capacities    []Capacity                    `json:"capacities,omitempty"`
	Constraints   []Rule                        `json:"constraints,omitempty"`
	Goals         []Rule                        `json:"goals,omitempty"`
	MoveCost      map[string]float64            `json:"moveCost,omitempty"`
	Pinned        []string                      `json:"pinned,omitempty"`
	Eligible      map[string][]string           `json:"eligible,omitempty"`
}

// Capacity bounds each container's total load.
type Capacity struct {
	Dimension string             `json:"dimension,omitempty"`
	Bound     string             `json:"bound,omitempty"`
	Limit     *float64           `json:"limit,omitempty"`
	Limits    map[string]float64 `json:"limits,omitempty"`
}

// Rule is a constraint or a goal.
type Rule struct {
	Name            string   `json:"name,omitempty"`
	Scope           string   `json:"scope"`
	PartitionName   string   `json:"partitionName"`
	Dimension       string   `json:"dimension,omitempty"`
	Limit           Limit    `json:"limit"`
	LimitRelativeTo string   `json:"limitRelativeTo,omitempty"`
	Bound           string   `json:"bound,omitempty"`
	ZeroAllowed     bool     `json:"zeroAllowed,omitempty"`
	Definition      string   `json:"definition,omitempty"`
	Filter          Filter   `json:"filter,omitzero"`
	Weight          *float64 `json:"weight,omitempty"`
	Squares         bool     `json:"squares,omitempty"`
}

// Limit gives each pair of a rule its number.
type Limit struct {
	Type                   string                        `json:"type,omitempty"`
	GlobalLimit            *float64                      `json:"globalLimit,omitempty"`
	ScopeItemLimits        map[string]float64            `json:"scopeItemLimits,omitempty"`
	GroupLimits            map[string]float64            `json:"groupLimits,omitempty"`
	ScopeItemToGroupLimits map[string]map[string]float64 `json:"scopeItemToGroupLimits,omitempty"`
}

// Filter picks the items that a rule scores.
type Filter struct {
	ItemsWhitelist []string `json:"itemsWhitelist,omitzero"` // nil is all, and empty is none
	ItemsBlacklist []string `json:"itemsBlacklist,omitempty"`
}

// Read parses and checks a problem. Its errors name file, line and cause.
func Read(file string, data []byte) (*Named, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if bytes.Contains(data, []byte("null")) {
		if path, offset := firstNullNumber(json.NewDecoder(bytes.NewReader(data)), nil, 0); path != nil {
			const format = "%s:%d: %s is null; give a number, or leave it out"
			return nil, fmt.Errorf(format, file, lineAt(data, offset), strings.Join(path, "."))
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	var document Document
	err = decoder.Decode(&document)
	if end := int(decoder.InputOffset()); err == nil && len(bytes.TrimSpace(data[end:])) > 0 {
		return nil, fmt.Errorf("%s:%d: there is more after the problem's closing brace", file, lineAt(data, end))
	}
	if err == nil {
		err = repeatedContainer(data, &document)
	}
	var named *Named
	if err == nil {
		named, err = document.Index()
	}
	if err != nil {
		offset, cause := explain(data, err)
		return nil, fmt.Errorf("%s:%d: %s", file, lineAt(data, offset), cause)
	}
	return named, nil
}

// repeatedContainer catches a container listed twice, whose first objects a map would silently lose.
func repeatedContainer(data []byte, d *Document) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	var skipped json.RawMessage
	for key, err := decoder.Token(); err == nil; key, err = decoder.Token() {
		if name, _ := key.(string); strings.EqualFold(name, "assignment") {
			break
		} else if key != json.Delim('{') && decoder.Decode(&skipped) != nil {
			break
		}
	}
	seen := make(map[json.Token]bool, len(d.Assignment))
	for _, err := decoder.Token(); err == nil && decoder.More(); err = decoder.Decode(&skipped) {
		key, _ := decoder.Token() // the document has been decoded once already
		if name, _ := key.(string); seen[key] {
			return &fault{fmt.Sprintf("assignment lists the container %q twice", name), []string{"assignment", name, name}}
		}
		seen[key] = true
	}
	return nil
}

// fault is a mistake in a document, with the keys and strings that lead to it in the file.
type fault struct {
	cause string
	path  []string
}

func (f *fault) Error() string { return f.cause }

func (f *fault) offset(data []byte) (offset int) {
	for _, name := range f.path {
		if i := bytes.Index(data[offset:], []byte(strconv.Quote(name))); i >= 0 {
			offset += i + 1
		}
	}
	return offset
}

var lastKeyAndWord = regexp.MustCompile(`"([^"]*)"\s*:\s*(-?[A-Za-z]+)$`)

func explain(data []byte, err error) (offset int, cause string) {
	var syntax *json.SyntaxError
	var mistyped *json.UnmarshalTypeError
	var f *fault
	switch {
	case errors.As(err, &f):
		return f.offset(data), f.cause
	case errors.As(err, &syntax):
		offset = min(int(syntax.Offset), len(data))
		end := len(data) - len(bytes.TrimLeft(data[offset:], "NaInfity"))
		if m := lastKeyAndWord.FindSubmatch(data[max(offset-300, 0):end]); m != nil {
			return offset, fmt.Sprintf("%q is %s, which is not a JSON number", m[1], m[2])
		}
		return offset, syntax.Error()
	case errors.As(err, &mistyped):
		return int(
				mistyped.Offset,
			), fmt.Sprintf(
				"%s cannot be this %s",
				cmp.Or(mistyped.Field, "the problem"),
				mistyped.Value,
			)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return len(data), "the file is empty or cut off"
	}
	if key, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return max(bytes.Index(data, []byte(key)), 0), "unknown key " + key
	}
	return 0, err.Error()
}

func lineAt(data []byte, offset int) int {
	return 1 + bytes.Count(data[:min(offset, len(data))], []byte("\n"))
}
