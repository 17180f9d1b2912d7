package classad

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// HTCondor writes what JSON cannot hold as a string between these marks. The escaped slashes tell it
// from an ordinary string with the same letters.
const (
	jsonExprOpen  = `"\/Expr(`
	jsonExprClose = `)\/"`
)

func parseJSON(source string) (node, error) { return parseJSONAt(source, 0) }

func parseJSONAt(source string, depth int) (node, error) {
	switch {
	case source == "":
		return nil, errors.New("it is empty")
	case depth > maxNesting:
		return nil, &SyntaxError{Cause: fmt.Sprintf("it nests more than %d deep", maxNesting), OverLimit: true}
	case source == "null":
		return &literal{undefinedValue}, nil
	case source[0] == '"':
		return parseJSONString(source)
	case source[0] == '[' || source[0] == '{':
		return parseJSONContainer(source, depth)
	}
	root, err := parse(source, NewSyntax)
	if _, ok := root.(*literal); !ok && err == nil {
		return nil, fmt.Errorf("%.40q is not JSON", source)
	}
	return root, err
}

func parseJSONString(source string) (node, error) {
	text, err := unquoteJSON(source)
	if err != nil {
		return nil, err
	}
	if strings.IndexByte(text, 0) >= 0 {
		return nil, errors.New("a string holds a zero byte")
	}
	if strings.HasPrefix(source, jsonExprOpen) && strings.HasSuffix(source, jsonExprClose) {
		return parse(text[len("/Expr("):len(text)-len(")/")], NewSyntax)
	}
	return &literal{StringValue(text)}, nil
}

// unquoteJSON keeps bytes that are not UTF-8, which encoding/json would replace.
func unquoteJSON(source string) (string, error) {
	if len(source) > 1 && strings.IndexAny(source[1:], "\"\\") == len(source)-2 && source[len(source)-1] == '"' {
		return source[1 : len(source)-1], nil
	}
	binary := !utf8.ValidString(source)
	if binary {
		source = widen(source)
	}
	var text string
	if err := json.Unmarshal([]byte(source), &text); err != nil || !binary {
		return text, err
	}
	var raw []byte
	for _, r := range text {
		raw = append(raw, byte(r))
	}
	return string(raw), nil
}

func parseJSONContainer(source string, depth int) (node, error) {
	if !json.Valid([]byte(source)) {
		return nil, fmt.Errorf("%.40q is not JSON", source)
	}
	decoder := json.NewDecoder(strings.NewReader(source))
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	var items []node
	var attributes []Attribute
	for decoder.More() {
		var name string
		if source[0] == '{' {
			key, err := decoder.Token()
			if err != nil {
				return nil, err
			}
			name, _ = key.(string)
		}
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return nil, err
		}
		item, err := parseJSONAt(string(raw), depth+1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
		attributes = append(attributes, Attribute{name, exprOf(item)})
	}
	if source[0] == '{' {
		return &record{NewAd(attributes...)}, nil
	}
	return &list{items}, nil
}

// WriteJSON writes ads as -json does, one attribute a line. Unlike -long, that form can hold any string.
// It leaves out the attributes that omit is true for, if that is not nil.
func WriteJSON(w io.Writer, ads []*Ad, omit func(Name) bool) error {
	// Most lines are as they were in the ad before.
	type line struct {
		spelling, key, text string
		expr                *Expr
		omitted             bool
	}
	out := bufio.NewWriterSize(w, 256<<10)
	lines := map[Name]*line{}
	fmt.Fprint(out, "[")
	for i, ad := range ads {
		if i > 0 {
			fmt.Fprint(out, "\n,")
		}
		fmt.Fprint(out, "\n{")
		skipped := len(",") // before the first
		for name, a := range ad.Attributes() {
			l := lines[name]
			if l == nil || l.spelling != a.Name {
				l = &line{spelling: a.Name, key: ",\n  " + quoteJSON(a.Name) + ": ", omitted: omit != nil && omit(name)}
				lines[name] = l
			}
			if l.omitted {
				continue
			}
			if l.expr != a.Expr {
				l.expr = a.Expr
				l.text = l.key + a.Expr.json()
			}
			_, _ = out.WriteString(l.text[skipped:]) // Flush reports it
			skipped = 0
		}
		fmt.Fprint(out, "\n}")
	}
	fmt.Fprint(out, "\n]\n")
	return out.Flush()
}

func (e *Expr) json() string {
	if f := e.formula; f != nil && f.syntax == jsonSyntax && !strings.Contains(f.source, "\n") {
		return f.source
	}
	switch v, constant := e.Constant(); {
	case !constant:
	case v.kind == Undefined:
		return "null"
	case v.kind == Boolean, v.kind == Integer:
		return v.String()
	case v.kind == Real && !math.IsInf(v.real(), 0) && !math.IsNaN(v.real()):
		text := strconv.FormatFloat(v.real(), 'g', -1, 64)
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		return text
	case v.kind == String && utf8.ValidString(v.text()):
		return quoteJSON(v.text())
	}
	quoted := quoteJSON(e.String())
	return jsonExprOpen + quoted[1:len(quoted)-1] + jsonExprClose
}

func quoteJSON(s string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // a string always encodes
	return strings.TrimSuffix(quoted.String(), "\n")
}
