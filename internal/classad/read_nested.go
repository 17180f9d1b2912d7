package classad

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
)

// nestedForm is the punctuation of one of the two bracketed forms, which mirror each other.
type nestedForm struct {
	syntax                     Syntax
	adEnd, listEnd             byte
	afterName, afterAttributes byte
}

var (
	newForm  = nestedForm{NewSyntax, ']', '}', '=', ';'}
	jsonForm = nestedForm{jsonSyntax, '}', ']', ':', ','}
)

type nestedState struct {
	listEnd byte // 0 outside a list of ads
}

// window returns the buffered input, which is empty only with an error.
func (r *Reader) window() ([]byte, error) {
	if _, err := r.input.Peek(1); errors.Is(err, io.EOF) {
		return nil, io.EOF
	} else if err != nil {
		return nil, r.failed(err)
	}
	return r.input.Peek(r.input.Buffered())
}

// peekVisible skips white space and returns the byte that follows.
func (r *Reader) peekVisible() (byte, error) {
	for {
		window, err := r.window()
		if err != nil {
			return 0, err
		}
		for i, c := range window {
			if !isSpace(c) {
				r.skip(i)
				return c, r.passOver(i + 1)
			}
			if c == '\n' {
				r.line++
			}
		}
		r.skip(len(window))
		if err := r.passOver(len(window)); err != nil {
			return 0, err
		}
	}
}

func (r *Reader) cutOff(err error) error {
	if errors.Is(err, io.EOF) {
		return r.fail("the file is cut off before its closing bracket")
	}
	return err
}

func (r *Reader) readNested() (*Ad, error) {
	for {
		c, err := r.peekVisible()
		switch {
		case err != nil && r.nested.listEnd == 0:
			return nil, err
		case err != nil:
			return nil, r.cutOff(err)
		case c == ',':
			r.skip(1)
		case c == r.nested.listEnd && c != 0:
			r.skip(1)
			r.nested.listEnd = 0
		case c == '[' || c == '{':
			if form, isAd, err := r.open(c); err != nil {
				return nil, err
			} else if isAd {
				return r.readAttributes(form)
			}
		default:
			if err := r.skipBanner(); err != nil {
				return nil, err
			}
		}
	}
}

// open reads a bracket, which starts an ad in one form and a list of ads in the other.
func (r *Reader) open(bracket byte) (form nestedForm, isAd bool, err error) {
	adForm := newForm
	listForm := jsonForm
	inner := byte('{')
	if bracket == '{' {
		adForm = jsonForm
		listForm = newForm
		inner = '['
	}
	r.skip(1)
	r.builder.line = r.line
	next, err := r.peekVisible()
	if err != nil {
		return form, false, r.cutOff(err)
	}
	if r.nested.listEnd == 0 && (next == inner || next == listForm.listEnd || next == '-') {
		r.nested.listEnd = listForm.listEnd
		return form, false, nil
	}
	return adForm, true, nil
}

func (r *Reader) skipBanner() error {
	if mark, _ := r.input.Peek(len(byteOrderMark)); string(mark) == byteOrderMark {
		r.skip(len(mark))
		return nil
	}
	line, err := r.readLine()
	if err == nil && !isBanner(line) {
		r.line--
		return r.fail(fmt.Sprintf("expected an ad but found %.60q", trimBytes(line)))
	}
	return cmp.Or(err, r.passOver(len(line)))
}

func (r *Reader) readAttributes(form nestedForm) (*Ad, error) {
	for {
		r.repeat(r.line, form.syntax)
		line := r.line
		whole, err := r.scanAttribute(form)
		if err := cmp.Or(err, r.checkRefused()); err != nil {
			return nil, r.cutOff(err)
		}
		last := whole[len(whole)-1] == form.adEnd
		if text := trimBytes(whole[:len(whole)-1]); len(text) > 0 {
			indent := whole[:bytes.IndexByte(whole, text[0])]
			if added := r.addAttribute(line+bytes.Count(indent, []byte("\n")), text, form); !last {
				added.remember(whole, r.line-line)
			}
		} else if err := r.passOver(len(whole)); err != nil {
			return nil, err
		}
		if last {
			return r.finish()
		}
	}
}

// addAttribute returns the column of an attribute with an ordinary name and a good value, or else nil.
func (r *Reader) addAttribute(line int, text []byte, form nestedForm) *column {
	name, value, found := bytes.Cut(text, []byte{form.afterName})
	name = trimBytes(name)
	if form.syntax == jsonSyntax {
		found = found && len(name) > 2 && name[0] == '"' && name[len(name)-1] == '"'
		name = bytes.Trim(name, `"`)
	}
	if c := r.builder.previous().next; found && (c != nil && c.spelling == string(name) || IsIdentifier(string(name))) {
		return r.builder.add(line, name, trimBytes(value), form.syntax)
	}
	// A name that needs quoting is rare enough to leave to the parser.
	opener := map[Syntax]string{NewSyntax: "[", jsonSyntax: "{"}[form.syntax]
	root, err := parse(opener+string(text)+string(form.adEnd), form.syntax)
	parsed, ok := root.(*record)
	if err != nil || !ok {
		r.builder.reject(line, fmt.Sprintf("expected a name and a value but found %.60q", text), false)
		return nil
	}
	for _, a := range parsed.ad.Attributes() {
		r.builder.add(line, []byte(a.Name), []byte(a.Expr.String()), NewSyntax)
	}
	return nil
}

// attributeScanner finds the end of "name = value" in text that arrives in pieces.
type attributeScanner struct {
	form            nestedForm
	depth, lines    int
	quote, previous byte
	comment         byte // '/' or '*' inside that kind of comment
}

var ordinaryBytes = func() (ordinary [256]bool) {
	for c := range ordinary {
		ordinary[c] = bytes.IndexByte([]byte("\"'\\\n[]{}(),;/*"), byte(c)) < 0
	}
	return ordinary
}()

// scan returns the index of the byte that ends the attribute, or -1.
func (s *attributeScanner) scan(text []byte) int {
	for i, c := range text {
		previous := s.previous
		s.previous = c
		if ordinaryBytes[c] {
			continue
		}
		if c == '\n' {
			s.lines++
		}
		switch {
		case s.comment != 0:
			s.inComment(previous, c)
		case s.quote != 0 && previous == '\\':
			s.previous = 0
		case s.quote != 0:
			if c == s.quote {
				s.quote = 0
			}
		case c == '"' || c == '\'':
			s.quote = c
		case previous == '/' && (c == '/' || c == '*'):
			s.comment = c
			s.previous = 0
		case s.depth <= 0 && (c == s.form.afterAttributes || c == s.form.adEnd):
			return i
		default:
			s.nest(c)
		}
	}
	return -1
}

func (s *attributeScanner) nest(c byte) {
	switch {
	case c == '[' || c == '{' || c == '(' && s.form.syntax == NewSyntax:
		s.depth++
	case c == ']' || c == '}' || c == ')' && s.form.syntax == NewSyntax:
		s.depth--
	}
}

func (s *attributeScanner) inComment(previous, c byte) {
	if s.comment == '/' && c == '\n' || s.comment == '*' && previous == '*' && c == '/' {
		s.comment = 0
		s.previous = 0
	}
}

// scanAttribute returns the text of one attribute, with the byte that ends it. It is valid until the next read.
func (r *Reader) scanAttribute(form nestedForm) (text []byte, err error) {
	scanner := attributeScanner{form: form}
	r.buffer = r.buffer[:0]
	for size := 0; ; {
		window, err := r.window()
		if err != nil {
			r.line += scanner.lines
			return nil, err
		}
		end := scanner.scan(window)
		if end < 0 {
			if err := r.keep(window, &size); err != nil {
				return nil, err
			}
			r.skip(len(window))
			continue
		}
		r.line += scanner.lines
		r.skip(end + 1)
		text = window[:end+1]
		if len(r.buffer) > 0 {
			text = append(r.buffer, text...)
		}
		return text, nil
	}
}
