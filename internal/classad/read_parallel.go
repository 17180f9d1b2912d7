package classad

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"runtime"
	"slices"
)

const (
	// parallelAfterLines keeps a small dump on one core, where its ads share the most.
	parallelAfterLines = 20_000
	blockBytes         = 512 << 10
	// maxLanes is low since each keeps its own copy of the values that ads share.
	maxLanes = 4
)

// lane parses one block of a -long dump at a time, beside other lanes. It does no I/O, so nothing is left running on
// a file that the caller has closed.
type lane struct {
	reader  *Reader
	skimmer *skimmer // nil if every attribute is wanted
	block   []byte
	parsed  chan []outcome
}

// outcome is one result of [Reader.Next], with lines counted from the start of its block.
type outcome struct {
	ad  *Ad
	err error
}

func (l *lane) parse() {
	l.reader.line = 0
	l.reader.tally = tally{}
	if l.skimmer == nil {
		l.parsed <- l.readInFull(l.block, nil)
		return
	}
	var outcomes []outcome
	for text := l.block; len(text) > 0; {
		if ad, rest := l.skimmer.skim(l.reader, text); ad != nil {
			outcomes = append(outcomes, outcome{ad: ad})
			text = rest
			continue
		}
		end := len(text)
		if i := bytes.Index(text, emptyLine); i >= 0 {
			end = i + len(emptyLine)
		}
		outcomes = l.readInFull(text[:end], outcomes)
		text = text[end:]
	}
	l.parsed <- outcomes
}

var emptyLine = []byte("\n\n")

func (l *lane) readInFull(text []byte, outcomes []outcome) []outcome {
	l.reader.input.Reset(bytes.NewReader(text))
	for {
		ad, err := l.reader.readLong()
		if errors.Is(err, io.EOF) {
			return outcomes
		}
		outcomes = append(outcomes, outcome{ad, err})
		if fault, _ := errors.AsType[*ReadError](err); err != nil && (fault == nil || fault.Ad == nil) {
			return outcomes
		}
	}
}

// parallelState deals blocks of whole ads to lanes, and takes their results in the order of the file.
type parallelState struct {
	busy      []*lane // oldest first
	ready     []outcome
	firstLine int    // before that of ready's block
	lastLine  int    // of that block
	undealt   []byte // read from the input, and in no block yet
	ended     bool   // no further block can be cut
	inputErr  error
}

// goParallel must be called between two ads.
func (r *Reader) goParallel() {
	r.read = r.readParallel
	r.parallel = &parallelState{lastLine: r.line}
	for range min(runtime.GOMAXPROCS(0)+1, maxLanes) {
		reader := &Reader{input: bufio.NewReaderSize(nil, 64<<10), file: r.file, builder: newBuilder(), isLane: true}
		l := &lane{reader: reader, parsed: make(chan []outcome, 1)}
		if r.skimming != nil {
			l.skimmer = &skimmer{Skimming: r.skimming, keys: map[string]*lineKey{}}
		}
		r.deal(l)
	}
}

// deal gives a lane the next block, which ends with an empty line.
func (r *Reader) deal(l *lane) {
	p := r.parallel
	if p.ended {
		return
	}
	block := slices.Grow(append(l.block[:0], p.undealt...), blockBytes)
	for full := len(block) + blockBytes; len(block) < full && p.inputErr == nil; {
		var size int
		size, p.inputErr = r.input.Read(block[len(block):full])
		block = block[:len(block)+size]
	}
	end := bytes.LastIndex(block, emptyLine) + len(emptyLine)
	if end < len(emptyLine) || p.inputErr != nil {
		p.undealt = block
		p.ended = true
		return
	}
	p.undealt = append(p.undealt[:0], block[end:]...)
	l.block = block[:end]
	p.busy = append(p.busy, l)
	go l.parse()
}

func (r *Reader) readParallel() (*Ad, error) {
	p := r.parallel
	for len(p.ready) == 0 {
		r.line = p.lastLine
		if len(p.busy) == 0 {
			return r.readRest()
		}
		l := p.busy[0]
		p.busy = p.busy[1:]
		p.ready = <-l.parsed
		p.firstLine = p.lastLine
		p.lastLine += l.reader.line
		if err := r.passOver(l.reader.tally.filler); err != nil {
			return nil, err
		}
		r.builder.refused += l.reader.builder.refused
		l.reader.builder.refused = 0
		r.deal(l)
	}
	next := p.ready[0]
	p.ready = p.ready[1:]
	ad := next.ad
	if fault, ok := errors.AsType[*ReadError](next.err); ok {
		fault.Line += p.firstLine
		ad = fault.Ad
	}
	if ad == nil {
		return nil, next.err
	}
	ad.line += p.firstLine
	r.line = ad.line
	if r.skimming == nil {
		r.long.previous = next.ad
	}
	if err := cmp.Or(r.count(ad), r.checkRefused()); err != nil {
		return nil, err
	}
	return next.ad, next.err
}

// readRest goes back to one core for the end of the file, or from an ad that is larger than a block.
func (r *Reader) readRest() (*Ad, error) {
	var rest io.Reader = r.input
	if err := r.parallel.inputErr; err != nil {
		rest = failedInput{err}
	}
	r.input = bufio.NewReaderSize(io.MultiReader(bytes.NewReader(r.parallel.undealt), rest), r.input.Size())
	r.read = r.readLong
	return r.read()
}

// failedInput repeats the error, or the end, that reading ahead has met.
type failedInput struct{ err error }

func (f failedInput) Read([]byte) (int, error) { return 0, f.err }
