package classad

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadError says where and why a file of ads is wrong.
type ReadError struct {
	File  string
	Line  int
	Cause string
	// Ad is set if the fault is confined to one ad, so that reading can go on. It has that ad's good attributes.
	Ad *Ad
	// OverLimit is true if the ad passes one of our limits, and so may be just as HTCondor has it.
	OverLimit bool
}

func (e *ReadError) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause) }

// Reader streams the ads of a -long, -long:new, -json or -xml dump, or of a history file.
type Reader struct {
	input   *bufio.Reader
	file    string
	line    int
	builder builder
	read    func() (*Ad, error)
	buffer  []byte
	long    longState
	nested  nestedState
	tally   tally

	parallel *parallelState // nil until a dump proves to be large
	skimming *Skimming      // nil if every attribute is wanted
	isLane   bool           // it reads blocks for another reader, which counts the ads
}

// NewReader reads UTF-8, or UTF-16 with a byte order mark, and names file in its errors.
func NewReader(input io.Reader, file string) *Reader {
	const bufferBytes = 256 << 10
	text := transform.NewReader(bufio.NewReaderSize(input, bufferBytes), unicode.BOMOverride(transform.Nop))
	return &Reader{input: bufio.NewReaderSize(text, bufferBytes), file: file, builder: newBuilder()}
}

// Next returns the next ad, or io.EOF.
func (r *Reader) Next() (*Ad, error) {
	if r.read == nil {
		if err := r.detectFormat(); err != nil {
			return nil, err
		}
	}
	return r.read()
}

// ReadAll returns every ad of input, or the first error.
func ReadAll(input io.Reader, file string) ([]*Ad, error) {
	var ads []*Ad
	for r := NewReader(input, file); ; {
		ad, err := r.Next()
		if errors.Is(err, io.EOF) {
			return ads, nil
		}
		if err != nil {
			return nil, err
		}
		ads = append(ads, ad)
	}
}

func (r *Reader) fail(cause string) *ReadError {
	return &ReadError{File: r.file, Line: max(r.line, 1), Cause: cause}
}

// failed reports an error of the input itself, such as a damaged archive.
func (r *Reader) failed(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return r.fail("the file is cut off")
	}
	return fmt.Errorf("%s: %w", r.file, err)
}

// byteOrderMark turns up between the ads of dumps that were joined with cat.
const byteOrderMark = "\xef\xbb\xbf"

func (r *Reader) detectFormat() error {
	head, err := r.input.Peek(r.input.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return r.failed(err)
	}
	if bytes.IndexByte(head[:min(len(head), 64)], 0) >= 0 {
		return r.fail("this is not a file of ClassAds in UTF-8 text")
	}
	r.read = r.readLong
	for line := range bytes.Lines(head) {
		line = bytes.TrimSpace(line)
		switch {
		case len(line) == 0 || isBanner(line):
			continue
		case line[0] == '[' || line[0] == '{':
			r.read = r.readNested
			r.line = 1
		case line[0] == '<':
			r.read = r.xmlReader()
		}
		break
	}
	return nil
}

// isBanner recognises the lines that HTCondor's tools, and people, put between ads.
func isBanner(line []byte) bool {
	if len(line) > 1 && line[0] == line[1] && bytes.IndexByte([]byte("-*=/"), line[0]) >= 0 {
		return true
	}
	return line[0] == '#' || bytes.HasPrefix(line, []byte("All queues are empty")) ||
		bytes.HasPrefix(line, []byte("Total for "))
}

func (r *Reader) skip(n int) {
	_, _ = r.input.Discard(n) // cannot fail within what is buffered
}

// repeat passes over the buffered attributes that are as they were in the last ad to have them.
func (r *Reader) repeat(line int, syntax Syntax) {
	window, _ := r.input.Peek(r.input.Buffered())
	size, lines := r.builder.repeat(line, window, syntax)
	r.line += lines
	r.skip(size)
}

// keep adds a piece of a long attribute to the buffer, as far as any use is made of it.
// One too long to pass over fails.
func (r *Reader) keep(piece []byte, size *int) error {
	*size += len(piece)
	if *size > maxSkippedBytes {
		return r.fail(fmt.Sprintf("the line or value is longer than %d MiB", maxSkippedBytes>>20))
	}
	if len(r.buffer) <= maxAdBytes {
		r.buffer = append(r.buffer, piece...)
	}
	return nil
}

// finish ends the ad in hand.
func (r *Reader) finish() (*Ad, error) {
	ad, fault := r.builder.finish()
	if err := r.count(ad); err != nil {
		return nil, err
	}
	if fault != nil {
		fault.File = r.file
		fault.Ad = ad
		return nil, fault
	}
	return ad, nil
}

// Subject names the ad that a fault is confined to, as far as its good attributes allow.
func (e *ReadError) Subject() string {
	for _, name := range []string{"GlobalJobId", "Name"} {
		if text, ok := (Context{My: e.Ad}).Attr(NameOf(name)).Text(); ok {
			return text
		}
	}
	return fmt.Sprintf("%s:%d", e.File, e.Line)
}
