package classad

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
)

// fewestDumpedAttributes tells a tool's ads from ones written by hand, which need not end in a blank line.
const fewestDumpedAttributes = 40

type longState struct {
	first, previous *Ad
	unfinishedLine  bool
}

func (r *Reader) readLine() ([]byte, error) {
	line, err := r.input.ReadSlice('\n')
	r.line++
	if errors.Is(err, bufio.ErrBufferFull) {
		r.buffer = append(r.buffer[:0], line...)
		for size := len(line); errors.Is(err, bufio.ErrBufferFull); {
			line, err = r.input.ReadSlice('\n')
			if !errors.Is(err, bufio.ErrBufferFull) {
				r.buffer = append(r.buffer, line...)
			} else if err := r.keep(line, &size); err != nil {
				return nil, err
			}
		}
		line = r.buffer
	}
	switch {
	case err == nil:
		return line, nil
	case !errors.Is(err, io.EOF):
		return nil, r.failed(err)
	case len(line) == 0:
		r.line--
		return nil, io.EOF
	}
	r.long.unfinishedLine = true
	return line, nil
}

func trimBytes(b []byte) []byte {
	for len(b) > 0 && isSpace(b[0]) {
		b = b[1:]
	}
	for len(b) > 0 && isSpace(b[len(b)-1]) {
		b = b[:len(b)-1]
	}
	return b
}

func (r *Reader) readLong() (*Ad, error) {
	for {
		r.repeat(r.line+1, OldSyntax)
		whole, err := r.readLine()
		if err != nil {
			if errors.Is(err, io.EOF) && !r.builder.empty() {
				return r.finishLast()
			}
			return nil, err
		}
		if err := r.checkRefused(); err != nil {
			return nil, err
		}
		line := trimBytes(whole)
		if r.addExpected(whole, line) {
			continue
		}
		line = bytes.TrimPrefix(line, []byte(byteOrderMark))
		if len(line) > 0 && !isBanner(line) {
			if err := r.addLine(line); err != nil {
				return nil, err
			}
			continue
		}
		if err := r.passOver(len(whole)); err != nil {
			return nil, err
		}
		if isComment := len(line) > 0 && line[0] == '#'; !isComment && !r.builder.empty() {
			return r.finishLong()
		}
	}
}

// finishLong ends an ad at its separator, which is where a large dump can be handed to other cores.
func (r *Reader) finishLong() (*Ad, error) {
	ad, err := r.finish()
	r.long.previous = ad
	r.long.first = cmp.Or(r.long.first, ad)
	if r.line > parallelAfterLines && r.parallel == nil && !r.isLane {
		r.goParallel()
	}
	return ad, err
}

// addExpected is a fast path: nearly every line starts with the name that came at this point in the ad before.
func (r *Reader) addExpected(whole, line []byte) bool {
	expected := r.builder.previous().next
	if expected == nil {
		return false
	}
	nameEnd := len(expected.spelling)
	valueStart := nameEnd + len(equals)
	if len(line) <= valueStart || string(line[:nameEnd]) != expected.spelling ||
		string(line[nameEnd:valueStart]) != equals {
		return false
	}
	added := r.builder.add(r.line, line[:nameEnd], line[valueStart:], OldSyntax)
	if !r.long.unfinishedLine {
		added.remember(whole, 1)
	}
	return true
}

func (r *Reader) addLine(line []byte) error {
	if r.line == 1 && r.long.unfinishedLine && bytes.ContainsRune(line, '\r') {
		return r.fail("its lines end in a carriage return alone; save it with line feeds")
	}
	name, value, found := bytes.Cut(line, []byte("="))
	name = trimBytes(name)
	if found && IsIdentifier(string(name)) {
		r.builder.add(r.line, name, trimBytes(value), OldSyntax)
		return nil
	}
	if r.long.unfinishedLine && !r.builder.empty() {
		return r.fail("the file is cut off in the middle of a line")
	}
	return r.fail(fmt.Sprintf("expected NAME = VALUE but found %.60q", line))
}

// finishLast ends an ad that no blank line follows, which is how a dump looks when it is cut off.
func (r *Reader) finishLast() (*Ad, error) {
	if fault := r.builder.fault; fault != nil && fault.Line == r.line && r.long.unfinishedLine && !fault.OverLimit {
		return nil, r.fail("the file seems cut off: " + fault.Cause)
	}
	ad, err := r.finish()
	previous := r.long.previous
	if err != nil || previous == nil || !r.long.unfinishedLine && len(previous.layout.fields) < fewestDumpedAttributes {
		return ad, err
	}
	for _, f := range slices.Backward(previous.layout.fields) {
		if r.long.first.Lookup(f.name) == nil {
			continue
		}
		if ad.Lookup(f.name) == nil {
			return nil, r.fail("the file is cut off: its last ad stops before " + f.spelling +
				" (if that ad is whole, end it with a blank line)")
		}
		break
	}
	return ad, nil
}
