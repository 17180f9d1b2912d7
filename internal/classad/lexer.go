package classad

import (
	"fmt"
	"strconv"
	"strings"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	literalToken
	nameToken
	operatorToken
	elvisToken
	punctuationToken
)

type token struct {
	kind   tokenKind
	op     operator
	offset int
	text   string // a name without its quotes; otherwise as written
	value  Value
}

// lexer yields only end tokens after its first error, so the parser need not check at every step.
type lexer struct {
	source string
	syntax Syntax
	at     int
	token  token
	err    *SyntaxError
}

func (l *lexer) fail(offset int, cause string) {
	if l.err == nil {
		l.err = &SyntaxError{Offset: offset, Cause: cause}
	}
	l.at = len(l.source)
	l.token = token{offset: offset}
}

func (l *lexer) peek(ahead int) byte {
	if l.at+ahead < len(l.source) {
		return l.source[l.at+ahead]
	}
	return 0
}

func (l *lexer) skipWhile(accept func(byte) bool) {
	for l.at < len(l.source) && accept(l.source[l.at]) {
		l.at++
	}
}

func (l *lexer) skipBlanks() {
	for {
		l.skipWhile(isSpace)
		switch rest := l.source[l.at:]; {
		case strings.HasPrefix(rest, "//"):
			l.skipWhile(func(c byte) bool { return c != '\n' })
		case strings.HasPrefix(rest, "/*"):
			length := strings.Index(rest[2:], "*/")
			if length < 0 {
				l.fail(l.at, "a comment is not closed")
				return
			}
			l.at += length + 4
		default:
			return
		}
	}
}

func (l *lexer) advance() {
	afterOperand := l.token.kind == literalToken || l.token.kind == nameToken ||
		l.token.kind == punctuationToken &&
			strings.Contains(")]}", l.token.text) //nolint:gocritic // the token is looked for among the brackets
	l.skipBlanks()
	l.token = token{offset: l.at}
	switch c := l.peek(0); {
	case l.at == len(l.source):
	case isDigit(c), c == '.' && isDigit(l.peek(1)), c == '-' && isDigit(l.peek(1)) && !afterOperand:
		l.number()
	case isNameStart(c):
		l.word()
	case c == '"':
		l.stringLiteral()
	case c == '\'':
		if name := l.quoted(); l.err == nil {
			l.token.kind = nameToken
			l.token.text = name
		}
	default:
		l.symbol()
	}
}

func (l *lexer) number() {
	start := l.at
	if l.peek(0) == '-' {
		l.at++
	}
	leadingZero := l.peek(0) == '0' && isDigit(l.peek(1))
	l.skipWhile(isDigit)
	whole := l.at
	if l.peek(0) == '.' {
		l.at++
		l.skipWhile(isDigit)
	}
	if l.peek(0)|0x20 == 'e' && isDigit(l.source[l.at-1]) {
		l.at++
		if l.peek(0) == '+' || l.peek(0) == '-' {
			l.at++
		}
		l.skipWhile(isDigit)
	}
	text := l.source[start:l.at]
	l.token.kind = literalToken
	l.token.text = text
	switch {
	case !isDigit(text[len(text)-1]) || leadingZero && l.at == whole:
		l.fail(start, fmt.Sprintf("%q is not a number", text))
	case l.at == whole:
		i, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			i = 0 // what HTCondor makes of an integer that is too large
		}
		l.token.value = IntValue(i)
	default:
		f, _ := strconv.ParseFloat(text, 64) // out of range is infinite
		l.token.value = RealValue(f)
	}
}

func (l *lexer) word() {
	start := l.at
	l.skipWhile(isNamePart)
	l.token = keyword(l.source[start:l.at])
	l.token.offset = start
}

func keyword(text string) token {
	is := func(word string) bool { return len(text) == len(word) && compareFolded(text, word) == 0 }
	switch {
	case is("true"), is("false"):
		return token{kind: literalToken, text: text, value: BoolValue(is("true"))}
	case is("undefined"):
		return token{kind: literalToken, text: text}
	case is("error"):
		return token{kind: literalToken, text: text, value: errorValue}
	case is("is"):
		return token{kind: operatorToken, text: text, op: opIs}
	case is("isnt"):
		return token{kind: operatorToken, text: text, op: opIsnt}
	}
	return token{kind: nameToken, text: text}
}

func (l *lexer) symbol() {
	rest := l.source[l.at:]
	for op, o := range operators {
		if len(o.spelling) > len(l.token.text) && strings.HasPrefix(rest, o.spelling) {
			l.token.kind = operatorToken
			l.token.op = operator(op)
			l.token.text = o.spelling
		}
	}
	switch {
	case l.token.kind == operatorToken:
	case strings.HasPrefix(rest, "?:"):
		l.token.kind = elvisToken
		l.token.text = "?:"
	case strings.IndexByte("()[]{},;.?:=", rest[0]) >= 0:
		l.token.kind = punctuationToken
		l.token.text = rest[:1]
	default:
		l.fail(l.at, fmt.Sprintf("unexpected %q", rest[:1]))
	}
	l.at += len(l.token.text)
}

func (l *lexer) stringLiteral() {
	start := l.at
	var text string
	if l.syntax == OldSyntax {
		text = l.oldString()
	} else {
		// Adjacent literals are one string, as in C.
		var joined strings.Builder
		for l.peek(0) == '"' {
			joined.WriteString(l.quoted())
			l.skipWhile(isSpace)
		}
		text = joined.String()
	}
	if l.err == nil {
		l.token = token{kind: literalToken, offset: start, text: l.source[start:l.at], value: StringValue(text)}
	}
}

// oldString takes \" for a quote, unless the expression ends there: "C:\dir\" is a whole string.
func (l *lexer) oldString() string {
	start := l.at
	for l.at++; l.at < len(l.source); l.at++ {
		if l.source[l.at] == 0 {
			l.fail(start, "a string holds a zero byte")
		} else if l.source[l.at] == '"' && (l.source[l.at-1] != '\\' || strings.TrimLeft(l.source[l.at+1:], spaces) == "") {
			l.at++
			return strings.ReplaceAll(l.source[start+1:l.at-1], `\"`, `"`)
		}
	}
	l.fail(start, "a string is not closed")
	return ""
}

const (
	escapeLetters = "abfnrtv"
	escapedBytes  = "\a\b\f\n\r\t\v"
)

func (l *lexer) quoted() string {
	start := l.at
	quote := l.source[l.at]
	var text []byte
	for l.at++; l.at < len(l.source); {
		c := l.source[l.at]
		l.at++
		if c == quote {
			return string(text)
		}
		if c == '\\' && l.at < len(l.source) {
			c = l.escape()
		}
		if c == 0 {
			l.fail(start, "a string holds a zero byte")
		}
		text = append(text, c)
	}
	l.fail(start, "a string is not closed")
	return ""
}

func (l *lexer) escape() byte {
	isOctal := func(c byte) bool { return '0' <= c && c <= '7' }
	c := l.source[l.at]
	l.at++
	if i := strings.IndexByte(escapeLetters, c); i >= 0 {
		return escapedBytes[i]
	}
	if !isOctal(c) {
		return c
	}
	code := c - '0'
	more := 2
	if c > '3' {
		more = 1
	}
	for ; more > 0 && isOctal(l.peek(0)); more-- {
		code = code<<3 | (l.peek(0) - '0')
		l.at++
	}
	return code
}
